import { at } from '../../core/collections.ts';
import { orRowError, RowError } from '../../core/errors.ts';
import { ACTIVE_FIELD } from '../../core/row.ts';
import type { Column, Present, Value } from '../../core/values/types.ts';
import { keyPartText } from '../documents/keys.ts';
import { meetsConstants, selectedRow } from '../documents/text-records.ts';
import type { Lookup, LookupTarget, Matches } from '../lookup.ts';
import { selectedColumns } from '../simple-lookup.ts';
import { type Cells, cellText, encodingMisfit } from './cells.ts';
import { Family } from './family.ts';
import type { Gateway } from './gateway.ts';
import { KeyCells } from './key-cells.ts';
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

  /** None if no row can have this key. One that is too long to ask for may exist, so that is an error. */
  function rowKeysOf(texts: readonly string[]): string[] | RowError {
    const spellings = orRowError(() => query.spellings(texts));
    if (spellings instanceof RowError) return [];
    return orRowError(() =>
      spellings.filter((rowKey) => rowKey !== '' && rowKey.isWellFormed()).map(checkedKey),
    );
  }

  function hasConstants(cells: Cells): boolean {
    const texts = query.constants.flatMap(({ field: name }) => {
      const text = textOf(cells, { name, type: { kind: name === ACTIVE_FIELD ? 'int' : 'string' } });
      return typeof text === 'string' ? [[name, text] as const] : [];
    });
    return meetsConstants(new Map(texts), query.constants);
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

  /** Each key's row, if it has one. @throws Outage */
  async function find(
    keys: readonly (readonly string[])[],
    named: readonly Column[],
  ): Promise<(Cells | RowError | undefined)[]> {
    const keyCells = new KeyCells(named, query.spellings, reading);
    const rowKeys = keys.map(rowKeysOf);
    const rows = await family.get(
      rowKeys.flatMap((own) => (own instanceof RowError ? [] : own)),
      timeoutMs,
    );
    for (const cells of rows.values()) {
      const misfit = encodingMisfit(cells, query.encoding);
      if (misfit) throw misfit;
    }
    const found = rowKeys.map((own, index) =>
      own instanceof RowError
        ? own
        : own
            .map((rowKey) => rows.get(rowKey))
            .find((cells) => cells && keyCells.hold(cells, at(keys, index))),
    );
    if (named.length > 0 && found.includes(undefined)) {
      for (const row of rows) keyCells.requireReachable(new Map([row]));
      keyCells.requireReachable(await family.sample(timeoutMs));
    }
    return found;
  }

  return {
    async fetch({ keys, keyTypes }) {
      if (keys.length === 0) await family.probe(timeoutMs);
      const textsOf = (key: readonly Value[]): string[] =>
        key.map((part, index) => keyPartText(part as Present, at(keyTypes, index)));
      const named = query.keys.flatMap(({ column: name }, index) => {
        const type = keyTypes[index];
        return name === undefined || !type ? [] : [{ name, type }];
      });
      const matches = (await find(keys.map(textsOf), named)).map((cells): Matches => {
        if (cells instanceof RowError) return cells;
        return cells && hasConstants(cells) ? selectedCells(cells) : [];
      });
      return { columns: selectedColumns(query.columns), matches };
    },
  };
}
