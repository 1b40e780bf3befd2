import { explainCautions } from '../../../core/changes/cautions.ts';
import { groupBy } from '../../../core/collections.ts';
import type { FlowBatch } from '../../../engine/flow-batch.ts';
import type { ScanTable } from '../../../engine/origin/tables.ts';
import { compares } from '../../../spec/job.ts';
import { ofTable } from '../../../spec/mirror.ts';
import { emptyFolder } from '../../../storage/object-store.ts';
import type { Cursor, OriginPage } from '../../../stores/origin.ts';
import { failuresIn } from '../failures.ts';
import { inLegs, legLimit, type Piece, readingAhead, type UnitContext } from '../pieces.ts';
import { hashOf, Places } from '../places.ts';
import {
  addTotals,
  emptyTotals,
  leftOutTotals,
  type ScanUnit,
  type Totals,
  totalsFor,
  totalsOf,
  withheldTotals,
} from '../run.ts';
import { type Progress, padded } from '../run-store.ts';
import { emptyVerification, isFault } from '../verification.ts';
import { ScannedTable } from './scanned-table.ts';
import { type Suspect, type Suspects, suspectsPrefix, versionsIn } from './suspects.ts';

/** What one leg does with its pages. */
interface Taker {
  take(page: OriginPage): Promise<Totals>;
  end?(): Promise<void>;
}

/** The first page is small, since nothing is known yet of how wide the rows are. Larger ones cost more to collect than they save. */
const PAGE = { firstRows: 100, mostRows: 1000, characters: 2_000_000 };
const NOT_BACKED_UP =
  'No backup covers the source, so the rows are only in the sink. Add a Flow with kind: backup.';

/** Goes through one range of an origin's table. A load writes its rows, and an audit takes its first look at them. */
export function scanPieces(
  context: UnitContext,
  { scan, range }: ScanUnit,
  from: Progress,
): AsyncIterable<Piece> {
  const { definition } = context.run;
  let table: ScannedTable | undefined;
  let limit = PAGE.firstRows;
  const walk = async (start: Cursor | undefined, leg: number): Promise<Totals & { next?: Cursor }> => {
    table ??= await ScannedTable.open(context, scan);
    if (table.whyLeftOut) return leftOutTotals(definition, [table.whyLeftOut]);
    const [totals, mayGoOn] = [notesOn(table, context), legLimit(context)];
    const taker = compares(definition) ? firstLook(context, table, leg) : loader(context, table);
    let [after, rows] = [start ?? range.after, 0];
    const opened = table;
    const read = (): Promise<OriginPage> => {
      limit = Math.max(Math.min(limit, Math.floor(context.rate)), 1);
      return opened.read({ after, upTo: range.upTo, limit });
    };
    const pages = readingAhead(await read(), async (page) => {
      await context.pace(page.rows.length);
      [after, rows, limit] = [page.rows[limit - 1]?.cursor, rows + page.rows.length, nextLimit(page)];
      return after && mayGoOn(rows) ? read() : undefined;
    });
    for await (const page of pages) if (page.rows.length > 0) addTotals(totals, await taker.take(page));
    await taker.end?.();
    return { ...totals, next: after };
  };
  return inLegs<Cursor>(from, async (start, leg) => {
    const { next, ...totals } = await walk(start, leg).catch((error: unknown) => ({
      ...withheldTotals(scan.table, error, 1),
      next: undefined,
    }));
    return { ...totalsFor(scan.table, totals), next };
  });
}

function nextLimit({ rows }: OriginPage): number {
  let characters = 1;
  for (const { texts } of rows) for (const text of texts) characters += (text?.length ?? 0) + 4;
  return Math.min(Math.ceil((rows.length * PAGE.characters) / characters), rows.length * 8, PAGE.mostRows);
}

function notesOn(
  { unsentColumns, unreadColumns, isBackedUp, lineage }: ScannedTable,
  { run: { definition } }: UnitContext,
): Totals {
  const unsent = `The newest message lacks the origin's ${unsentColumns.join(', ')}, so the Job leaves that out too.`;
  const cautions = [
    ...(unsentColumns.length > 0 ? [{ code: 'UNSENT_COLUMNS', reason: unsent }] : []),
    ...(isBackedUp || definition.job.verify ? [] : [{ code: 'NOT_BACKED_UP', reason: NOT_BACKED_UP }]),
  ];
  const verification = compares(definition)
    ? { ...emptyVerification(), ignoredColumns: [...lineage.unsteady] }
    : undefined;
  const totals = { ...emptyTotals(), cautions, verification };
  const unread = `The origin's ${unreadColumns.join(', ')} cannot be read, being generated or of an unknown type, and was left out.`;
  if (unreadColumns.length > 0) addTotals(totals, leftOutTotals(definition, [unread]));
  return totals;
}

function loader(context: UnitContext, table: ScannedTable): Taker {
  const { scanner } = table;
  return {
    async take(page) {
      const [fenceOf, floor] = [scanner.fenceOf(page), scanner.floorOf(page)];
      const scanned = await scanner.deliver(page, {
        idOf: (row) => fenceOf(row) ?? floor,
        partition: context.unit,
      });
      await table.backUp(scanned);
      return context.write(scanned.flow, scanned.deliveries);
    },
  };
}

/** A row that seems wrong may only have a change on its way, so it is set aside for a second look and counted then. */
function firstLook({ store, unit }: UnitContext, table: ScannedTable, leg: number): Taker {
  const [seen, suspects]: [number[], Suspect[]] = [[], []];
  const { table: scan } = table.scanner;
  return {
    async take(page) {
      const { batch, looks } = await table.look(await table.scanner.deliver(page), false);
      for (const { stored } of looks)
        if (stored.kind !== 'absent' && stored.place !== undefined) seen.push(hashOf(stored.place));
      const doubted = new Set(looks.filter(({ finding }) => isFault(finding)).map(({ row }) => row));
      const sides = groupBy(looks, ({ row }) => doubted.has(row));
      for (const [row, own] of groupBy(sides.get(true) ?? [], (look) => look.row))
        suspects.push({ cursor: row.cursor, versions: versionsIn(own) });
      const [verification, counts] = [
        { ...failuresIn(batch), notChecked: blindSpotsOf(batch, scan) },
        batch.counts(),
      ];
      verification.keys.matching = (sides.get(false) ?? []).filter(
        ({ finding }) => finding === 'matching',
      ).length;
      return {
        ...totalsOf({ ...counts, read: counts.read - doubted.size, skipped: counts.skipped - doubted.size }),
        verification,
      };
    },
    async end() {
      const prefix = `${suspectsPrefix(store)}${padded(unit)}/`;
      // An earlier try at the unit may have had more legs.
      if (leg === 0) await emptyFolder(store.objects, prefix);
      const file = store.file<Suspects>(`${prefix}${padded(leg)}.json`);
      await (suspects.length > 0 ? file.put({ scan, suspects }) : file.delete());
      await new Places(store, scan.table).putSeen(`${padded(unit)}-${padded(leg)}`, seen);
    },
  };
}

/** The sink has such a time as the stream wrote it, and the origin's is converted in the same lossy way. */
function blindSpotsOf({ cautions }: FlowBatch, { table }: ScanTable): string[] {
  return explainCautions([...cautions]).flatMap(({ code, reason }) =>
    code === 'REPEATED_HOUR' ? ofTable(table, reason) : [],
  );
}
