import { Budget } from '../../core/budget.ts';
import { arrivalOf, inOrder, isStale, type Rival } from '../../core/changes/newest.ts';
import { weigh } from '../../core/changes/precedence.ts';
import { at, chunks, getOrCreate, groupBy } from '../../core/collections.ts';
import { asOutage, ConfigurationError, type Outage } from '../../core/errors.ts';
import { valueText } from '../../core/values/text.ts';
import { columnIndex, type Present } from '../../core/values/types.ts';
import type { CompiledFlow } from '../../engine/compiled-flow.ts';
import { FlowBatch } from '../../engine/flow-batch.ts';
import type { FlowPorts } from '../../engine/flow-ports.ts';
import type { FlowChange } from '../../engine/output.ts';
import { transformBatch } from '../../engine/run-flow.ts';
import { summariesOf } from '../../engine/set-aside.ts';
import { rivalOf } from '../../engine/write/rivals.ts';
import { type Case, caseOf } from '../../engine/write/second-look.ts';
import { Truncates } from '../../engine/write/truncates.ts';
import { useSink } from '../../engine/write/use-sink.ts';
import type { Comparison } from '../../stores/sink.ts';
import type { KeyedDelivery } from './buckets.ts';
import {
  addTotals,
  emptyTotals,
  emptyVerification,
  type FINDINGS,
  JOB_STEPS_MS,
  MAX_EXAMPLES,
  type Totals,
  totalsFor,
  totalsOf,
  type Verification,
} from './run.ts';

type Finding = (typeof FINDINGS)[number];

interface Expected extends Rival {
  readonly change: FlowChange;
}

/** What one table's keys should hold. */
interface Expectation {
  readonly totals: Totals;
  readonly byKey: Map<FlowChange['key'], Expected>;
}

/** Waits for as long as the Job's rate asks, after this many rows. */
export type Pace = (rows: number) => Promise<void>;

const KEYS_PER_QUERY = 2000;

/** Works out what one slice's keys should hold, and compares the sink with that. It writes nothing. */
export async function verifySlice(
  slice: AsyncIterable<KeyedDelivery[]>,
  ports: FlowPorts,
  pace: Pace,
): Promise<Totals> {
  const tables = new Map<CompiledFlow, Expectation>();
  for await (const deliveries of slice)
    for (const [flow, own] of groupBy(deliveries, (delivery) => delivery.flow))
      await expect(
        getOrCreate(tables, flow, () => ({ totals: emptyTotals(), byKey: new Map() })),
        flow,
        own,
        ports,
      );
  const all: Totals = { ...emptyTotals(), verification: emptyVerification() };
  for (const [flow, { totals, byKey }] of tables) {
    const compared = await compare(flow, [...byKey.values()], ports, pace).then(
      (verification) => ({ ...totals, verification }),
      (error: unknown) => uncompared(flow, totals, asOutage(error)),
    );
    addTotals(all, totalsFor(flow.definition, compared));
  }
  return all;
}

async function expect(
  { totals, byKey }: Expectation,
  flow: CompiledFlow,
  deliveries: readonly KeyedDelivery[],
  ports: FlowPorts,
): Promise<void> {
  const [batch, { read }] = [new FlowBatch(deliveries), totals.counts];
  const { changes } = await transformBatch(flow, batch, ports, {
    nowMs: ports.clock.now(),
    budget: new Budget(JOB_STEPS_MS),
  });
  for (const change of changes) {
    const [earlier, rival] = [byKey.get(change.key), rivalOf(change, batch, flow)];
    const own = { ...rival, origin: read + arrivalOf(rival), change };
    byKey.set(change.key, earlier ? at(inOrder([earlier, own]), 1) : own);
    batch.decide(change.origin, 'skipped');
  }
  const storeDown = batch.outages().find((outage) => outage.storeDown);
  if (storeDown) throw storeDown;
  addTotals(totals, totalsOf(batch.counts(), summariesOf('parked', '', batch.toSetAside('parked'))));
}

async function compare(
  flow: CompiledFlow,
  expected: readonly Expected[],
  ports: FlowPorts,
  pace: Pace,
): Promise<Verification> {
  const [verification, truncates] = [emptyVerification(), Truncates.of(flow, ports)];
  await truncates?.refresh();
  for (const [shape, alike] of groupBy(expected, ({ change }) => change.shape)) {
    for (const some of chunks(alike, KEYS_PER_QUERY)) {
      const withValues = some.some(({ challenger }) => challenger);
      const comparisons = await useSink(flow, ports, {}, async (sink) => {
        if (!sink.compare)
          throw new ConfigurationError("This sink's rows cannot be read back, so it cannot be verified.");
        return sink.compare(
          shape,
          some.map(({ change }) => change),
          { withValues },
        );
      });
      for (const [index, own] of some.entries())
        note(verification, own, at(comparisons, index), flow, truncates?.hasRemoved(own.change));
      await pace(some.length);
    }
  }
  return verification;
}

/** One table that does not fit must not keep a mirror's others from being compared. */
function uncompared({ definition }: CompiledFlow, { counts, troubles }: Totals, outage: Outage): Totals {
  if (!definition.part || outage.storeDown || outage.transient) throw outage;
  const { code, message: reason, detail } = outage;
  return {
    counts: { ...counts, skipped: 0, parked: counts.parked + counts.skipped },
    troubles: [...troubles, { shelf: 'parked', code, reason, detail, rows: counts.skipped, key: '' }],
  };
}

function note(
  { keys, examples, ignoredColumns }: Verification,
  { change, challenger }: Expected,
  comparison: Comparison,
  flow: CompiledFlow,
  wasTruncated = false,
): void {
  const { columns } = change.shape;
  for (const { name, isVolatile } of columns)
    if (isVolatile && !ignoredColumns.includes(name)) ignoredColumns.push(name);
  const differing =
    comparison.kind === 'stored'
      ? comparison.differing.filter((name) => !columns[columnIndex(columns, name)]?.isVolatile)
      : [];
  const own = comparison.kind === 'stored' ? caseOf(change, challenger, comparison, flow) : undefined;
  const finding = wasTruncated
    ? judgeTruncated(change, comparison)
    : ((own && judgeInOrder(own)) ?? judge(change, comparison, differing));
  keys[finding]++;
  if (finding === 'matching' || finding === 'newer' || examples.length === MAX_EXAMPLES) return;
  const key = change.shape.keys.map((index) => [
    at(columns, index).name,
    valueText(change.values[index] as Present, at(columns, index).type),
  ]);
  examples.push({
    finding,
    key: Object.fromEntries(key),
    columns: finding === 'differing' ? differing : undefined,
  });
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
