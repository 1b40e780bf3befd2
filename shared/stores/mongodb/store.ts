import {
  type AnyBulkWriteOperation,
  type Collection,
  type Document,
  MongoBulkWriteError,
  type WriteError,
} from 'mongodb';
import type { Change, Shape } from '../../core/changes/change.ts';
import { isStale } from '../../core/changes/newest.ts';
import { at, chunks } from '../../core/collections.ts';
import { Misfit, orRowError, type RowError } from '../../core/errors.ts';
import type { Secrets } from '../../core/ports.ts';
import { ID_FIELD } from '../../core/row.ts';
import type { JsonObject } from '../../core/values/json.ts';
import type { Instance } from '../../spec/instance.ts';
import type { Store } from '../connector.ts';
import { documentId, documentTrees } from '../documents/layout.ts';
import { compareDocument, storedVersion } from '../documents/stored.ts';
import type { Cell, Tree } from '../documents/tree.ts';
import { KeyedSink, type KeyedTable, type Verdict } from '../keyed/sink.ts';
import type { CompareOptions, Comparison, SinkTarget } from '../sink.ts';
import { type BsonOptions, bsonOf, jsonOf } from './bson.ts';
import { MongoConnection } from './connection.ts';
import { DUPLICATE_KEY, writeFailure } from './errors.ts';
import { MongoLookup } from './lookup.ts';
import { guardedUpsert, insertion } from './operations.ts';
import { type MongoSinkSettings, sinkSettings } from './settings.ts';

const IDS_PER_QUERY = 1000;
/** The second round finds the document that won the race. The third is for a unique value that a neighbour freed. */
const LAST_ROUND = 3;

interface Write {
  readonly version: bigint;
  /** Absent in an append. */
  readonly id: string | undefined;
  readonly trees: readonly Tree[];
  readonly operation: AnyBulkWriteOperation;
}

export function openMongo(instance: Instance, database: string, secrets: Secrets): Store {
  const connection = new MongoConnection(instance, database, secrets);
  return {
    sink: (target) =>
      new KeyedSink(async (shape) => {
        if (target.mode === 'upsert') await requireExactIds(target.namespace.table, connection);
        return new MongoTable(shape, target, connection);
      }),
    lookup: (target) => new MongoLookup(target, connection),
    ping: () => connection.ping(),
    close: () => connection.close(),
  };
}

/** Asked for each batch, because the collection may have been made again. Its `_id` index has its collation. */
async function requireExactIds(name: string, connection: MongoConnection): Promise<void> {
  const [found] = await connection.use((database) =>
    database.listCollections({ name }, { nameOnly: false }).toArray(),
  );
  if ((found?.options?.collation?.locale ?? 'simple') === 'simple') return;
  throw new Misfit(
    'INEXACT_KEYS',
    `Collection "${name}" has a default collation, under which different keys can share a document. Create it again without one, and give the collation to the indexes and queries that need it.`,
  );
}

class MongoTable implements KeyedTable<Write> {
  readonly #shape: Shape;
  readonly #target: SinkTarget;
  readonly #settings: MongoSinkSettings;
  readonly #options: BsonOptions;
  readonly #connection: MongoConnection;

  constructor(shape: Shape, target: SinkTarget, connection: MongoConnection) {
    this.#shape = shape;
    this.#target = target;
    this.#settings = sinkSettings.parse(target.settings);
    this.#options = { zone: target.time.timeZone, datetimes: this.#settings.datetimes };
    this.#connection = connection;
  }

  encode(change: Change): Write {
    const [{ version }, { mode, overwritesEqual }, shape] = [change, this.#target, this.#shape];
    const trees = documentTrees(shape, change, this.#settings, mode);
    if (mode === 'append')
      return { version, id: undefined, trees, operation: insertion(trees, this.#options) };
    const id = documentId(shape, change, this.#settings);
    return {
      version,
      id,
      trees,
      operation: guardedUpsert({ id, version, overwritesEqual }, shape, trees, this.#options),
    };
  }

  async write(writes: readonly Write[], round: number): Promise<Verdict[]> {
    const errors = await this.#withCollection((collection) => sendBulk(collection, writes));
    const stored = await this.#fetch(
      errors.map(({ index }) => at(writes, index)),
      { [ID_FIELD]: 1 },
    );
    const verdicts = writes.map((): Verdict => 'written');
    for (const error of errors) {
      const { id, version } = at(writes, error.index);
      const document = stored.get(id);
      verdicts[error.index] = orRowError(() => {
        if (document && isStale(storedVersion(document), version, this.#target.overwritesEqual))
          return 'stale';
        return error.code === DUPLICATE_KEY && round < LAST_ROUND ? 'overtaken' : writeFailure(error);
      });
    }
    return verdicts;
  }

  async compare(writes: readonly Write[], options: CompareOptions): Promise<(Comparison | RowError)[]> {
    const written = (cell: Cell): unknown => jsonOf(bsonOf(cell, this.#options), this.#options.zone);
    const reading = { ...options, time: this.#target.time, written };
    const stored = await this.#fetch(writes);
    return writes.map(({ id, trees }) => orRowError(() => compareDocument(stored.get(id), trees, reading)));
  }

  async check(): Promise<undefined> {
    await this.#connection.ping();
  }

  /** By `_id`. */
  async #fetch(writes: readonly Write[], projection?: Document): Promise<Map<unknown, JsonObject>> {
    const stored = new Map<unknown, JsonObject>();
    for (const ids of chunks(
      writes.flatMap(({ id }) => id ?? []),
      IDS_PER_QUERY,
    )) {
      const filter: Document = { _id: { $in: ids } };
      const documents = await this.#withCollection((collection) =>
        collection.find(filter, { projection }).toArray(),
      );
      for (const document of documents)
        stored.set(document._id, jsonOf(document, this.#options.zone) as JsonObject);
    }
    return stored;
  }

  #withCollection<Result>(work: (collection: Collection) => Promise<Result>): Promise<Result> {
    return this.#connection.use((database) => work(database.collection(this.#target.namespace.table)));
  }
}

/** The errors of single documents. It throws unless all the others are known to be written. */
async function sendBulk(collection: Collection, writes: readonly Write[]): Promise<WriteError[]> {
  try {
    await collection.bulkWrite(
      writes.map(({ operation }) => operation),
      { ordered: false },
    );
    return [];
  } catch (error) {
    if (!(error instanceof MongoBulkWriteError) || error.result.getWriteConcernError()) throw error;
    const errors = error.result.getWriteErrors();
    const { insertedCount, matchedCount, upsertedCount } = error.result;
    if (errors.length === 0 || insertedCount + matchedCount + upsertedCount + errors.length !== writes.length)
      throw error;
    return errors;
  }
}
