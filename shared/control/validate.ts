import { isDeepStrictEqual } from 'node:util';
import { at } from '../core/collections.ts';
import { suggestion } from '../core/suggest.ts';
import { type AnyDefinition, destinationConflict, type FlowDefinition, isBackup } from '../spec/flow.ts';
import { EMBEDDED_URL, type Instance } from '../spec/instance.ts';
import type { Manifest } from '../spec/manifest.ts';
import type { Project } from '../spec/project.ts';
import type { Remark } from '../spec/remarks.ts';
import { MAX_ITEM_BYTES } from '../storage/flow-catalog.ts';
import type { Draft } from './configuration.ts';
import { needsOf, ungranted, ungrantedCoverage } from './grants.ts';
import { KINDS, SECTIONS, type Section, SHARED } from './kinds.ts';
import { missingBackup } from './manifest/backups.ts';
import { defineAnyFlow } from './manifest/define-flows.ts';
import { tryDefineJob } from './manifest/define-jobs.ts';
import { reviewManifest } from './manifest/review.ts';
import { sinksIn, versionTableConflict } from './manifest/version-tables.ts';
import type { ControlPorts } from './ports.ts';
import { calleesFirst, emptyManifest, manifestOf } from './project-manifest.ts';
import { type EntryRemark, refuseIfAny } from './refusal.ts';
import { viewProblems } from './view-edits.ts';

export interface Validation {
  readonly warnings: EntryRemark[];
  /** The Flows whose logic is new, for the checks that have to connect. */
  readonly edited: FlowDefinition[];
  /** The running Flows of any kind that read something new, with their projects. */
  readonly listening: [definition: AnyDefinition, manifest: Manifest][];
}

const PASSWORD_IN_URL = /^[^/]*\/\/[^/@]*:.*@|[?&;]\w*(password|pwd|secret)\w*=/i;

/**
 * Checks a draft as a whole, so that an edit of one object cannot break another. It connects to nothing.
 * @throws Refusal
 */
export async function validate(draft: Draft, ports: ControlPorts): Promise<Validation> {
  const { changes } = draft;
  if (changes.some(({ kind }) => kind === 'instance' || kind === 'udf')) await validateShared(draft, ports);
  const validation: Validation = { warnings: [], edited: [], listening: [] };
  for (const project of draft.values('project', SHARED)) {
    const isAffected = changes.some((change) =>
      change.kind === 'project'
        ? change.name === project.name
        : [SHARED, project.name].includes(change.project),
    );
    if (isAffected) await validateProject(draft, project, ports, validation);
  }
  return validation;
}

async function validateShared(draft: Draft, ports: ControlPorts): Promise<void> {
  const instances = draft.values('instance', SHARED);
  const manifest = { ...emptyManifest(SHARED), instances, udfs: calleesFirst(draft.values('udf', SHARED)) };
  const urlProblems = instances.flatMap((instance, index) => {
    const message = urlProblem(instance, ports);
    return message ? [{ path: ['instances', index, 'url'], message }] : [];
  });
  refuseIfAny('INVALID', findingsIn(manifest, urlProblems));
  refuseIfAny('INVALID', findingsIn(manifest, (await reviewManifest(manifest, ports.extensions)).problems));
}

function urlProblem({ url }: Instance, { deployment }: ControlPorts): string | undefined {
  if (url === EMBEDDED_URL && deployment)
    return 'Only the local runtime has an embedded Postgres. Give the address of a server.';
  if (!PASSWORD_IN_URL.test(url)) return undefined;
  return 'A URL is shown to people, so it cannot hold a password. Store a secret, and set password: { secret: NAME }.';
}

