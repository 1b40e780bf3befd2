import { ListTablesCommand } from '@aws-sdk/client-dynamodb';
import { LRUCache } from 'lru-cache';
import { codeOf } from '../../core/errors.ts';
import type { Instance } from '../../spec/instance.ts';
import type { Store } from '../connector.ts';
import type { Lookup, LookupTarget } from '../lookup.ts';
import { Misfit } from '../misfit.ts';
import type { Sink, SinkTarget } from '../sink.ts';
import { tableName, tableProblem } from './address.ts';
import { DynamoConnection } from './connection.ts';
import { DynamoLookup } from './lookup.ts';
import { DynamoSink } from './sink.ts';
import { DynamoTable } from './table.ts';

export class DynamoStore implements Store {
  readonly #connection: DynamoConnection;
  readonly #database: string;
  // A table's key changes only if the table is made anew.
  readonly #tables = new LRUCache<string, DynamoTable>({ max: 500, ttl: 30_000 });

  constructor(instance: Instance, database: string) {
    this.#connection = new DynamoConnection(instance);
    this.#database = database;
  }

  sink(target: SinkTarget): Sink {
    return new DynamoSink(target, () => this.#table(target.namespace.table), this.#connection);
  }

  lookup(target: LookupTarget): Lookup {
    return new DynamoLookup(target, (table) => this.#table(table));
  }

  async ping(): Promise<void> {
    try {
      await this.#connection.use((client, options) =>
        client.send(new ListTablesCommand({ Limit: 1 }), options),
      );
    } catch (error) {
      // The role has rights only on single tables. To deny it, DynamoDB has accepted its signature.
      if (codeOf(error) !== 'ACCESS_DENIED') throw error;
    }
  }

  async close(): Promise<void> {
    this.#connection.close();
  }

  async #table(table: string): Promise<DynamoTable> {
    const problem = tableProblem(this.#database, table);
    if (problem) throw new Misfit('BAD_TABLE', problem);
    const known = this.#tables.get(table);
    if (known) return known;
    const described = await DynamoTable.describe(tableName(this.#database, table), this.#connection);
    this.#tables.set(table, described);
    return described;
  }
}
