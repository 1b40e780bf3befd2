import { keyColumnsOf } from '../../../core/changes/key-shape.ts';
import { at, chunks } from '../../../core/collections.ts';
import { type Column, columnIndex } from '../../../core/values/types.ts';
import { zeroCounts } from '../../../engine/counts.ts';
import { type RowKey, rowKey } from '../../../engine/row-key.ts';
import type { OriginPage, OriginRow, Selection } from '../../../stores/origin.ts';
import type { Piece, UnitContext } from '../pieces.ts';
import { hashOf, type Listed, Places } from '../places.ts';
import {
  emptyTotals,
  leftOutTotals,
  type Totals,
  totalsFor,
  totalsOf,
  type UnseenUnit,
  withheldTotals,
} from '../run.ts';
import { extraNotChecked } from '../sweep.ts';
import { checkedForExtra, namedKey } from '../unseen.ts';
import { count } from '../verification.ts';
import { greatest, inRounds, KEYS_AT_ONCE, settle } from './rounds.ts';
import { ScannedTable } from './scanned-table.ts';
import { type Located, SinkRows } from './sink-rows.ts';

/** The sink's rows that the scan of the origin did not account for. */

/**
 * `failed`: the origin has the row, and the Flow cannot process it. `lacking`: the origin has no such row.
 * `unwanted`: the origin may have it, but the Flow does not make this sink row of it.
 */
type Standing = 'changing' | 'failed' | 'lacking' | 'unwanted';

/** A row that could not be found again is not `located`. It counts all the same, but cannot be deleted. */
type Case = Listed & { readonly standing: Standing; readonly located?: Located };

interface Deletion extends Pick<Totals, 'cautions'> {
  readonly deleted: ReadonlySet<Listed>;
}

const NO_DELETION: Deletion = { deleted: new Set() };

const UNRECORDED = {
  code: 'DELETES_NOT_BACKED_UP',
  reason:
    'Some extra rows were deleted in the sink only, since they stand for no deleted row of the origin whose key is known. A table that is built anew from the backup may have them again, so mend it afterwards.',
};

export async function* extraPieces(
  context: UnitContext,
  { unseen, within, hasFailures }: UnseenUnit,
): AsyncIterable<Piece> {
  const { table, scans = [] } = unseen;
  const listed = await new Places(context.store, table).unseen(within);
  let extras: Extras | undefined;
  const recheck = async (some: readonly Listed[]): Promise<Totals> => {
    extras ??= new Extras(context, await Promise.all(scans.map((scan) => ScannedTable.open(context, scan))));
    if (hasFailures && !extras.canLookUp)
      return leftOutTotals(context.run.definition, [
        extraNotChecked('they may be those that the Flow cannot process'),
      ]);
    await context.pace(some.length);
    return extras.recheck(some);
  };
  if (listed.length === 0)
    return yield async () => totalsFor(table, { ...emptyTotals(), verification: checkedForExtra() });
  yield () => settle(context);
  for (const some of chunks(listed, KEYS_AT_ONCE))
    yield async () =>
      totalsFor(
        table,
        await recheck(some).catch((error: unknown) => withheldTotals(table, error, some.length)),
      );
}

class Extras {
  readonly #context: UnitContext;
  /** Several, if they are merged into one table of the sink. */
  readonly #tables: readonly ScannedTable[];
  readonly #first: ScannedTable;
  readonly #keys: readonly Column[];
  readonly #sinkRows: SinkRows;

  constructor(context: UnitContext, tables: readonly ScannedTable[]) {
    this.#context = context;
    this.#tables = tables;
    this.#first = at(tables, 0);
    this.#keys = keyColumnsOf(this.#first.lineage.shape);
    this.#sinkRows = new SinkRows(this.#first.flow, this.#keys, context.ports);
  }

  get canLookUp(): boolean {
    return this.#tables.every((table) => table.lookupColumns);
  }

