import { types } from 'cassandra-driver';
import { at, groupBy } from '../../core/collections.ts';
import { Outage } from '../../core/errors.ts';
import { ID_FIELD } from '../../core/row.ts';
import type { Verdict } from '../keyed/sink.ts';
import { inPortions } from '../portions.ts';
import { type CassandraConnection, inParallel, type Statement } from './connection.ts';
import { keyCondition } from './keys.ts';
import type { Layout } from './layout.ts';
import type { Entry, StoredRow } from './stored-rows.ts';
import { quoted, statementOn, type Table } from './table.ts';

/**
 * Every write is a lightweight transaction. A write timestamp made of `ums_id_` would be quicker, but of two writes
 * with one timestamp Cassandra keeps each column's greater value, which mixes a repaired row with the old one. And a
 * row that anything else has written or deleted would ignore every change whose id is below the clock.
 */

const ROWS_PER_BATCH = 30;
const BYTES_PER_BATCH = 250_000;

export interface Write extends Statement {
  readonly partition: string;
}

export interface Statements {
  insert(entry: Entry): Statement;
  /** On condition that the row still has the version that was read. */
  update(entry: Entry, row: StoredRow, clears: boolean): Statement;
  remove(entry: Entry): Statement;
}

export function statementsFor(table: Table, layout: Layout): Statements {
  const { keys, others, cleared } = layout;
  const names = [...keys, ...others].map(({ column }) => quoted(column.name));
  const assignments = [...others.map(({ column }) => column), ...cleared].map(
    ({ name }) => `${quoted(name)} = ?`,
  );
  const hasKey = keyCondition(keys);
  const version = quoted(others.find(({ name }) => name === ID_FIELD)?.column.name ?? ID_FIELD);
  const insert = statementOn(
    table,
    `insert into ${table.cqlName} (${names}) values (${names.map(() => '?')}) if not exists`,
  );
  const update = statementOn(
    table,
    `update ${table.cqlName} set ${assignments} where ${hasKey} if ${version} = ?`,
  );
  const remove = statementOn(table, `delete from ${table.cqlName} where ${hasKey} if exists`);
  return {
    // A null would be a tombstone, which every read has to pass.
    insert: (entry) => ({
      query: insert,
      params: [...entry.key, ...entry.others.map((value) => value ?? types.unset)],
    }),
    update: (entry, row, clears) => ({
      query: update,
      params: [
        ...entry.others,
        ...cleared.map(() => (clears ? null : types.unset)),
        ...entry.key,
        row.get(ID_FIELD),
      ],
    }),
    remove: ({ key }) => ({ query: remove, params: key }),
  };
}

/** Transactions in one partition would defeat each other, so its rows go in batches, one after the other. */
export async function transact(
  connection: CassandraConnection,
  writes: readonly Write[],
): Promise<Map<Write, Verdict>> {
  const verdicts = new Map<Write, Verdict>();
  const room = {
    maxItems: ROWS_PER_BATCH,
    maxSize: BYTES_PER_BATCH,
    sizeOf: ({ params }: Write) => sizeOf(params),
  };
  await inParallel([...groupBy(writes, ({ partition }) => partition).values()], async (neighbours) => {
    for (const portion of inPortions(neighbours, room)) {
      const verdict = await verdictOf(connection, portion);
      for (const write of portion) verdicts.set(write, verdict);
    }
  });
  return verdicts;
}

async function verdictOf(connection: CassandraConnection, portion: readonly Write[]): Promise<Verdict> {
  try {
    const result = await (portion.length === 1
      ? connection.execute(at(portion, 0))
      : connection.batch(portion));
    return result.wasApplied() ? 'written' : 'overtaken';
  } catch (error) {
    if (error instanceof Outage && error.mayBeRows) return error;
    throw error;
  }
}

function sizeOf(value: unknown): number {
  if (typeof value === 'string' || Buffer.isBuffer(value)) return value.length;
  if (!Array.isArray(value) && !(value instanceof Map)) return 16;
  return [...value].reduce((sum: number, member) => sum + sizeOf(member), 0);
}
