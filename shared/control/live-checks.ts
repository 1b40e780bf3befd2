import pLimit from 'p-limit';
import { at } from '../core/collections.ts';
import type { FlowPorts } from '../engine/flow-ports.ts';
import { checkFit } from '../runners/preview/fit.ts';
import type { PastedMessage } from '../runners/preview/messages.ts';
import type { SourceColumns } from '../runners/preview/source-columns.ts';
import { sourceColumns } from '../runners/preview/source-columns.ts';
import type { AnyDefinition, FlowDefinition } from '../spec/flow.ts';
import { isBackup, isMirror } from '../spec/flow.ts';
import { sinkIdentity } from '../spec/job.ts';
import type { Review } from '../spec/remarks.ts';
import { firstKey } from '../storage/object-store.ts';
import { setAsidePrefix, tablesWithSetAside } from '../storage/set-aside.ts';
import type { Draft } from './configuration.ts';
import { inputDefinitions } from './manifest/views.ts';
import type { ControlPorts } from './ports.ts';
import { type EntryRemark, refuseIfAny } from './refusal.ts';
import { rivalSources } from './rival-sources.ts';
import type { EditedFlow, Validation } from './validate.ts';

/** The checks that look at rows and tables. Those can be about to change, so `force` skips these. */

const PARALLEL_CHECKS = 4;
/** API Gateway gives a request 30 seconds. */
const FIT_MS = 12_000;

/** Gives the warnings. `samples` are messages that the Flows should be able to read. @throws Refusal */
export async function checkAgainstLiveData(
  draft: Draft,
  { edited, doubts }: Validation,
  samples: readonly PastedMessage[] | undefined,
  ports: ControlPorts,
): Promise<EntryRemark[]> {
  const deadlineMs = ports.clock.now() + FIT_MS;
  const conflicts = [
    ...doubts,
    ...(await withParkedRows(draft, ports)),
    ...(await rivalSources(draft, edited, samples ?? [], ports)),
  ];
  const [misfits, warnings]: [EntryRemark[], EntryRemark[]] = [[], []];
  await pLimit(PARALLEL_CHECKS).map(edited, async (own) => {
    const subject = {
      project: own.definition.project,
      kind: 'flow',
      name: own.definition.flow.name,
    } as const;
    const review = await fitOf(own, samples, { ...ports, deadlineMs });
    misfits.push(...review.problems.map((remark) => ({ ...subject, ...remark })));
    warnings.push(...review.warnings.map((remark) => ({ ...subject, ...remark })));
  });
  // In one refusal, since `force` overrules them all at once.
  refuseIfAny(
    conflicts.length > 0 ? 'CONFLICT' : 'INVALID',
    [...conflicts, ...misfits].map((remark) => ({ ...remark, canForce: true })),
  );
  return warnings;
}

async function fitOf(
  { definition, before }: EditedFlow,
  samples: readonly PastedMessage[] | undefined,
  ports: ControlPorts & { readonly deadlineMs: number },
): Promise<Review> {
  const review: Review = { problems: [], warnings: [] };
  if (isBackup(definition) || definition.flow.kind === 'routing') return review;
  const message = 'There was no time to check it against its table. Preview it.';
  if (ports.clock.now() >= ports.deadlineMs) return { problems: [], warnings: [{ path: ['sink'], message }] };
  const found: SourceColumns[] = [];
  for (const own of readersOf(definition)) {
    const earlier = readersOf(before).find(({ flow }) => flow.source === own.flow.source);
    const columns = await sourceColumns(own, earlier, definition.flow.view ? [] : (samples ?? []), ports);
    if (columns.problem) review.problems.push({ path: ['source'], message: columns.problem });
    if (columns.warning) review.warnings.push({ path: ['source'], message: columns.warning });
    found.push(columns);
  }
  if (review.problems.length > 0) return review;
  const fit = definition.flow.view
    ? await fitOfView(definition, before, found, ports)
    : await fitOfSteps(definition, at(found, 0), samples !== undefined, ports);
  return { problems: fit.problems, warnings: [...review.warnings, ...fit.warnings] };
}

async function fitOfView(
  definition: FlowDefinition,
  before: AnyDefinition | undefined,
  inputs: readonly SourceColumns[],
  ports: FlowPorts & { readonly deadlineMs: number },
): Promise<Review> {
  const { checkViewFit, hasLiveRows } = await import('../runners/preview/view-fit.ts');
  const { sink } = definition.flow;
  const review = await checkViewFit(
    definition,
    inputs.map(({ columns }) => columns),
    ports,
  );
  const isItsOwn = before && !isBackup(before) && sinkIdentity(before.flow.sink) === sinkIdentity(sink);
  if (sink.mode === 'upsert' && !isItsOwn && (await hasLiveRows(definition, ports)))
    review.problems.push({
      path: ['sink', 'namespace'],
      message:
        'This table has rows, perhaps from a mirror or another project. A view would overwrite them, and mark those that its answer lacks as deleted. Give it a table of its own.',
    });
  return review;
}

/** Before its source's first message, a script may well save a Flow and only then create its tables. */
async function fitOfSteps(
  definition: FlowDefinition,
  { columns, isLive }: SourceColumns,
  isInteractive: boolean,
  ports: FlowPorts,
): Promise<Review> {
  const reachesStores = isLive || isInteractive;
  const isOnlySql = definition.flow.steps.every(({ sql }) => sql !== undefined);
  if (!columns || isMirror(definition.flow) || !(reachesStores || isOnlySql))
    return { problems: [], warnings: [] };
  return checkFit(definition, columns, ports, { withSink: reachesStores });
}

/** A Flow, or each input of a view. */
function readersOf(definition: AnyDefinition | undefined): FlowDefinition[] {
  if (!definition || isBackup(definition)) return [];
  return definition.flow.view ? inputDefinitions(definition).map(([, input]) => input) : [definition];
}

/** Of the Flows that are being deleted. Only a Flow of the same name could deliver such rows. */
async function withParkedRows(draft: Draft, { objects }: ControlPorts): Promise<EntryRemark[]> {
  const problems: EntryRemark[] = [];
  for (const { kind, project, name, after } of draft.changes) {
    if (kind !== 'flow' || after) continue;
    let hasParked = (await firstKey(objects, setAsidePrefix('parked', project, name))) !== undefined;
    for await (const _table of tablesWithSetAside(objects, 'parked', project, name)) hasParked = true;
    const message = 'It has parked rows, which would be left in S3. Let it deliver them first.';
    if (hasParked) problems.push({ project, kind, name, path: [], message });
  }
  return problems;
}
