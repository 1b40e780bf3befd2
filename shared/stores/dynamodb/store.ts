import { ListTablesCommand } from '@aws-sdk/client-dynamodb';
import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import type { Shape } from '../../core/changes/change.ts';
import { keepsOthers } from '../../core/changes/partial-rows.ts';
import { at } from '../../core/collections.ts';
import { asOutage, codeOf, Misfit, type Outage, orRowError, RowError } from '../../core/errors.ts';
import { columnIndex } from '../../core/values/types.ts';
import type { Instance } from '../../spec/instance.ts';
import type { Store } from '../connector.ts';
import { compareRecord, meetsConstants, selectedRow } from '../documents/text-records.ts';
import type { Cell } from '../documents/tree.ts';
import { storedCells } from '../documents/tree.ts';
import { KeyedSink, type KeyedTable, type Verdict } from '../keyed/sink.ts';
import type { Lookup, LookupTarget } from '../lookup.ts';
import { selectedColumns } from '../simple-lookup.ts';
import type { SinkTarget } from '../sink.ts';
import { attributeOf } from './attributes.ts';
import { DynamoConnection, MAX_CONNECTIONS } from './connection.ts';
import { type GuardedWrite, sendGuarded } from './guarded-write.ts';
import { readDynamoLookup, tableName, tableProblem } from './settings.ts';
import { DynamoTable } from './table.ts';

export function openDynamo(instance: Instance, database: string): Store {
  const connection = new DynamoConnection(instance);
  // A table's key changes only if the table is made anew.
  const tables = new LRUCache<string, DynamoTable>({ max: 500, ttl: 30_000 });
  const tableNamed = async (name: string): Promise<DynamoTable> => {
    const problem = tableProblem(database, name);
    if (problem) throw new Misfit('BAD_TABLE', problem);
    const table = tables.get(name) ?? (await DynamoTable.describe(tableName(database, name), connection));
    if (!tables.has(name)) tables.set(name, table);
    return table;
  };
  return {
    sink: (target) =>
      new KeyedSink(async (shape) =>
        itemTable(shape, target, await tableNamed(target.namespace.table), connection),
      ),
    lookup: (target) => itemLookup(target, tableNamed),
    ping: () => ping(connection),
    close: async () => connection.close(),
  };
}

function itemTable(
  shape: Shape,
  { overwritesEqual, time }: SinkTarget,
  table: DynamoTable,
  connection: DynamoConnection,
): KeyedTable<GuardedWrite & { readonly cells: readonly Cell[] }> {
  const keyOf = table.keyWriter(shape.keys.map((index) => at(shape.columns, index)));
  return {
    encode(change) {
      const cells = storedCells(shape, change);
      const others = cells.filter(({ name }) => columnIndex(table.keys, name) < 0);
      return {
        cells,
        table: table.name,
        key: keyOf(shape.keys.map((index) => change.values[index] ?? null)),
        // A null is left out, because an index refuses an item whose key is NULL.
        present: Object.fromEntries(
          others.flatMap(({ name, value, type }) =>
            value === null ? [] : [[name, attributeOf(name, value, type)]],
          ),
        ),
        absent: others.filter(({ value }) => value === null).map(({ name }) => name),
        version: change.version,
        overwritesEqual,
        keepsOthers: keepsOthers(shape),
      };
    },

    write: (writes) => sendEach(writes, connection),

    async compare(writes, options) {
      const records = await table.read(writes.map(({ key }) => key));
      return records.map((record, index) => {
        // The Flow's names are in lower case, and those of the table's keys need not be.
        const keys = table.keys.map(({ name }) => [name.toLowerCase(), record?.get(name) ?? ''] as const);
        return compareRecord(record && new Map([...record, ...keys]), at(writes, index).cells, time, options);
      });
    },

    scanning: {
      placeOf: ({ key }) => table.placeOf(key),
      list: (after) =>
        table.list(
          shape.keys.map((index) => at(shape.columns, index).name),
          after,
          time,
        ),
    },
    remove: (writes) => table.remove(writes.map(({ key }) => key)),
  };
}

/** Once the table itself is at fault, the remaining rows are not tried. */
async function sendEach(writes: readonly GuardedWrite[], connection: DynamoConnection): Promise<Verdict[]> {
  let halt = undefined as Outage | undefined;
  const verdicts = await pLimit(MAX_CONNECTIONS).map(writes, async (write): Promise<Verdict> => {
    try {
      return halt ?? (await connection.use((client, options) => sendGuarded(client, write, options)));
    } catch (error) {
      const failure = error instanceof RowError ? error : asOutage(error);
      if (!(failure instanceof RowError) && failure.code !== 'REFUSED') halt ??= failure;
      return failure;
    }
  });
  if (halt?.transient || halt?.storeDown) throw halt;
  return verdicts;
}

function itemLookup(
  { sql, timeoutMs, time }: LookupTarget,
  tableNamed: (name: string) => Promise<DynamoTable>,
): Lookup {
  const query = readDynamoLookup(sql);
  return {
    async fetch({ keys, keyTypes }) {
      const table = await tableNamed(query.table);
      const keyOf = table.keyWriter(
        query.keys.map(({ column }, index) => ({ name: column, type: at(keyTypes, index) })),
      );
      const records = await table.read(
        keys.map((key) => orRowError(() => keyOf(key))),
        timeoutMs,
      );
      return {
        columns: selectedColumns(query.columns),
        matches: records.map((record) =>
          record && meetsConstants(record, query.constants)
            ? selectedRow(query.columns, (field) => record.get(field), time)
            : [],
        ),
      };
    },
  };
}

async function ping(connection: DynamoConnection): Promise<void> {
  try {
    await connection.use((client, options) => client.send(new ListTablesCommand({ Limit: 1 }), options));
  } catch (error) {
    // The role has rights only on single tables. To deny it, DynamoDB has accepted its signature.
    if (codeOf(error) !== 'ACCESS_DENIED') throw error;
  }
}
