import * as z from 'zod';
import type { Entry } from '../../control/configuration.ts';
import { stateOf } from '../../control/flow-edits.ts';
import { maySeeUnmatched, ungrantedCoverage, withinGrants } from '../../control/grants.ts';
import { SHARED } from '../../control/kinds.ts';
import { missingBackup } from '../../control/manifest/backups.ts';
import { defineAnyFlow } from '../../control/manifest/define-flows.ts';
import type { ControlPorts } from '../../control/ports.ts';
import { manifestOf } from '../../control/project-manifest.ts';
import { topicObstacles } from '../../control/topic-obstacles.ts';
import { at } from '../../core/collections.ts';
import { dismissAllCautions } from '../../runners/monitoring/activity.ts';
import { flowStatuses } from '../../runners/monitoring/status.ts';
import { type FlowStatus, flowStatusSchema } from '../../runners/monitoring/status-schema.ts';
import { viewNotices } from '../../runners/monitoring/view-status.ts';
import { moveProgress, moveProgressSchema } from '../../runners/stream/move.ts';
import type { AnyDefinition, AnyFlow } from '../../spec/flow.ts';
import type { Manifest } from '../../spec/manifest.ts';
import { unseenNotice, unseenTables } from '../../spec/mirror.ts';
import { pageOf, pageQuery, pageSchema } from '../paging.ts';
import { type Route, type RouteRequest, route } from '../route.ts';
import { FLOW_PATH, flowIn, tableQuery } from './flows.ts';

const statusSchema = flowStatusSchema.extend({
  name: z.string(),
  state: z.enum(['running', 'paused', 'stopped']),
  revision: z.int(),
  move: moveProgressSchema.extend({ from: z.string(), to: z.string() }).optional(),
  obstacles: z.array(z.string()).describe('What keeps messages from reaching it.'),
  notices: z.array(z.string()).describe('What its owner should know, although its table may be right.'),
});

export type Status = z.output<typeof statusSchema>;

const NOT_PUBLISHED =
  "The project's last change is saved but not yet in effect. If this lasts, see the API's log.";

async function statusesOf(entries: readonly Entry<'flow'>[], request: RouteRequest): Promise<object[]> {
  const { configuration, control, project } = request;
  const { ports } = control;
  const manifest = manifestOf(configuration, project);
  const definitions = entries.map(({ value, move }) => ({ ...defineAnyFlow(manifest, value), move }));
  const allGrants = configuration.values('project', SHARED).map(({ grants }) => grants);
  const activities = await flowStatuses(definitions, ports, {
    maySee: (address) =>
      request.caller.role === 'admin' || maySeeUnmatched(project.grants, allGrants, address),
  });
  const unpublished = (await control.isPending(configuration, project.name)) ? [NOT_PUBLISHED] : [];
  return Promise.all(
    entries.map(async ({ name, value, revision }, index) => {
      const [definition, activity] = [at(definitions, index), at(activities, index)];
      const obstacles = [
        ...unpublished,
        ...(await topicObstacles(withinGrants(definition, project.grants), ports)),
        ...ungrantedCoverage(project.grants, definition),
      ];
      // A Flow that no message can reach is not well, whatever its last batch was like.
      const isCutOff = obstacles.length > 0 && ['healthy', 'waiting'].includes(activity.health);
      const verdict = isCutOff && { health: 'warning', diagnosis: obstacles[0] };
      const move = await moveOf(definition, ports);
      return {
        name,
        state: stateOf(value),
        revision,
        ...activity,
        ...verdict,
        move,
        obstacles,
        notices: noticesOn(manifest, value, activity),
      };
    }),
  );
}

function noticesOn(manifest: Manifest, flow: AnyFlow, { tables = [], view }: FlowStatus): string[] {
  const unseen =
    flow.kind === 'default'
      ? unseenTables(
          flow.tables,
          tables.map(({ table }) => table),
        )
      : [];
  return [
    missingBackup(manifest, flow) ?? [],
    unseen.length > 0 ? unseenNotice(unseen) : [],
    view ? viewNotices(view) : [],
  ].flat();
}

async function moveOf(definition: AnyDefinition, ports: ControlPorts): Promise<object | undefined> {
  const { move } = definition;
  return (
    move && { from: move.from, to: move.to, ...(await moveProgress(definition, ports, ports.minOverlapMs)) }
  );
}

const ofProject = route({
  method: 'GET',
  path: '/projects/:project/status',
  summary: "Give the status of a project's Flows",
  access: 'viewer',
  query: pageQuery,
  response: pageSchema(statusSchema),
  async handle(request) {
    const { items, next } = pageOf(request.configuration.list('flow', request.project.name), request.query);
    return { items: await statusesOf(items, request), next };
  },
});

const ofFlow = route({
  method: 'GET',
  path: `${FLOW_PATH}/status`,
  summary: "Give a Flow's status",
  access: 'viewer',
  response: statusSchema,
  handle: async (request) => at(await statusesOf([flowIn(request.configuration, request)], request), 0),
});

const dismiss = route({
  method: 'POST',
  path: `${FLOW_PATH}/dismiss`,
  summary: "Dismiss a Flow's cautions, and give its status",
  query: tableQuery,
  access: 'member',
  response: statusSchema,
  async handle(request) {
    const entry = flowIn(request.configuration, request);
    await dismissAllCautions(request.control.ports.table, {
      project: request.project.name,
      flow: entry.name,
      ...request.query,
    });
    return at(await statusesOf([entry], request), 0);
  },
});

export const STATUS_ROUTES: readonly Route[] = [ofProject, ofFlow, dismiss];