  async recheck(listed: readonly Listed[]): Promise<Totals> {
    const isExtra = ({ standing }: Case): boolean => standing === 'lacking' || standing === 'unwanted';
    const { repair } = this.#context.run.definition.job;
    let pages: OriginPage[] = [];
    const look = async (open: readonly Listed[]): Promise<Case[]> => {
      pages = await Promise.all(this.#tables.map((table) => table.read(selectionOf(table, open))));
      return this.#casesOf(open, pages);
    };
    const cases = repair ? await look(listed) : await inRounds(this.#context, listed, look, isExtra);
    const extras = cases.filter(isExtra);
    const { deleted, cautions } = repair ? await this.#delete(extras, at(pages, 0)) : NO_DELETION;
    const written = deleted.size;
    const verification = { ...checkedForExtra(), mended: written };
    const names = this.#keys.map(({ name }) => name);
    for (const own of cases) {
      if (own.standing === 'changing') count(verification, 'newer');
      if (isExtra(own))
        count(verification, 'extra', () => ({
          key: namedKey(names, own),
          isMended: (own.located && deleted.has(own.located.row)) || undefined,
        }));
    }
    return { ...totalsOf({ ...zeroCounts(), read: written, written }), verification, cautions };
  }

  async #casesOf(listed: readonly Listed[], pages: readonly OriginPage[]): Promise<Case[]> {
    const [wanted, inOrigin] = [new Set<number>(), new Map<RowKey, Standing>()];
    for (const [index, page] of pages.entries()) {
      const table = at(this.#tables, index);
      if (page.rows.length === 0) continue;
      const { looks, failed } = await table.look(await table.scanner.deliver(page), false);
      for (const { stored, change } of looks)
        if (stored.kind !== 'absent' && change.operation !== 'd') wanted.add(hashOf(stored.place ?? ''));
      const places = table.lookupColumns?.map(({ origin }) => columnIndex(page.table.columns, origin)) ?? [];
      for (const row of page.rows)
        inOrigin.set(
          this.#identity(
            table,
            places.map((place) => row.texts[place] ?? ''),
          ),
          failed.has(row) ? 'failed' : 'unwanted',
        );
    }
    const located = await this.#sinkRows.locate(listed);
    const standingOf = (own: Listed): Standing => {
      if (wanted.has(own.hash) || located.get(own)?.hasMoved) return 'changing';
      const known = inOrigin.get(this.#identity(this.#first, lookupTexts(this.#first, own)));
      return known ?? (this.canLookUp ? 'lacking' : 'unwanted');
    };
    return listed.map((own) => ({ ...own, standing: standingOf(own), located: located.get(own) }));
  }

  /** The same for a key as the origin spells it and as the sink does. */
  #identity({ lookupColumns = [] }: ScannedTable, texts: readonly string[]): RowKey {
    return rowKey(
      lookupColumns.map(({ key }, index) => this.#sinkRows.typed(key, at(texts, index)) ?? at(texts, index)),
    );
  }

  /** A change that comes after the origin was read has a greater id. */
  async #delete(extras: readonly Case[], page: OriginPage): Promise<Deletion> {
    const { flow, scanner, lineage, isBackedUp } = this.#first;
    const targets = extras.flatMap(({ located }) => located ?? []);
    const isAlone = this.#tables.length === 1 && this.canLookUp;
    const [fence, floor] = [isAlone ? scanner.fenceOf(page)() : undefined, scanner.floorOf(page)];
    const stored = (own: Listed): bigint => greatest(floor, [own.version]);
    const gone = isAlone && this.#first.showsOriginKey ? extras.filter(isGoneFromOrigin) : [];
    await this.#backUp(gone, page, (own) => fence ?? (lineage.keepsId ? stored(own) : floor));
    await this.#sinkRows.delete(
      targets,
      (own) => greatest((lineage.keepsId && fence) || floor, [own.version]),
      flow.time.timeZone.datetimeAtMicros(page.timeMicros),
      { record: scanner.envelopeOf(page, 0, 0), row: 0, isLastRow: false },
    );
    const after = await this.#sinkRows.locate(targets.map(({ row }) => row));
    const isUnrecorded = isBackedUp && targets.filter(({ isTyped }) => isTyped).length > gone.length;
    return {
      deleted: new Set([...after.values()].flatMap(({ row, hasMoved }) => (hasMoved ? row : []))),
      cautions: isUnrecorded ? [UNRECORDED] : undefined,
    };
  }

  /** So that a table which is built anew from the backup lacks them too. Every Flow of the source reads these deletes. */
  async #backUp(gone: readonly Listed[], page: OriginPage, idOf: (own: Listed) => bigint): Promise<void> {
    if (gone.length === 0) return;
    const { keyColumns, scanner } = this.#first;
    const places = page.table.columns.map(
      ({ name }) => keyColumns.find(({ origin }) => origin === name)?.key,
    );
    const ids = new Map<OriginRow, bigint>(
      gone.map((own) => [
        { texts: places.map((place) => (place === undefined ? null : at(own.key, place))), cursor: [] },
        idOf(own),
      ]),
    );
    const stamping = { rows: [...ids.keys()], operation: 'd', partition: this.#context.unit } as const;
    await this.#first.backUp(await scanner.deliver(page, { ...stamping, idOf: (row) => ids.get(row) ?? 0n }));
  }
}

function isGoneFromOrigin({ standing, located }: Case): boolean {
  return standing === 'lacking' && located?.isTyped === true;
}

function lookupTexts({ lookupColumns = [] }: ScannedTable, { key }: Listed): string[] {
  return lookupColumns.map((own) => at(key, own.key));
}

/** Without a way to look them up, it still tells the origin's time and whether it is a replica. */
function selectionOf(table: ScannedTable, listed: readonly Listed[]): Selection {
  const columns = table.lookupColumns?.map(({ origin }) => origin);
  return columns ? { columns, values: listed.map((own) => lookupTexts(table, own)) } : { cursors: [] };
}
