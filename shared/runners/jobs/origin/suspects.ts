import { chunks, groupBy } from '../../../core/collections.ts';
import { valueText } from '../../../core/values/text.ts';
import { columnIndex } from '../../../core/values/types.ts';
import { zeroCounts } from '../../../engine/counts.ts';
import type { Look } from '../../../engine/origin/look.ts';
import type { ScanTable } from '../../../engine/origin/tables.ts';
import { runFlow } from '../../../engine/run-flow.ts';
import type { Cursor, OriginPage, OriginRow } from '../../../stores/origin.ts';
import type { Piece, UnitContext } from '../pieces.ts';
import { JOB_STEPS_MS, type SuspectsUnit, type Totals, totalsFor, totalsOf, withheldTotals } from '../run.ts';
import type { RunStore } from '../run-store.ts';
import {
  count,
  type Example,
  emptyVerification,
  isFault,
  keyTexts,
  type Verification,
} from '../verification.ts';
import { greatest, inRounds, KEYS_AT_ONCE, settle } from './rounds.ts';
import { ScannedTable } from './scanned-table.ts';

/** An origin's row for which the sink seemed wrong. */
export interface Suspect {
  readonly cursor: Cursor;
  /** The ids that its sink rows had then. */
  readonly versions: readonly (string | null)[];
}

export interface Suspects {
  readonly scan: ScanTable;
  readonly suspects: readonly Suspect[];
}

/** A suspect as it is now. It has no row if the origin has deleted it. */
interface Case extends Suspect {
  readonly row: OriginRow | undefined;
  readonly looks: readonly Look[];
}

const MAX_SHOWN_CHARACTERS = 200;

export function suspectsPrefix({ workPrefix }: RunStore): string {
  return `${workPrefix}suspects/`;
}

export function versionsIn(looks: readonly Look[]): (string | null)[] {
  return looks.map(({ stored }) =>
    stored.kind === 'stored' && stored.version !== null ? String(stored.version) : null,
  );
}

/** Reads the suspects from the origin again. An audit reports those that are still wrong, and a repair mends them. */
export async function* suspectPieces(context: UnitContext, unit: SuspectsUnit): AsyncIterable<Piece> {
  const { scan, suspects } = await context.store.file<Suspects>(unit.suspects).require();
  let table: ScannedTable | undefined;
  const recheck = async (some: readonly Suspect[]): Promise<Totals> => {
    table ??= await ScannedTable.open(context, scan);
    const verification = context.run.definition.job.repair
      ? await mend(context, table, some)
      : await judge(context, table, some);
    const written = Math.min(verification.mended ?? 0, some.length);
    await context.pace(some.length);
    return {
      ...totalsOf({ ...zeroCounts(), read: some.length, written, skipped: some.length - written }),
      verification,
    };
  };
  yield () => settle(context);
  for (const some of chunks(suspects, KEYS_AT_ONCE))
    yield async () =>
      totalsFor(
        scan.table,
        await recheck(some).catch((error: unknown) => withheldTotals(scan.table, error, some.length)),
      );
}

async function casesOf(table: ScannedTable, page: OriginPage, suspects: readonly Suspect[]): Promise<Case[]> {
  const { looks } = await table.look(await table.scanner.deliver(page), true);
  const [rows, byRow] = [
    new Map(page.rows.map((row) => [JSON.stringify(row.cursor), row])),
    groupBy(looks, ({ row }) => row),
  ];
  return suspects.map(({ cursor, versions }) => {
    const row = rows.get(JSON.stringify(cursor));
    return { cursor, versions, row, looks: (row && byRow.get(row)) ?? [] };
  });
}

function readAgain(table: ScannedTable, suspects: readonly Suspect[]): Promise<OriginPage> {
  return table.read({ cursors: suspects.map(({ cursor }) => cursor) });
}

function isWrong({ looks }: Case): boolean {
  return looks.some(({ finding }) => isFault(finding));
}

function hasMoved({ looks, versions }: Case): boolean {
  return String(versionsIn(looks)) !== String(versions);
}

