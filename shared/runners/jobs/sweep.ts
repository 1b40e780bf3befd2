import { setImmediate } from 'node:timers/promises';
import { chunks, kept } from '../../core/collections.ts';
import { asOutage } from '../../core/errors.ts';
import type { CompiledFlow } from '../../engine/compiled-flow.ts';
import { useSink } from '../../engine/write/use-sink.ts';
import { setsSystemField } from '../../spec/flow.ts';
import { readsOrigin, whyNotAllRows } from '../../spec/job.ts';
import type { Listing } from '../../stores/sink.ts';
import { inLegs, legLimit, type Piece, readingAhead, type UnitContext } from './pieces.ts';
import { BUCKETS, ListedRows, Places } from './places.ts';
import { closed } from './range.ts';
import { emptyTotals, leftOutTotals, type SweptTable, type Totals, totalsFor } from './run.ts';
import { type Progress, padded } from './run-store.ts';

interface Cursor {
  readonly after: string;
  /** Those that have been listed so far. */
  readonly rows: number;
}

/** Between them, the request for the next page gets on with its steps. */
const ROWS_AT_ONCE = 1000;

/** Lists the live rows of one of the sink's tables. `flowOf` gives the Flow that writes it, if one can be compared. */
export function sweepPieces(
  context: UnitContext,
  { table }: SweptTable,
  from: Progress,
  flowOf: () => Promise<CompiledFlow | undefined>,
): AsyncIterable<Piece> {
  const { definition } = context.run;
  const unchecked = (reason: string): Totals =>
    totalsFor(table, leftOutTotals(definition, [extraNotChecked(reason)]));
  return inLegs<Cursor>(from, async (cursor, leg) => {
    try {
      const flow = await flowOf();
      if (!flow) return emptyTotals();
      const reason = whyNotAllRows(definition, flow.definition) ?? whyNoRange(context, flow);
      if (reason) return unchecked(reason);
      const walked = await listLeg(context, flow, new Places(context.store, table), cursor, leg);
      return walked ? { ...emptyTotals(), ...walked } : unchecked('the store cannot list its rows');
    } catch (error) {
      const outage = asOutage(error);
      if (outage.storeDown || outage.transient) throw outage;
      // The comparison meets whatever is wrong with the table itself, and reports that.
      return unchecked(`the table could not be listed. ${outage.message.replace(/\.$/, '')}`);
    }
  });
}

export function extraNotChecked(reason: string): string {
  return `Extra rows were not checked, because ${reason}.`;
}

/** A range picks the sink's rows by their `ums_ts_`, which therefore has to be their event time. */
function whyNoRange(
  { run: { range } }: UnitContext,
  { definition, updatesEventTime }: CompiledFlow,
): string | undefined {
  const hasOwnTime = !updatesEventTime || setsSystemField(definition.flow, 'ts');
  return (range.from || range.to) && hasOwnTime
    ? 'the Job has a range, and ums_ts_ is not the event time'
    : undefined;
}

/** Undefined if the table cannot be listed. */
async function listLeg(
  context: UnitContext,
  flow: CompiledFlow,
  places: Places,
  cursor: Cursor | undefined,
  leg: number,
): Promise<{ readonly next?: Cursor } | undefined> {
  const { range, definition } = context.run;
  const withoutTimes = readsOrigin(definition);
  const [{ from, to }, mayGoOn, listed] = [closed(range), legLimit(context), new ListedRows()];
  let [after, read] = [cursor?.after, 0];
  const list = (): Promise<Listing | undefined> =>
    useSink(flow, context.ports, {}, async (sink) =>
      sink.list?.(flow.definition.flow.sink.keys, after, { withoutTimes }),
    );
  const first = await list();
  if (!first) return undefined;
  const pages = readingAhead(first, async ({ rows, next }) => {
    await context.pace(rows.length);
    [after, read] = [next, read + rows.length];
    return after !== undefined && mayGoOn(read) ? list() : undefined;
  });
  for await (const page of pages)
    for (const some of chunks(page.rows, ROWS_AT_ONCE)) {
      listed.add(kept(some, ({ time }) => time === null || (time >= from && time <= to)));
      await setImmediate();
    }
  const [buckets, rows] = [
    leg === 0 && after === undefined ? 1 : BUCKETS,
    (cursor?.rows ?? 0) + listed.count,
  ];
  await places.putListed(padded(leg), listed, buckets);
  if (after !== undefined) return { next: { after, rows } };
  await places.swept.put({ buckets, rows });
  return {};
}
