import { ConfigurationError } from '../../core/errors.ts';
import { formatNamespace, namespaceOf } from '../../core/namespace.ts';
import { systemClock } from '../../core/ports.ts';
import { narrowedMirror } from '../../engine/mirror/tables.ts';
import { createStep } from '../../engine/steps/create-step.ts';
import { rangeOf } from '../../runners/jobs/range.ts';
import { cronProblem } from '../../spec/cron.ts';
import {
  allSteps,
  type Flow,
  type FlowDefinition,
  isMirror,
  namespacesRead,
  runnable,
} from '../../spec/flow.ts';
import { EMBEDDED_URL, isRegistry, requireInstance, requireRegistry } from '../../spec/instance.ts';
import type { Manifest } from '../../spec/manifest.ts';
import type { Remark, Review } from '../../spec/remarks.ts';
import { cronFields, type Schedule } from '../../spec/schedule.ts';
import { registryOf } from '../../spec/sink.ts';
import { udfsNamedIn } from '../../spec/udf.ts';
import { stateOf, type ViewSettings } from '../../spec/view.ts';
import { Connections } from '../../stores/connections.ts';
import { type Extensions, loadSink, NO_EXTENSIONS } from '../../stores/extensions/host.ts';
import { findConnector, findInstanceKind } from '../../stores/registry.ts';
import { backupsOf } from './backups.ts';
import { defineFlow } from './define-flows.ts';
import { defineJob } from './define-jobs.ts';
import { requireOwnTable } from './deleting-older.ts';
import { requireNoLoop } from './loops.ts';
import { patternOver } from './sources.ts';
import { sinksIn, versionTableConflict } from './version-tables.ts';
import { inputDefinitions, requireOneTimeZone, requireOnlyWriter, viewAdvice } from './views.ts';

const SURPLUS_ROWS =
  "The step makes several rows of one, and an update that gives fewer leaves the others live in the table. If the source's rows can change, do this in the sql of a Flow with kind: view, which deletes them.";

/**
 * Checks how the parts of a well-formed manifest fit together. It connects to nothing.
 * `hasNewLogic` picks, by their paths, the Flows and Jobs whose steps and sink are to be checked.
 */
export async function reviewManifest(
  manifest: Manifest,
  extensions: Extensions = NO_EXTENSIONS,
  hasNewLogic: (path: readonly PropertyKey[]) => boolean = () => true,
): Promise<Review> {
  const problems = repeatsIn(manifest);
  const review: Review = { problems, warnings: [] };
  for (const [index, instance] of manifest.instances.entries()) {
    if (instance.url === EMBEDDED_URL && instance.system === 'postgresql') continue;
    await check(review, ['instances', index, 'url'], () =>
      findInstanceKind(instance.system)?.checkInstance(instance),
    );
  }
  for (const [index, { registry }] of manifest.sources.entries())
    await check(
      review,
      ['sources', index, 'registry'],
      () => registry && requireRegistry(manifest.instances, registry),
    );
  for (const [index, { origin }] of manifest.sources.entries())
    await check(
      review,
      ['sources', index, 'origin'],
      () => origin && requireInstance(manifest.instances, namespaceOf(origin)),
    );
  review.warnings.push(...strandedSources(manifest));
  const before = problems.length;
  await reviewUdfs(review, manifest);
  // Each Flow that uses a broken UDF would only say the same again.
  if (problems.length > before) return review;
  for (const [index, declared] of manifest.flows.entries()) {
    if (declared.kind === 'backup') continue;
    const flow = runnable(declared);
    await check(review, ['flows', index, 'sink', 'namespace'], () => requireNoLoop(manifest, flow.name));
    await check(
      review,
      ['flows', index, 'sink', 'namespace'],
      () => flow.view && !flow.stopped && requireOnlyWriter(manifest, flow),
    );
    if (hasNewLogic(['flows', index])) await reviewFlow(review, ['flows', index], manifest, flow, extensions);
    for (const setting of ['onSnapshot', 'onTruncate'] as const)
      await check(review, ['flows', index, setting], () => requireOwnTable(manifest, flow, setting));
    await check(
      review,
      ['flows', index, 'startFrom'],
      () => flow.startFrom && requireBackupBeside(manifest, flow),
    );
  }
  for (const [index, job] of manifest.jobs.entries()) {
    await check(review, ['jobs', index], async () => {
      const definition = defineJob(manifest, job);
      rangeOf(definition, 0);
      if (job.schedule) await requireFiring(job.schedule);
      if ((job.steps || job.sink) && hasNewLogic(['jobs', index]))
        await reviewFlow(review, ['jobs', index], manifest, definition.flow.flow, extensions);
    });
  }
  return review;
}

/** Such a source is not read from the pattern's topics, so its settings would have no effect on them. */
function strandedSources(manifest: Manifest): Remark[] {
  return manifest.sources.flatMap((source, index) => {
    const wider = patternOver(manifest, source);
    if (!wider || wider.format === source.format) return [];
    const message = `Its format is ${source.format}, so it does not apply to the topics ${wider.topic}. Give it format: ${wider.format}, or a topic of its own.`;
    return [{ path: ['sources', index], message }];
  });
}

/** Scheduler's years end with 2199. */
const LAST_SCHEDULED_MS = Date.UTC(2200, 0);

async function requireFiring(schedule: Schedule): Promise<void> {
  const fields = cronFields(schedule.expression);
  const problem = fields && cronProblem(fields);
  if (problem) throw new ConfigurationError(problem);
  const { nextRunMs } = await import('../../runners/jobs/next-run.ts');
  if ((nextRunMs(schedule, 0) ?? LAST_SCHEDULED_MS) >= LAST_SCHEDULED_MS)
    throw new ConfigurationError(`No date fits ${schedule.expression}. Check its day and month.`);
}

