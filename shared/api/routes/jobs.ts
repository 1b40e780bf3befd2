import * as z from 'zod';
import { jobSchema } from '../../control/manifest/schema.ts';
import { parseOrRefuse } from '../../control/refusal.ts';
import { nextRunMs } from '../../runners/jobs/next-run.ts';
import { type Schedule, scheduleSchema } from '../../spec/schedule.ts';
import { pageOf, pageQuery, pageSchema } from '../paging.ts';
import { type Route, type RouteRequest, route } from '../route.ts';
import { type SaveQuery, save, savedSchema, saveQuery, unchanged } from '../saving.ts';
import { collectionRoutes } from './collection.ts';

/** Jobs and their schedules. A schedule is a setting of its Job, so its routes edit that. */

const schedules = route({
  method: 'GET',
  path: '/projects/:project/schedules',
  summary: 'List the Jobs that have a schedule',
  access: 'viewer',
  query: pageQuery,
  response: pageSchema(
    z.object({
      name: z.string(),
      version: z.int(),
      schedule: scheduleSchema,
      nextRuns: z
        .array(z.iso.datetime())
        .describe('On AWS a rate counts from when it was saved, so these can be off by up to one period.'),
    }),
  ),
  handle({ configuration, project, query, control }) {
    const all = configuration
      .list('job', project.name)
      .flatMap(({ name, version, value: { schedule } }) => (schedule ? [{ name, version, schedule }] : []));
    const { items, next } = pageOf(all, query);
    return {
      items: items.map((item) => ({ ...item, nextRuns: nextRuns(item.schedule, control.ports.clock.now()) })),
      next,
    };
  },
});

function nextRuns(schedule: Schedule, afterMs: number, count = 3): string[] {
  const timeMs = count > 0 ? nextRunMs(schedule, afterMs) : undefined;
  return timeMs === undefined
    ? []
    : [new Date(timeMs).toISOString(), ...nextRuns(schedule, timeMs, count - 1)];
}

function saveSchedule(request: RouteRequest<SaveQuery>, schedule: Schedule | undefined): Promise<object> {
  return save(request, (draft) => {
    const current = draft.require('job', request.project.name, request.parameter('job'));
    const job = parseOrRefuse(jobSchema, { ...unchanged(current, request.ifMatch).value, schedule });
    return draft.put('job', current.project, job, { note: request.query.note });
  });
}

const scheduling = {
  path: '/projects/:project/jobs/:job/schedule',
  access: 'member',
  query: saveQuery,
  response: savedSchema('job'),
} as const;

export const JOB_ROUTES: readonly Route[] = [
  ...collectionRoutes({ kind: 'job', path: '/projects/:project/jobs', reading: 'viewer', writing: 'member' }),
  schedules,
  route({
    ...scheduling,
    method: 'PUT',
    summary: "Set a Job's schedule",
    body: scheduleSchema,
    ifMatch: 'required',
    handle: (request) => saveSchedule(request, request.body),
  }),
  route({
    ...scheduling,
    method: 'DELETE',
    summary: "Remove a Job's schedule",
    ifMatch: 'optional',
    handle: (request) => saveSchedule(request, undefined),
  }),
];
