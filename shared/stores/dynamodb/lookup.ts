import { at } from '../../core/collections.ts';
import { orRowError } from '../../core/errors.ts';
import { meetsConstants, selectedRow } from '../documents/text-records.ts';
import type { Lookup, LookupRequest, LookupResult, LookupTarget } from '../lookup.ts';
import type { SimpleLookup } from '../simple-lookup.ts';
import { selectedColumns } from '../simple-lookup.ts';
import { readDynamoLookup } from './lookup-query.ts';
import type { DynamoTable } from './table.ts';

export class DynamoLookup implements Lookup {
  readonly #target: LookupTarget;
  readonly #query: SimpleLookup;
  readonly #table: (name: string) => Promise<DynamoTable>;

  constructor(target: LookupTarget, table: (name: string) => Promise<DynamoTable>) {
    this.#target = target;
    this.#query = readDynamoLookup(target.sql);
    this.#table = table;
  }

  async fetch({ keys, keyTypes }: LookupRequest): Promise<LookupResult> {
    const { columns, constants } = this.#query;
    const table = await this.#table(this.#query.table);
    const keyOf = table.keyWriter(
      this.#query.keys.map(({ column }, index) => ({ name: column, type: at(keyTypes, index) })),
    );
    const records = await table.read(
      keys.map((key) => orRowError(() => keyOf(key))),
      this.#target.timeoutMs,
    );
    return {
      columns: selectedColumns(columns),
      matches: records.map((record) =>
        record && meetsConstants(record, constants)
          ? selectedRow(columns, (field) => record.get(field), this.#target.time)
          : [],
      ),
    };
  }
}
