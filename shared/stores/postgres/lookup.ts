import { randomUUID } from 'node:crypto';
import type pg from 'pg';
import { at } from '../../core/collections.ts';
import { orRowError, RowError } from '../../core/errors.ts';
import type { Present, Value } from '../../core/values/types.ts';
import {
  type Lookup,
  type LookupRequest,
  type LookupResult,
  type LookupTarget,
  tooManyRows,
} from '../lookup.ts';
import type { LookupQuery } from '../lookup-query.ts';
import type { TableColumn } from '../sql/table.ts';
import { binaryArray, elementFor, TEXT } from './arrays.ts';
import { cellWriter } from './cells.ts';
import { isCausedByRows } from './errors.ts';
import { AS_TEXT, columnsOf, OUTPUT_SETTINGS, readRow } from './read-values.ts';
import { readPostgresLookup, withKeys } from './settings.ts';
import type { Transaction } from './sink.ts';
import { columnType } from './table.ts';

interface EncodedKey {
  /** Its position in the request. */
  readonly index: number;
  readonly cells: readonly string[];
}

type Cells = (string | null)[];

/**
 * Joins a list of keys to the user's query inside Postgres. So Postgres decides what is equal, by the
 * column's own type and collation, and the key columns need not be selected.
 */
export class PostgresLookup implements Lookup {
  readonly #target: LookupTarget;
  readonly #query: LookupQuery;
  readonly #transaction: Transaction;

  constructor(target: LookupTarget, transaction: Transaction) {
    this.#target = target;
    this.#query = readPostgresLookup(target.sql);
    this.#transaction = transaction;
  }

  fetch(request: LookupRequest): Promise<LookupResult> {
    return this.#transaction('read', async (client) => {
      await client.query(
        `${OUTPUT_SETTINGS}; set local statement_timeout = ${Math.ceil(this.#target.timeoutMs)}`,
      );
      const keyColumns = await this.#keyColumns(client, request);
      const keys = await readableKeys(client, keyColumns, this.#encode(request, keyColumns));
      const { fields, rows } = await single<Cells>(client, this.#statement(keyColumns, request.maxRows + 1), [
        binaryArray(
          keys.map(({ index }) => String(index)),
          elementFor('integer'),
        ),
        ...keyArrays(keyColumns, keys),
      ]);
      if (rows.length > request.maxRows) {
        throw tooManyRows();
      }
      return this.#result(columnsOf(fields.slice(1)), rows, request.keys.length);
    });
  }

  /** Postgres tells the types that it would give the key's parameters. */
  async #keyColumns(client: pg.ClientBase, { keyTypes }: LookupRequest): Promise<TableColumn[]> {
    if (this.#query.keys.length === 0) return [];
    const name = `wormhole_${randomUUID().replaceAll('-', '')}`;
    const parameters = this.#query.keys.map(({ expression }, index) =>
      // Only for equality is a value that does not fit the column's type the same as a miss.
      expression ? `$${index + 1}` : `$${index + 1}::${columnType(at(keyTypes, index))}`,
    );
    await single(client, `prepare ${name} as select from (${withKeys(this.#query, parameters)}) as found`);
    const [types] = (await client.query(`
      select typname as "baseType", format_type(t.oid, -1) as "castType"
      from pg_prepared_statements, unnest(parameter_types::oid[]) with ordinality as p(type, position), pg_type t
      where name = '${name}' and t.oid = p.type order by position;
      deallocate ${name}`)) as unknown as pg.QueryResult<TableColumn>[];
    return (types?.rows ?? []).map((type) => ({
      ...type,
      name: '',
      declaredType: '',
      modifier: -1,
      required: false,
    }));
  }

  #encode({ keys, keyTypes }: LookupRequest, keyColumns: readonly TableColumn[]): EncodedKey[] {
    const options = { time: this.#target.time, mayRound: false };
    const writers = keyTypes.map((type, index) => cellWriter(type, at(keyColumns, index), options));
    return keys.flatMap((key, index) => {
      const cells = orRowError(() => writers.map((write, part) => write(key[part] as Present)));
      return Array.isArray(cells) && cells.every((cell) => cell !== null) ? { index, cells } : [];
    });
  }

  #statement(keyColumns: readonly TableColumn[], limit: number): string {
    const arrays = keyColumns.map(({ castType }, index) => `, $${index + 2}::text[]::${castType}[]`).join('');
    const names = keyColumns.map((_, index) => `wormhole_key_${index}`);
    return `select wormhole_ordinal, found.*
      from unnest($1::int[]${arrays}) as wormhole_keys(${['wormhole_ordinal', ...names]}),
      lateral (${withKeys(this.#query, names)}) as found limit ${limit}`;
  }

  #result(columns: LookupResult['columns'], rows: readonly Cells[], keyCount: number): LookupResult {
    const matches = Array.from({ length: keyCount }, (): Value[][] | RowError => []);
    for (const [ordinal, ...cells] of rows) {
      const found = at(matches, Number(ordinal));
      if (found instanceof RowError) continue;
      const row = orRowError(() => readRow(cells, columns, this.#target.time));
      if (row instanceof RowError) matches[Number(ordinal)] = row;
      else found.push(row);
    }
    return { columns, matches };
  }
}

/** The extended protocol takes one statement only, whatever the text holds. */
function single<Row extends unknown[]>(
  client: pg.ClientBase,
  text: string,
  values: unknown[] = [],
): Promise<pg.QueryArrayResult<Row>> {
  const query = { text, values, rowMode: 'array', types: AS_TEXT, queryMode: 'extended' } as const;
  return client.query<Row>(query);
}

function keyArrays(keyColumns: readonly TableColumn[], keys: readonly EncodedKey[]): Buffer[] {
  return keyColumns.map((_, part) =>
    binaryArray(
      keys.map(({ cells }) => at(cells, part)),
      TEXT,
    ),
  );
}

/** The types that `cellWriter` checks in full. For a uuid or an enum, only Postgres can tell. */
const CHECKED_TYPES = /^(int[248]|numeric|text|varchar|bpchar|bytea|date|timestamp|timestamptz)$/;

/** Leaves out the keys that their column's type cannot read, halving the list until they are found. */
async function readableKeys(
  client: pg.ClientBase,
  keyColumns: readonly TableColumn[],
  keys: readonly EncodedKey[],
): Promise<readonly EncodedKey[]> {
  if (keys.length === 0 || keyColumns.every(({ baseType }) => CHECKED_TYPES.test(baseType))) return keys;
  const casts = keyColumns.map(({ castType }, index) => `cardinality($${index + 1}::text[]::${castType}[])`);
  await client.query('savepoint keys');
  try {
    await client.query(`select ${casts}`, keyArrays(keyColumns, keys));
    await client.query('release keys');
    return keys;
  } catch (error) {
    if (!isCausedByRows(error)) throw error;
    await client.query('rollback to keys; release keys');
  }
  if (keys.length === 1) return [];
  const half = keys.length >> 1;
  return [
    ...(await readableKeys(client, keyColumns, keys.slice(0, half))),
    ...(await readableKeys(client, keyColumns, keys.slice(half))),
  ];
}
