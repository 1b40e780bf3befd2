import { at } from '../../core/collections.ts';
import { Misfit, orRowError, RowError } from '../../core/errors.ts';
import { ACTIVE_FIELD } from '../../core/row.ts';
import { canonicalKey } from '../../core/values/text.ts';
import type { Column, DataType, Present, Value } from '../../core/values/types.ts';
import { keyPartText } from '../documents/keys.ts';
import { meetsConstants, selectedRow } from '../documents/text-records.ts';
import type { Lookup, LookupTarget, Matches } from '../lookup.ts';
import { selectedColumns } from '../simple-lookup.ts';
import { type Cells, cellText, cellValue, encodingMisfit } from './cells.ts';
import { Family } from './family.ts';
import type { Gateway } from './gateway.ts';
import { readHBaseLookup } from './lookup-query.ts';
import { checkedKey } from './row-key.ts';

export function hbaseLookup(
  { sql, time, timeoutMs }: LookupTarget,
  database: string,
  gateway: Gateway,
): Lookup {
  const query = readHBaseLookup(sql);
  const reading = { encoding: query.encoding, time };
  const family = new Family(gateway, database, query.table, query.family);

  /** Undefined if no row can have this key. One that is too long to ask for may exist, so that is an error. */
  function rowKeyOf(key: readonly Value[], types: readonly DataType[]): string | RowError | undefined {
    const texts = key.map((part, index) => keyPartText(part as Present, at(types, index)));
    const rowKey = orRowError(() => query.spell(texts));
    if (rowKey instanceof RowError || rowKey === '' || !rowKey.isWellFormed()) return undefined;
    return orRowError(() => checkedKey(rowKey));
  }

  function meetsConditions(cells: Cells, key: readonly Value[], types: readonly DataType[]): boolean {
    const { keys, constants } = query;
    // The row key alone would also match a condition on some other column. Bytes of another width prove nothing.
    const holdsKey = keys.every(({ column: name }, index) => {
      if (name === undefined) return true;
      if (!cells.has(name))
        throw new Misfit(
          'BAD_NAME',
          `A row that the lookup found has no cell "${name}". Name the sink's keys in "where", or use joinby.`,
        );
      const stored = orRowError(() => cellValue(cells, { name, type: at(types, index) }, reading));
      return stored instanceof RowError || canonicalKey([stored]) === canonicalKey([at(key, index)]);
    });
    const texts = constants.flatMap(({ field: name }) => {
      const text = textOf(cells, { name, type: { kind: name === ACTIVE_FIELD ? 'int' : 'string' } });
      return typeof text === 'string' ? [[name, text] as const] : [];
    });
    return holdsKey && meetsConstants(new Map(texts), constants);
  }

  function selectedCells(cells: Cells): Matches {
    const row: Value[] = [];
    for (const column of query.columns) {
      const text = textOf(cells, { name: column.field, type: { kind: column.type.kind } });
      if (text instanceof RowError)
        return new RowError(
          'BAD_LOOKUP_VALUE',
          `The looked-up cell "${column.name}" is no ${column.type.kind} in ${query.encoding}. Check its type and the encoding in the lookup.`,
        );
      const selected = selectedRow([column], () => text, time);
      if (selected instanceof RowError) return selected;
      row.push(...at(selected, 0));
    }
    return [row];
  }

  function textOf(cells: Cells, column: Column): string | null | RowError {
    return orRowError(() => cellText(cells, column, reading));
  }

  return {
    async fetch({ keys, keyTypes }) {
      if (keys.length === 0) await family.probe(timeoutMs);
      const rowKeys = keys.map((key) => rowKeyOf(key, keyTypes));
      const rows = await family.get(
        rowKeys.filter((rowKey) => typeof rowKey === 'string'),
        timeoutMs,
      );
      const matches = rowKeys.map((rowKey, index): Matches => {
        if (rowKey instanceof RowError) return rowKey;
        const cells = rowKey === undefined ? undefined : rows.get(rowKey);
        if (!cells) return [];
        const misfit = encodingMisfit(cells, query.encoding);
        if (misfit) throw misfit;
        return meetsConditions(cells, at(keys, index), keyTypes) ? selectedCells(cells) : [];
      });
      return { columns: selectedColumns(query.columns), matches };
    },
  };
}
