import { Budget } from '../../core/budget.ts';
import { arrivalOf, inOrder, isStale, type Rival } from '../../core/changes/newest.ts';
import { weigh } from '../../core/changes/precedence.ts';
import { at, chunks, getOrCreate, groupBy } from '../../core/collections.ts';
import { sourcesOf } from '../../core/row.ts';
import { columnIndex } from '../../core/values/types.ts';
import type { CompiledFlow } from '../../engine/compiled-flow.ts';
import { FlowBatch } from '../../engine/flow-batch.ts';
import type { FlowPorts } from '../../engine/flow-ports.ts';
import type { FlowChange } from '../../engine/output.ts';
import { transformBatch } from '../../engine/run-flow.ts';
import { summariesOf } from '../../engine/set-aside.ts';
import type { Rejection } from '../../engine/write/let-in.ts';
import { asRejection, findLetIn } from '../../engine/write/let-in.ts';
import { rivalOf } from '../../engine/write/rivals.ts';
import { type Case, caseOf, isMendedSince } from '../../engine/write/second-look.ts';
import { Truncates } from '../../engine/write/truncates.ts';
import { compareWithSink, useSink } from '../../engine/write/use-sink.ts';
import { whyNotAllRows } from '../../spec/job.ts';
import { type Comparison, whyUnwritable } from '../../stores/sink.ts';
import type { KeyedDelivery } from './buckets.ts';
import { failuresIn, keysOfFailures } from './failures.ts';
import type { UnitContext } from './pieces.ts';
import { hashOf, Places } from './places.ts';
import {
  addTotals,
  emptyTotals,
  JOB_STEPS_MS,
  type Totals,
  totalsFor,
  totalsOf,
  withheldTotals,
} from './run.ts';
import { padded } from './run-store.ts';
import type { Finding, Verification } from './verification.ts';
import { count, emptyVerification, keyTexts } from './verification.ts';

interface Expected extends Rival {
  readonly change: FlowChange;
  /** The key of its source row. */
  readonly sourceKey: string;
}

/** What one table's keys should hold. */
interface Expectation {
  readonly totals: Totals;
  readonly byKey: Map<FlowChange['key'], Expected>;
  /** The changes that the steps reject. */
  readonly rejections: Rejection[];
  readonly failedKeys: string[][];
}

const KEYS_PER_QUERY = 2000;
const LEFT_OVER =
  'Some live rows were made of an earlier version of their source row, and its latest version does not give them. A Flow never deletes such rows, and a view does.';

/** Works out what one slice's keys should hold, and compares the sink with that. It writes nothing. */
export async function verifySlice(
  slice: AsyncIterable<KeyedDelivery[]>,
  context: UnitContext,
): Promise<Totals> {
  const tables = new Map<CompiledFlow, Expectation>();
  const fresh = (): Expectation => ({
    totals: emptyTotals(),
    byKey: new Map(),
    rejections: [],
    failedKeys: [],
  });
  for await (const deliveries of slice)
    for (const [flow, own] of groupBy(deliveries, (delivery) => delivery.flow))
      await expect(getOrCreate(tables, flow, fresh), flow, own, context.ports);
  const all: Totals = { ...emptyTotals(), verification: emptyVerification() };
  for (const [index, [flow, expectation]] of [...tables].entries()) {
    const [{ totals }, table] = [expectation, flow.definition.part?.table];
    const compared = await compare(flow, expectation, context, `${padded(context.unit)}-${index}`).catch(
      (error: unknown) => {
        const rows = totals.counts.skipped;
        Object.assign(totals.counts, { skipped: 0, read: totals.counts.read - rows });
        return withheldTotals(table, error, rows);
      },
    );
    addTotals(totals, compared);
    addTotals(all, totalsFor(table, totals));
  }
  return all;
}

async function expect(
  { totals, byKey, rejections, failedKeys }: Expectation,
  flow: CompiledFlow,
  deliveries: readonly KeyedDelivery[],
  ports: FlowPorts,
): Promise<void> {
  const [batch, { read }] = [new FlowBatch(deliveries), totals.counts];
  const { changes } = await transformBatch(flow, batch, ports, {
    nowMs: ports.clock.now(),
    budget: new Budget(JOB_STEPS_MS),
    onRejected: (deletion) => rejections.push(asRejection(deletion, batch)),
  });
  for (const change of changes) {
    const [earlier, rival] = [byKey.get(change.key), rivalOf(change, batch, flow)];
    const own = { ...rival, origin: read + arrivalOf(rival), change, sourceKey: sourceKeyOf(change, batch) };
    byKey.set(change.key, earlier ? at(inOrder([earlier, own]), 1) : own);
    batch.decide(change.origin, 'skipped');
  }
  const storeDown = batch.outages().find((outage) => outage.storeDown);
  if (storeDown) throw storeDown;
  addTotals(totals, totalsOf(batch.counts(), summariesOf('parked', '', batch.toSetAside('parked'))));
  const keys = keysOfFailures(batch, flow);
  for (const key of keys) failedKeys.push(key);
  if (keys.length > 0) addTotals(totals, { ...emptyTotals(), verification: failuresIn(batch) });
}

