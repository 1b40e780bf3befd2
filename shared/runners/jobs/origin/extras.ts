import type { Change, Shape } from '../../../core/changes/change.ts';
import { keyColumnsOf, keyDelete, keyShape } from '../../../core/changes/key-shape.ts';
import { at, chunks, groupBy } from '../../../core/collections.ts';
import { orRowError, RowError } from '../../../core/errors.ts';
import { type Column, columnIndex, type Value } from '../../../core/values/types.ts';
import { zeroCounts } from '../../../engine/counts.ts';
import { compareKeys, type RowKey, rowKey } from '../../../engine/row-key.ts';
import { compareWithSink, useSink } from '../../../engine/write/use-sink.ts';
import { cellReader } from '../../../formats/cells.ts';
import { umsType } from '../../../formats/ums/encode.ts';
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

/** The sink's rows that the scan of the origin did not account for. */

/** `failed`: the origin has the row, and the Flow cannot process it. `lacking`: the origin has no row of that key. */
type Standing = 'changing' | 'failed' | 'lacking' | 'unwanted';

type Case = Listed & { readonly standing: Standing };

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

  constructor(context: UnitContext, tables: readonly ScannedTable[]) {
    this.#context = context;
    this.#tables = tables;
    this.#first = at(tables, 0);
    this.#keys = keyColumnsOf(this.#first.lineage.shape);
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
    const left =
      repair && extras.length > 0 ? await this.#delete(extras, at(pages, 0)) : new Set<Listed>(extras);
    const written = extras.length - left.size;
    const verification = { ...checkedForExtra(), mended: written };
    const names = this.#keys.map(({ name }) => name);
    for (const own of cases) {
      if (own.standing === 'changing') count(verification, 'newer');
      if (isExtra(own))
        count(verification, 'extra', () => ({
          key: namedKey(names, own),
          isMended: !left.has(own) || undefined,
        }));
    }
    return { ...totalsOf({ ...zeroCounts(), read: written, written }), verification };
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
    const unmoved = await this.#unmoved(listed);
    const standingOf = (own: Listed): Standing => {
      if (wanted.has(own.hash) || !unmoved.has(own)) return 'changing';
      const known = inOrigin.get(this.#identity(this.#first, lookupTexts(this.#first, own)));
      return known ?? (this.canLookUp ? 'lacking' : 'unwanted');
    };
    return listed.map((own) => ({ ...own, standing: standingOf(own) }));
  }

  /** The same for a key as the origin spells it and as the sink does. */
  #identity({ lookupColumns = [] }: ScannedTable, texts: readonly string[]): RowKey {
    return rowKey(
      lookupColumns.map(
        ({ key }, index) => this.#typed(at(this.#keys, key), at(texts, index)) ?? at(texts, index),
      ),
    );
  }

  #typed({ type }: Column, text: string): Value | undefined {
    const value = orRowError(() => cellReader(umsType(type))(text, this.#first.flow.time));
    return value instanceof RowError ? undefined : value;
  }

  /** A key that does not fit the Flow's type, as that of an invented row need not, is given to the sink as text. */
  #deletes(
    listed: readonly Listed[],
    versionOf?: (own: Listed) => bigint,
    time?: string,
  ): { shape: Shape; rows: Listed[]; changes: Change[] }[] {
    const typed = listed.map((row) => ({
      row,
      key: this.#keys.map((column, index) => this.#typed(column, at(row.key, index))),
    }));
    return [...groupBy(typed, ({ key }) => key.includes(undefined))].map(([isText, alike]) => {
      const shape = keyShape(
        isText ? this.#keys.map(({ name }) => ({ name, type: { kind: 'string' } })) : this.#keys,
      );
      const own = alike
        .map(({ row, key }) => ({ row, key: isText ? row.key : (key as Value[]) }))
        .sort((left, right) => compareKeys(rowKey(left.key), rowKey(right.key)));
      return {
        shape,
        rows: own.map(({ row }) => row),
        changes: own.map(({ row, key }) => keyDelete(shape, key, versionOf?.(row), time)),
      };
    });
  }

  /** Those that are still live under the id that they were listed with. One that cannot be found again counts too. */
  async #unmoved(listed: readonly Listed[]): Promise<Set<Listed>> {
    const unmoved = new Set<Listed>();
    for (const { shape, rows, changes } of this.#deletes(listed)) {
      const comparisons = await compareWithSink(this.#first.flow, shape, changes, this.#context.ports, {
        withPlace: true,
      });
      for (const [index, own] of rows.entries()) {
        const stored = at(comparisons, index);
        const isIt = stored.kind === 'stored' && hashOf(stored.place ?? '') === own.hash;
        if (!isIt || (stored.isLive && String(stored.version) === String(own.version))) unmoved.add(own);
      }
    }
    return unmoved;
  }

  /** Gives those that are still there. A change that comes after the origin was read has a greater id. */
  async #delete(extras: readonly Case[], page: OriginPage): Promise<Set<Listed>> {
    const { flow, scanner, lineage } = this.#first;
    const isAlone = this.#tables.length === 1 && this.canLookUp;
    const [fence, floor] = [isAlone ? scanner.fenceOf(page)() : undefined, scanner.floorOf(page)];
    const stored = (own: Listed): bigint => greatest(floor, [own.version]);
    if (isAlone) await this.#backUp(extras, page, (own) => fence ?? (lineage.keepsId ? stored(own) : floor));
    const versionOf = (own: Listed): bigint => greatest((lineage.keepsId && fence) || floor, [own.version]);
    const time = flow.time.timeZone.datetimeAtMicros(page.timeMicros);
    const position = { record: scanner.envelopeOf(page, 0, 0), row: 0, isLastRow: false };
    for (const { shape, changes } of this.#deletes(extras, versionOf, time))
      await useSink(flow, this.#context.ports, { repair: true, isBackfill: true }, (sink) =>
        sink.write({ shape, changes, allColumns: [], positionOf: () => position }),
      );
    return this.#unmoved(extras);
  }

  /** So that a table which is built anew from the backup lacks them too. */
  async #backUp(extras: readonly Case[], page: OriginPage, idOf: (own: Listed) => bigint): Promise<void> {
    const { lookupColumns = [], scanner } = this.#first;
    const places = page.table.columns.map(
      ({ name }) => lookupColumns.find(({ origin }) => origin === name)?.key,
    );
    if (!page.table.key.every((name) => lookupColumns.some(({ origin }) => origin === name))) return;
    const ids = new Map<OriginRow, bigint>(
      extras
        .filter(({ standing }) => standing === 'lacking')
        .map((own) => [
          { texts: places.map((place) => (place === undefined ? null : at(own.key, place))), cursor: [] },
          idOf(own),
        ]),
    );
    if (ids.size === 0) return;
    const stamping = { rows: [...ids.keys()], operation: 'd', partition: this.#context.unit } as const;
    await this.#first.backUp(await scanner.deliver(page, { ...stamping, idOf: (row) => ids.get(row) ?? 0n }));
  }
}

function lookupTexts({ lookupColumns = [] }: ScannedTable, { key }: Listed): string[] {
  return lookupColumns.map((own) => at(key, own.key));
}

/** Without a way to look them up, it still tells the origin's time and whether it is a replica. */
function selectionOf(table: ScannedTable, listed: readonly Listed[]): Selection {
  const columns = table.lookupColumns?.map(({ origin }) => origin);
  return columns ? { columns, values: listed.map((own) => lookupTexts(table, own)) } : { cursors: [] };
}
