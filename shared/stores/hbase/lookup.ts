import { at } from '../../core/collections.ts';
import { Misfit, orRowError, RowError } from '../../core/errors.ts';
import { ACTIVE_FIELD } from '../../core/row.ts';
import { canonicalKey } from '../../core/values/text.ts';
import type { Column, DataType, Present, Value } from '../../core/values/types.ts';
import { keyPartText } from '../documents/keys.ts';
import { meetsConstants, selectedRow } from '../documents/text-records.ts';
import type { Lookup, LookupRequest, LookupResult, LookupTarget, Matches } from '../lookup.ts';
import { selectedColumns } from '../simple-lookup.ts';
import { type Cells, cellText, cellValue, encodingMisfit, type Reading } from './cells.ts';
import { Family } from './family.ts';
import type { Gateway } from './gateway.ts';
import { type HBaseQuery, readHBaseLookup } from './lookup-query.ts';
import { checkedKey } from './row-key.ts';

export class HBaseLookup implements Lookup {
  readonly #query: HBaseQuery;
  readonly #reading: Reading;
  readonly #family: Family;
  readonly #timeoutMs: number;

  constructor({ sql, time, timeoutMs }: LookupTarget, database: string, gateway: Gateway) {
    this.#query = readHBaseLookup(sql);
    this.#reading = { encoding: this.#query.encoding, time };
    this.#family = new Family(gateway, database, this.#query.table, this.#query.family);
    this.#timeoutMs = timeoutMs;
  }

  async fetch({ keys, keyTypes }: LookupRequest): Promise<LookupResult> {
    if (keys.length === 0) await this.#family.probe(this.#timeoutMs);
    const rowKeys = keys.map((key) => this.#rowKeyOf(key, keyTypes));
    const rows = await this.#family.get(
      rowKeys.filter((rowKey) => typeof rowKey === 'string'),
      this.#timeoutMs,
    );
    const matches = rowKeys.map((rowKey, index): Matches => {
      if (rowKey instanceof RowError) return rowKey;
      const cells = rowKey === undefined ? undefined : rows.get(rowKey);
      if (!cells) return [];
      const misfit = encodingMisfit(cells, this.#query.encoding);
      if (misfit) throw misfit;
      return this.#meetsConditions(cells, at(keys, index), keyTypes) ? this.#selected(cells) : [];
    });
    return { columns: selectedColumns(this.#query.columns), matches };
  }

  /** Undefined if no row can have this key. One that is too long to ask for may exist, so that is an error. */
  #rowKeyOf(key: readonly Value[], types: readonly DataType[]): string | RowError | undefined {
    const texts = key.map((part, index) => keyPartText(part as Present, at(types, index)));
    const rowKey = orRowError(() => this.#query.spell(texts));
    if (rowKey instanceof RowError || rowKey === '' || !rowKey.isWellFormed()) return undefined;
    return orRowError(() => checkedKey(rowKey));
  }

  #meetsConditions(cells: Cells, key: readonly Value[], types: readonly DataType[]): boolean {
    const { keys, constants } = this.#query;
    // The row key alone would also match a condition on some other column. Bytes of another width prove nothing.
    const holdsKey = keys.every(({ column: name }, index) => {
      if (name === undefined) return true;
      if (!cells.has(name))
        throw new Misfit(
          'BAD_NAME',
          `A row that the lookup found has no cell "${name}". Name the sink's keys in "where", or use joinby.`,
        );
      const stored = orRowError(() => cellValue(cells, { name, type: at(types, index) }, this.#reading));
      return stored instanceof RowError || canonicalKey([stored]) === canonicalKey([at(key, index)]);
    });
    const texts = constants.flatMap(({ field: name }) => {
      const text = this.#textOf(cells, { name, type: { kind: name === ACTIVE_FIELD ? 'int' : 'string' } });
      return typeof text === 'string' ? [[name, text] as const] : [];
    });
    return holdsKey && meetsConstants(new Map(texts), constants);
  }

  #selected(cells: Cells): Matches {
    const row: Value[] = [];
    for (const column of this.#query.columns) {
      const text = this.#textOf(cells, { name: column.field, type: { kind: column.type.kind } });
      if (text instanceof RowError)
        return new RowError(
          'BAD_LOOKUP_VALUE',
          `The looked-up cell "${column.name}" is no ${column.type.kind} in ${this.#query.encoding}. Check its type and the encoding in the lookup.`,
        );
      const selected = selectedRow([column], () => text, this.#reading.time);
      if (selected instanceof RowError) return selected;
      row.push(...at(selected, 0));
    }
    return [row];
  }

  #textOf(cells: Cells, column: Column): string | null | RowError {
    return orRowError(() => cellText(cells, column, this.#reading));
  }
}