async function compare(
  flow: CompiledFlow,
  { byKey, rejections, failedKeys }: Expectation,
  { ports, pace, store, run }: UnitContext,
  name: string,
): Promise<Totals> {
  const [verification, truncates, seen]: [Verification, Truncates | undefined, number[]] = [
    emptyVerification(),
    Truncates.of(flow, ports),
    [],
  ];
  await truncates?.refresh();
  const doubted = whyNotAllRows(run.definition, flow.definition) ? [] : rejections;
  const letIn = await useSink(flow, ports, {}, (sink) =>
    findLetIn(doubted, (key) => byKey.get(key)?.version, sink),
  );
  for (const { deletion, place = '' } of new Map(letIn.map((own) => [own.deletion.key, own])).values()) {
    count(verification, 'extra', () => ({ key: keyTexts(deletion.shape, deletion) }));
    byKey.delete(deletion.key);
    seen.push(hashOf(place));
  }
  const isLeftOver = leftOversAmong(byKey);
  for (const [shape, alike] of groupBy(byKey.values(), ({ change }) => change.shape)) {
    for (const some of chunks(alike, KEYS_PER_QUERY)) {
      const withValues =
        flow.definition.source.origin !== undefined || some.some(({ challenger }) => challenger);
      const comparisons = await compareWithSink(
        flow,
        shape,
        some.map(({ change }) => change),
        ports,
        { withValues, withPlace: true },
      );
      for (const [index, own] of some.entries()) {
        const comparison = at(comparisons, index);
        note(verification, own, comparison, flow, truncates?.hasRemoved(own.change));
        if (comparison.kind === 'stored' && comparison.isLive && isLeftOver(own))
          verification.notChecked = [LEFT_OVER];
        if (comparison.kind !== 'absent') seen.push(hashOf(comparison.place ?? ''));
      }
      await pace(some.length);
    }
  }
  const places = new Places(store, flow.definition.part?.table);
  await Promise.all([places.putSeen(name, seen), places.putFailed(name, failedKeys)]);
  return { ...emptyTotals(), verification };
}

function sourceKeyOf({ origin }: FlowChange, batch: FlowBatch): string {
  const source = at(sourcesOf(origin), 0);
  return at((batch.deliveryOf(source) as KeyedDelivery).keys, batch.rowOf(source));
}

/** Where the steps make several rows of one, an update that gives fewer leaves the others as they were. */
function leftOversAmong(byKey: Expectation['byKey']): (own: Expected) => boolean {
  const latest = new Map<string, bigint>();
  for (const { sourceKey, version } of byKey.values())
    if (version >= (latest.get(sourceKey) ?? version)) latest.set(sourceKey, version);
  return ({ sourceKey, version }) => version !== latest.get(sourceKey);
}

function note(
  verification: Verification,
  { change, challenger }: Expected,
  comparison: Comparison,
  flow: CompiledFlow,
  wasTruncated = false,
): void {
  const [{ columns }, { ignoredColumns }] = [change.shape, verification];
  for (const { name, isVolatile } of columns)
    if (isVolatile && !ignoredColumns.includes(name)) ignoredColumns.push(name);
  const differing =
    comparison.kind === 'stored'
      ? comparison.differing.filter((name) => !columns[columnIndex(columns, name)]?.isVolatile)
      : [];
  const own = comparison.kind === 'stored' ? caseOf(change, challenger, comparison, flow) : undefined;
  const finding = wasTruncated
    ? judgeTruncated(change, comparison)
    : isMendedSince(change, comparison, flow)
      ? 'newer'
      : ((own && judgeInOrder(own)) ?? judge(change, comparison, differing));
  count(verification, finding, () => ({
    key: keyTexts(change.shape, change),
    columns: finding === 'differing' ? differing : undefined,
    reason: whyUnwritable(comparison),
  }));
}

/** For where the stored row's id or time need not be the change's own, or where its id does not say which is newer. */
function judgeInOrder({ challenger, incumbent }: Case): Finding | undefined {
  const { order, version } = challenger;
  const { differs, leadMs } = incumbent;
  const wouldLand = weigh(challenger, incumbent, { via: 'job', repair: false }).kind !== 'stale';
  const unless = (finding: Finding): Finding => (differs ? finding : 'matching');
  // With the same time, it is the same change under the id of an earlier epoch.
  if (wouldLand)
    return order.snapshot || incumbent.version >= version || leadMs === 0 ? unless('stale') : 'stale';
  if (order.snapshot && !leadMs) return unless('differing');
  // Only a snapshot gives a row a later time without a greater id.
  return leadMs && leadMs < 0 && incumbent.version <= version ? unless('newer') : undefined;
}

function judgeTruncated({ version }: FlowChange, comparison: Comparison): Finding {
  if (comparison.kind !== 'stored' || !comparison.isLive) return 'matching';
  return isStale(comparison.version, version, true) ? 'newer' : 'stale';
}

function judge(
  { version, operation }: FlowChange,
  comparison: Comparison,
  differing: readonly string[],
): Finding {
  const isDelete = operation === 'd';
  if (comparison.kind === 'unwritable') return 'unwritable';
  if (comparison.kind === 'absent') return isDelete ? 'matching' : 'missing';
  if (!isStale(comparison.version, version, false)) return 'stale';
  if (isStale(comparison.version, version, true)) return 'newer';
  // What else a deleted row holds depends on the order in which its changes came.
  return (isDelete ? comparison.isLive : differing.length > 0) ? 'differing' : 'matching';
}
