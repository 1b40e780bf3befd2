import { at } from '../../core/collections.ts';
import { Misfit, Outage, orRowError, RowError } from '../../core/errors.ts';
import { suggestion } from '../../core/suggest.ts';
import type { DataType, Present } from '../../core/values/types.ts';
import { PLAIN } from '../../formats/cell-types.ts';
import { selectedRow } from '../documents/text-records.ts';
import {
  type LookupRequest,
  type LookupResult,
  type LookupTarget,
  type Matches,
  tooManyRows,
} from '../lookup.ts';
import { readSimpleLookup, type SimpleLookup, selectedColumns } from '../simple-lookup.ts';
import { type Bind, binder, kindOf, storedText } from './codecs.ts';
import { type CassandraConnection, inParallel, type Statement } from './connection.ts';
import { keyCondition, keyFault, spellingsOfKey } from './keys.ts';

import { type Selected, selection } from './stored-rows.ts';
import { describeTable, findColumn, isPrimary, statementOn, type Table, typeOf } from './table.ts';

/** Each key is a query of its own, which goes to a node that has its partition. */
export async function lookUp(
  connection: CassandraConnection,
  keyspace: string,
  target: LookupTarget,
  request: LookupRequest,
): Promise<LookupResult> {
  const query = readSimpleLookup(target.sql);
  const { cqlName, table } = await describeTable(connection, keyspace, query.table);
  if (!table) throw new Misfit('MISSING_TABLE', `The lookup's table ${cqlName} does not exist.`);
  const selected = query.columns.map(({ field }) => namedColumn(table, field));
  const fields = query.columns.map((own, index) =>
    own.isTyped ? own : { ...own, type: PLAIN[kindOf(at(selected, index).type)] },
  );
  const { text, rowOf } = selection(table, selected);
  const statementsOf = statementMaker(table, text, query, request, target);
  let rowsLeft = request.maxRows;

  const matches = await inParallel(request.keys, async (key): Promise<Matches> => {
    const rows = await allRows(connection, statementsOf(key as readonly Present[]), target);
    rowsLeft -= rows.length;
    if (rowsLeft < 0) throw tooManyRows();
    const read = rows.map(rowOf).map((row) => {
      const texts = new Map(
        selected.map(({ name, type }) => [name, storedText(row.get(name), type, target.time)]),
      );
      return selectedRow(fields, (name) => texts.get(name), target.time);
    });
    return read.find((own) => own instanceof RowError) ?? (read as Exclude<Matches, RowError>[]).flat();
  });
  return { columns: selectedColumns(fields), matches };
}

function namedColumn(table: Table, name: string): Selected {
  const column = findColumn(table, name);
  if (column) return { name, column, type: typeOf(column) };
  const hint = suggestion(
    name,
    table.columns.map((own) => own.name),
  );
  throw new Misfit('MISSING_COLUMN', `Table ${table.cqlName} has no column "${name}".${hint}`);
}

/** The result gives no statement for a key that no row could have. */
function statementMaker(
  table: Table,
  select: string,
  query: SimpleLookup,
  { keyTypes, maxRows }: LookupRequest,
  { time }: LookupTarget,
): (key: readonly Present[]) => Statement[] {
  const parts = [...query.keys.map(({ column }) => column), ...query.constants.map(({ field }) => field)].map(
    (name) => namedColumn(table, name),
  );
  const types: DataType[] = [...keyTypes, ...query.constants.map(() => ({ kind: 'string' }) as const)];
  const binders = parts.map(
    ({ column, type }, index): Bind =>
      binder({ type: at(types, index) }, column.name, type, {
        time,
        isKey: true,
        mayRound: false,
        caution: () => {},
      }),
  );
  const constants = query.constants.map(({ text }, index) =>
    constantOf(at(binders, keyTypes.length + index), text),
  );
  const hasPartition = table.columns.every(
    (column) => column.role !== 'partition_key' || parts.some((part) => part.column === column),
  );
  const conditions = keyCondition(parts);
  // Without the partition's key, filtering would read the whole table for each key, so only an index will do.
  const filtering = hasPartition || query.keys.length === 0 ? ' allow filtering' : '';
  const text = statementOn(table, `${select}${conditions && ` where ${conditions}`} limit ?${filtering}`);
  const primary = parts.filter(({ column }) => isPrimary(column));
  return (key) => {
    const values = orRowError(() => [...key.map((value, index) => at(binders, index)(value)), ...constants]);
    if (values instanceof RowError || values.includes(null)) return [];
    const fault = keyFault(
      primary,
      primary.map((part) => values[parts.indexOf(part)]),
      time,
    );
    return fault
      ? []
      : spellingsOfKey(parts, values).map((own) => ({ query: text, params: [...own, maxRows + 1] }));
  };
}

function constantOf(bind: Bind, text: string): unknown {
  const value = orRowError(() => bind(text));
  if (value instanceof RowError)
    throw new Misfit('BAD_LOOKUP', `A constant of the lookup does not fit. ${value.message}`);
  return value;
}

async function allRows(
  connection: CassandraConnection,
  statements: readonly Statement[],
  { timeoutMs }: LookupTarget,
): Promise<Record<string, unknown>[]> {
  const rows: Record<string, unknown>[] = [];
  for (const statement of statements) {
    let pageState: string | undefined;
    do {
      const page = await connection
        .execute(statement, { pageState, readTimeout: timeoutMs, isIdempotent: true })
        .catch(explainFiltering);
      rows.push(...page.rows);
      pageState = page.pageState ?? undefined;
    } while (pageState);
  }
  return rows;
}

function explainFiltering(error: unknown): never {
  if (!(error instanceof Outage && error.detail?.includes('ALLOW FILTERING'))) throw error;
  throw new Misfit(
    'LOOKUP_NOT_INDEXED',
    'A lookup in Cassandra needs the whole partition key in its where, or an index on each of its columns.',
  );
}