/** A row is wrong if the stream has had its time, and has still not written it. */
async function judge(
  context: UnitContext,
  table: ScannedTable,
  suspects: readonly Suspect[],
): Promise<Verification> {
  const verification = emptyVerification();
  const isStuck = (own: Case): boolean => isWrong(own) && !hasMoved(own);
  const cases = await inRounds(
    context,
    suspects,
    async (open) => casesOf(table, await readAgain(table, open), open),
    isStuck,
  );
  for (const own of cases) note(verification, own, isStuck(own) ? 'left' : 'changing');
  return verification;
}

/**
 * The sink's ids were seen before the origin is read, so what is read is no older than they are, and may take their
 * place. Any later change has a greater id than both them and the fence.
 */
async function mend(
  context: UnitContext,
  table: ScannedTable,
  suspects: readonly Suspect[],
): Promise<Verification> {
  const [{ scanner, lineage }, page] = [table, await readAgain(table, suspects)];
  const cases = await casesOf(table, page, suspects);
  const wrong = new Map(cases.filter(isWrong).map((own) => [own.row as OriginRow, own]));
  const [fenceOf, floor] = [scanner.fenceOf(page), scanner.floorOf(page)];
  const atLeastStored = (id: bigint, row: OriginRow): bigint =>
    lineage.keepsId ? greatest(id, wrong.get(row)?.versions ?? []) : id;
  const stamping = { rows: [...wrong.keys()], partition: context.unit };
  if (wrong.size > 0) {
    await table.backUp(
      await scanner.deliver(page, { ...stamping, idOf: (row) => fenceOf(row) ?? atLeastStored(floor, row) }),
    );
    const { flow, deliveries } = await scanner.deliver(page, {
      ...stamping,
      idOf: (row) => atLeastStored(fenceOf(row) ?? floor, row),
    });
    const options = { repair: true, isMend: true, isBackfill: true, budgetMs: JOB_STEPS_MS };
    const [outage] = (await runFlow(flow, deliveries, context.ports, options)).outages();
    if (outage) throw outage;
  }
  const after = wrong.size > 0 ? await casesOf(table, page, cases) : cases;
  const verification = { ...emptyVerification(), mended: 0 };
  for (const [index, own] of cases.entries()) {
    const now = after[index] as Case;
    note(
      verification,
      own,
      !isWrong(now) ? 'mended' : isOvertaken(now, fenceOf(own.row) ?? floor) ? 'changing' : 'left',
    );
  }
  return verification;
}

function isOvertaken({ looks, versions }: Case, id: bigint): boolean {
  const written = greatest(id, versions);
  return greatest(written, versionsIn(looks)) > written;
}

function note(verification: Verification, { looks }: Case, fate: 'left' | 'mended' | 'changing'): void {
  if (looks.length === 0) count(verification, 'newer');
  for (const look of looks) {
    const { finding } = look;
    if (finding === 'absent') continue;
    if (finding === 'matching' || fate === 'changing') {
      count(verification, finding === 'matching' ? finding : 'newer');
      continue;
    }
    count(verification, finding, () => ({ ...exampleOf(look), isMended: fate === 'mended' || undefined }));
    if (fate === 'mended') verification.mended = (verification.mended ?? 0) + 1;
  }
}

function exampleOf({ change, stored, columns }: Look): Omit<Example, 'finding'> {
  const key = keyTexts(change.shape, change);
  if (stored.kind === 'unwritable') return { key, reason: stored.reason };
  if (stored.kind !== 'stored' || columns.length === 0) return { key };
  const values = columns.map((name) => {
    const index = columnIndex(change.shape.columns, name);
    const [value = null, column] = [change.values[index], change.shape.columns[index]];
    const origin = value === null || !column ? null : valueText(value, column.type);
    return [
      name,
      { origin: shortened(origin), sink: shortened(stored.values?.[name.toLowerCase()] ?? null) },
    ];
  });
  return { key, columns, values: Object.fromEntries(values) };
}

function shortened(text: string | null): string | null {
  return text && text.length > MAX_SHOWN_CHARACTERS
    ? `${text.slice(0, MAX_SHOWN_CHARACTERS).toWellFormed()}...`
    : text;
}