/** A backup on another Stream may lag, and then some rows would be in neither the Job nor the live Flow. */
function requireBackupBeside(manifest: Manifest, flow: Flow): void {
  const { stream } = flow;
  const source = namespacesRead(flow).find(
    (own) => !backupsOf(manifest, { ...flow, source: own }).some((backup) => backup.stream === stream),
  );
  if (source)
    throw new ConfigurationError(
      `The history comes from a backup. Add a backup Flow of ${source} on Stream "${stream}".`,
    );
}

async function reviewUdfs(review: Review, { udfs }: Manifest): Promise<void> {
  for (const [index, udf] of udfs.entries()) {
    const { functionsWith } = await import('../../sql/udfs/functions.ts');
    const needed = [...udfsNamedIn([udf.sql ?? ''], udfs.slice(0, index)), udf];
    await check(review, ['udfs', index], () => functionsWith(needed));
  }
}

async function reviewFlow(
  review: Review,
  path: PropertyKey[],
  manifest: Manifest,
  flow: Flow,
  extensions: Extensions,
): Promise<void> {
  // With every instance, so that an error about a wrong name can suggest the right one.
  const defined = defineFlow(manifest, flow);
  const definition = { ...defined, instances: [...defined.instances, ...manifest.instances] };
  const sink = namespaceOf(flow.sink.namespace);
  await check(review, [...path, 'sink', 'namespace'], async () => {
    const instance = requireInstance(definition.instances, sink);
    if (instance.system === 'custom') await loadSink(extensions, instance.name);
  });
  const registry = registryOf(flow.sink);
  await check(
    review,
    [...path, 'sink', 'registry'],
    () => registry && requireRegistry(manifest.instances, registry),
  );
  const conflict = versionTableConflict(flow.sink, sinksIn(manifest));
  if (conflict) review.problems.push({ path: [...path, 'sink'], message: conflict });
  const cautions = findConnector(sink.system)?.sinkWarnings?.(flow.sink) ?? [];
  review.warnings.push(...cautions.map((own) => ({ ...own, path: [...path, 'sink', ...own.path] })));
  await reviewSteps(review, path, definition, extensions);
  if (flow.view) await reviewView(review, path, definition, flow.view);
}

async function reviewSteps(
  review: Review,
  path: PropertyKey[],
  definition: FlowDefinition,
  extensions: Extensions,
): Promise<void> {
  const { flow } = definition;
  const connections = new Connections(
    () => Promise.reject(new Error('A review does not connect.')),
    systemClock,
  );
  const inputs = new Map(inputDefinitions(definition));
  for (const { step, path: inFlow } of allSteps(flow)) {
    const [stepPath, [setting, place, table]] = [[...path, ...inFlow], inFlow];
    if (setting === 'sql') continue;
    const own =
      inputs.get(String(place)) ??
      (table === undefined ? definition : narrowedMirror(definition, String(table)));
    await check(review, stepPath, async () => {
      const { warnings, seesOneBatch, multipliesRows } = await createStep(step, own, {
        connections,
        extensions,
      });
      if (seesOneBatch && flow.view)
        throw new ConfigurationError(
          "An input's step sees one batch only. Move its aggregate, join or subquery to the view's sql.",
        );
      const advice =
        seesOneBatch && setting === 'steps' && !isMirror(flow) ? `\n${viewAdvice(flow, Number(place))}` : '';
      review.warnings.push(
        ...warnings.map((message, index) => ({
          path: stepPath,
          message: message + (index === warnings.length - 1 ? advice : ''),
        })),
      );
      if (multipliesRows && own.flow.sink.mode === 'upsert')
        review.warnings.push({ path: stepPath, message: SURPLUS_ROWS });
    });
  }
}

async function reviewView(
  review: Review,
  path: PropertyKey[],
  definition: FlowDefinition,
  view: ViewSettings,
): Promise<void> {
  const { draftPlan, settingAtFault } = await import('../../engine/views/draft.ts');
  const state = stateOf(view, definition.flow.sink);
  await check(
    review,
    [...path, 'state'],
    () => view.state && state && requireInstance(definition.instances, state),
  );
  await check(review, [...path, 'inputs'], () => requireOneTimeZone(definition));
  await draftPlan(definition).catch((error: unknown) =>
    check(review, [...path, ...settingAtFault(error)], () => Promise.reject(error)),
  );
}

async function check(
  { problems }: Review,
  path: readonly PropertyKey[],
  attempt: () => unknown,
): Promise<void> {
  try {
    await attempt();
  } catch (error) {
    if (!(error instanceof ConfigurationError)) throw error;
    problems.push({ path, message: error.message });
  }
}

export function repeatsIn(manifest: Manifest): Remark[] {
  return [
    ...repeats(
      'instances',
      manifest.instances,
      (own) => `${isRegistry(own) ? 'registry' : own.system}.${own.name}`,
    ),
    ...repeats('sources', manifest.sources, ({ namespace }) => formatNamespace(namespaceOf(namespace))),
    ...repeats('udfs', manifest.udfs, ({ name }) => name),
    ...repeats('jobs', manifest.jobs, ({ name }) => name),
    ...repeats('flows', manifest.flows, ({ name }) => name),
  ];
}

function repeats<Item>(section: string, items: readonly Item[], nameOf: (item: Item) => string): Remark[] {
  const seen = new Set<string>();
  return items.flatMap((item, index) => {
    const name = nameOf(item).toLowerCase();
    const isRepeat = seen.has(name);
    seen.add(name);
    return isRepeat ? [{ path: [section, index], message: `"${nameOf(item)}" is declared twice.` }] : [];
  });
}