async function validateProject(
  draft: Draft,
  project: Project,
  ports: ControlPorts,
  { warnings, edited, listening }: Validation,
): Promise<void> {
  const manifest = manifestOf(draft, project);
  const earlier = draft.base.find('project', SHARED, project.name)?.value;
  const manifestBefore = earlier ? manifestOf(draft.base, earlier) : emptyManifest(project.name);
  const before = new Map(usesIn(manifestBefore).map((use) => [use.id, use.definition]));
  const uses = usesIn(manifest);
  const remarksOn = (some: readonly Use[], check: (use: Use) => Remark[]): EntryRemark[] =>
    findingsIn(
      manifest,
      some.flatMap((use) =>
        check(use).map(({ path, message }) => ({ path: [...use.path, ...path], message })),
      ),
    );
  refuseIfAny(
    'FORBIDDEN',
    remarksOn(uses, ({ definition }) => ungranted(project.grants, needsOf(definition))),
  );

  // What has not changed is not checked again, so a Flow that a deployment broke can still be stopped.
  const changed = uses.filter(({ id, definition }) => !hasSameLogic(before.get(id), definition));
  const review = await reviewManifest(manifest, ports.extensions, (path) =>
    changed.some((use) => isDeepStrictEqual(use.path, path)),
  );
  const flows = uses.filter(({ path }) => path[0] === 'flows');
  const ofViews = new Map<Use, Remark[]>();
  for (const use of flows.filter((own) => changed.includes(own)))
    ofViews.set(use, await viewProblems(before.get(use.id), use.definition, manifest, ports));
  refuseIfAny('INVALID', [
    ...findingsIn(manifest, review.problems),
    ...remarksOn(flows, (use) => ofViews.get(use) ?? []),
    ...remarksOn(changed, ({ definition }) => conflictsWithOtherProjects(definition, draft)),
    ...remarksOn(flows, ({ id, definition }) =>
      isDeepStrictEqual(before.get(id), definition) ? [] : placementProblems(definition, ports),
    ),
  ]);
  warnings.push(...findingsIn(manifest, review.warnings));
  warnings.push(
    ...remarksOn(flows, (use) => {
      const flow = at(manifest.flows, use.path[1]);
      const isNews = changed.includes(use) || !missingBackup(manifestBefore, flow);
      const messages = isNews
        ? [missingBackup(manifest, flow) ?? [], ungrantedCoverage(project.grants, use.definition)].flat()
        : [];
      return messages.map((message) => ({ path: ['source'], message }));
    }),
  );
  for (const { definition } of flows.filter((use) => changed.includes(use)))
    if (!definition.flow.stopped) listening.push([definition, manifest]);
  for (const { definition } of flows.filter((use) => changed.includes(use)))
    if (!isBackup(definition) && definition.flow.kind !== 'routing') edited.push(definition);
}

/** A Flow, or the Flow that a Job runs. */
interface Use {
  readonly id: string;
  readonly path: readonly [Section, number];
  readonly definition: AnyDefinition;
}

export function usesIn(manifest: Manifest): Use[] {
  const flows = manifest.flows.map(
    (flow, index): Use => ({
      id: flow.name,
      path: ['flows', index],
      definition: defineAnyFlow(manifest, flow),
    }),
  );
  const jobs = manifest.jobs.flatMap((job, index): Use[] => {
    const definition = tryDefineJob(manifest, job)?.flow;
    return definition ? [{ id: `job.${job.name}`, path: ['jobs', index], definition }] : [];
  });
  return [...flows, ...jobs];
}

function hasSameLogic(before: AnyDefinition | undefined, after: AnyDefinition): boolean {
  const logicOf = (definition: AnyDefinition): object => ({
    ...definition,
    flow: { ...definition.flow, stream: '', paused: false, stopped: false },
  });
  return before !== undefined && isDeepStrictEqual(logicOf(before), logicOf(after));
}

function conflictsWithOtherProjects(definition: AnyDefinition, draft: Draft): Remark[] {
  if (isBackup(definition)) return [];
  const { sink } = definition.flow;
  if (!sink.versionTable) return [];
  const others = draft
    .values('project', SHARED)
    .filter(({ name }) => name !== definition.project)
    .flatMap((project) => sinksIn(manifestOf(draft, project)));
  const message = versionTableConflict(sink, others);
  return message ? [{ path: ['sink'], message }] : [];
}

function placementProblems(definition: AnyDefinition, ports: ControlPorts): Remark[] {
  const { stream, stopped } = definition.flow;
  if (stopped) return [];
  const { deployment, streamsWithDestination = [] } = ports;
  const problems: Remark[] = [];
  if (deployment && !deployment.streams.includes(stream)) {
    const hint = suggestion(stream, deployment.streams) || ` Use one of: ${deployment.streams.join(', ')}.`;
    problems.push({ path: ['stream'], message: `This environment has no Stream "${stream}".${hint}` });
  }
  const conflict = destinationConflict(definition, streamsWithDestination);
  if (conflict) problems.push({ path: ['onOutage'], message: conflict });
  // The rest is room for a move.
  if (Buffer.byteLength(JSON.stringify(definition)) > MAX_ITEM_BYTES - 1000)
    problems.push({
      path: [],
      message: `With its UDFs it is larger than ${MAX_ITEM_BYTES} bytes. Split it.`,
    });
  return problems;
}

/** Names the object that each remark is on, since its place in this manifest means nothing to the caller. */
export function findingsIn(manifest: Manifest, remarks: readonly Remark[]): EntryRemark[] {
  return remarks.map(({ path: [section, index, ...path], message }) => {
    const kind = SECTIONS[section as Section];
    const name = KINDS[kind].nameOf(manifest[section as Section][index as number] as never);
    const project = kind === 'instance' || kind === 'udf' ? undefined : manifest.project;
    return { project, kind, name, path, message };
  });
}
