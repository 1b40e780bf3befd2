import {
  type AnyBulkWriteOperation,
  BSON,
  type Collection,
  type Document,
  MongoBulkWriteError,
  type WriteError,
} from 'mongodb';
import type { Shape } from '../../core/changes/change.ts';
import { isStale } from '../../core/changes/newest.ts';
import { at, chunks } from '../../core/collections.ts';
import { Misfit, orRowError } from '../../core/errors.ts';
import type { Secrets } from '../../core/ports.ts';
import { ID_FIELD } from '../../core/row.ts';
import type { JsonObject } from '../../core/values/json.ts';
import type { Instance } from '../../spec/instance.ts';
import type { Store } from '../connector.ts';
import { splitKey } from '../documents/keys.ts';
import { documentId, documentTrees } from '../documents/layout.ts';
import { LISTED_FIELDS, listedRow } from '../documents/listed.ts';
import { compareDocument, storedVersion } from '../documents/stored.ts';
import type { Cell, Tree } from '../documents/tree.ts';
import { KeyedSink, type KeyedTable, type Verdict } from '../keyed/sink.ts';
import { LISTED_ROWS, type SinkTarget } from '../sink.ts';
import { bsonOf, jsonOf } from './bson.ts';
import { MongoConnection } from './connection.ts';
import { DUPLICATE_KEY, writeFailure } from './errors.ts';
import { mongoLookup } from './lookup.ts';
import { guardedUpsert, insertion } from './operations.ts';
import { sinkSettings } from './settings.ts';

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
        return collectionTable(shape, target, connection);
      }),
    lookup: (target) => mongoLookup(target, connection),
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

function collectionTable(shape: Shape, target: SinkTarget, connection: MongoConnection): KeyedTable<Write> {
  const { mode, overwritesEqual, time } = target;
  const settings = sinkSettings.parse(target.settings);
  const bson = { zone: time.timeZone, datetimes: settings.datetimes };

  /** By `_id`. */
  async function readStored(
    writes: readonly Write[],
    projection?: Document,
  ): Promise<Map<unknown, JsonObject>> {
    const stored = new Map<unknown, JsonObject>();
    for (const ids of chunks(
      writes.flatMap(({ id }) => id ?? []),
      IDS_PER_QUERY,
    )) {
      const filter: Document = { _id: { $in: ids } };
      const documents = await withCollection((collection) =>
        collection.find(filter, { projection }).toArray(),
      );
      for (const document of documents) stored.set(document._id, jsonOf(document, bson.zone) as JsonObject);
    }
    return stored;
  }

  function withCollection<Result>(work: (collection: Collection) => Promise<Result>): Promise<Result> {
    return connection.use((database) => work(database.collection(target.namespace.table)));
  }

  return {
    encode(change) {
      const { version } = change;
      const trees = documentTrees(shape, change, settings, mode);
      if (mode === 'append') return { version, id: undefined, trees, operation: insertion(trees, bson) };
      const id = documentId(shape, change, settings);
      return {
        version,
        id,
        trees,
        operation: guardedUpsert({ id, version, overwritesEqual }, shape, trees, bson),
      };
    },

    async write(writes, round) {
      const errors = await withCollection((collection) => sendBulk(collection, writes));
      const stored = await readStored(
        errors.map(({ index }) => at(writes, index)),
        { [ID_FIELD]: 1 },
      );
      const verdicts = writes.map((): Verdict => 'written');
      for (const error of errors) {
        const { id, version } = at(writes, error.index);
        const document = stored.get(id);
        verdicts[error.index] = orRowError(() => {
          if (document && isStale(storedVersion(document), version, overwritesEqual)) return 'stale';
          return error.code === DUPLICATE_KEY && round < LAST_ROUND ? 'overtaken' : writeFailure(error);
        });
      }
      return verdicts;
    },

    async compare(writes, options) {
      const written = (cell: Cell): unknown => jsonOf(bsonOf(cell, bson), bson.zone);
      const reading = { ...options, time, written };
      const stored = await readStored(writes);
      return writes.map(({ id, trees }) => orRowError(() => compareDocument(stored.get(id), trees, reading)));
    },

    check: async () => void (await connection.ping()),

    scanning: {
      placeOf: ({ id }) => id ?? '',
      async list(after) {
        const projection = Object.fromEntries(LISTED_FIELDS.map((field) => [field, 1]));
        // A comparison would pass over the ids of another type, which a bound of the index does not.
        const bounds = after === undefined ? {} : { min: BSON.EJSON.parse(after, { relaxed: false }) };
        const documents = await withCollection((collection) =>
          collection.find({}, { projection, hint: { _id: 1 }, limit: LISTED_ROWS, ...bounds }).toArray(),
        );
        const last = documents[LISTED_ROWS - 1];
        return {
          rows: documents.flatMap((document) => {
            const [id, fields] = [String(document._id), jsonOf(document, bson.zone) as JsonObject];
            return listedRow(id, splitKey(id, shape.keys.length), (field) => fields[field], time);
          }),
          next: last && BSON.EJSON.stringify({ _id: last._id }, { relaxed: false }),
        };
      },
    },

    async remove(writes) {
      const filter: Document = { _id: { $in: writes.map(({ id }) => id) } };
      await withCollection((collection) => collection.deleteMany(filter));
    },
  };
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
