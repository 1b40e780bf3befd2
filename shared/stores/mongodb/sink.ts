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
import { orRowError, RowError } from '../../core/errors.ts';
import { ID_FIELD } from '../../core/row.ts';
import type { JsonObject } from '../../core/values/json.ts';
import { documentId, documentTrees } from '../documents/layout.ts';
import { compareDocument, storedVersion } from '../documents/stored.ts';
import type { Cell, Tree } from '../documents/tree.ts';
import { Misfit } from '../misfit.ts';
import { encodeEach, type Failures } from '../row-errors.ts';
import type {
  CheckedBatch,
  CompareOptions,
  Comparison,
  Sink,
  SinkBatch,
  SinkCheck,
  SinkTarget,
  WriteResult,
} from '../sink.ts';
import { type BsonOptions, bsonOf, jsonOf } from './bson.ts';
import type { WithDatabase } from './errors.ts';
import { DUPLICATE_KEY, writeFailure } from './errors.ts';
import { guardedUpsert, insertion } from './operations.ts';
import { type MongoSinkSettings, sinkSettings } from './settings.ts';

const IDS_PER_QUERY = 1000;
/** The second round finds the document that won the race. The third is for a unique value that a neighbour freed. */
const MAX_ROUNDS = 3;

interface Write {
  readonly change: Change;
  /** Absent in an append. */
  readonly id: string | undefined;
  readonly trees: readonly Tree[];
  readonly operation: AnyBulkWriteOperation;
}

export class MongoSink implements Sink {
  readonly #target: SinkTarget;
  readonly #settings: MongoSinkSettings;
  readonly #options: BsonOptions;
  readonly #withDatabase: WithDatabase;

  constructor(target: SinkTarget, withDatabase: WithDatabase) {
    this.#target = target;
    this.#settings = sinkSettings.parse(target.settings);
    this.#options = { zone: target.time.timeZone, datetimes: this.#settings.datetimes };
    this.#withDatabase = withDatabase;
  }

  async write(batch: SinkBatch): Promise<WriteResult> {
    await this.#requireExactIds();
    const stale = new Set<Change>();
    const { encoded, failed } = this.#encode(batch);
    let pending = encoded;
    for (let round = 1; pending.length > 0; round++) {
      const sent = pending;
      const errors = await this.#withCollection((collection) => sendBulk(collection, sent));
      const stored = await this.#fetch(
        errors.map(({ index }) => at(sent, index)),
        { [ID_FIELD]: 1 },
      );
      pending = errors.flatMap((error) => {
        const write = at(sent, error.index);
        const document = stored.get(write.id);
        const isBeaten =
          document &&
          orRowError(() =>
            isStale(storedVersion(document), write.change.version, this.#target.overwritesEqual),
          );
        if (isBeaten instanceof RowError) failed.set(write.change, isBeaten);
        else if (isBeaten) stale.add(write.change);
        else if (error.code === DUPLICATE_KEY && round < MAX_ROUNDS) return [write];
        else failed.set(write.change, writeFailure(error));
        return [];
      });
    }
    return { stale, failed };
  }

  async compare(
    shape: Shape,
    changes: readonly Change[],
    { withValues = false }: CompareOptions = {},
  ): Promise<Comparison[]> {
    await this.#requireExactIds();
    const written = (cell: Cell): unknown => jsonOf(bsonOf(cell, this.#options), this.#options.zone);
    const reading = { time: this.#target.time, withValues, written };
    const writes = new Map(this.#encode({ shape, changes }).encoded.map((write) => [write.change, write]));
    const stored = await this.#fetch([...writes.values()]);
    return changes.map((change): Comparison => {
      const write = writes.get(change);
      if (!write) return { kind: 'unwritable' };
      const document = stored.get(write.id);
      if (!document) return { kind: 'absent' };
      const comparison = orRowError(() => compareDocument(document, write.trees, reading));
      return comparison instanceof RowError ? { kind: 'unwritable' } : comparison;
    });
  }

  async check(batch: CheckedBatch): Promise<SinkCheck> {
    const { failed } = this.#encode(batch);
    await this.#withDatabase((database) => database.command({ ping: 1 }));
    await this.#requireExactIds();
    return { failed };
  }

  /** Asked for each batch, because the collection may have been made again. Its `_id` index has its collation. */
  async #requireExactIds(): Promise<void> {
    if (this.#target.mode === 'append') return;
    const name = this.#target.namespace.table;
    const [found] = await this.#withDatabase((database) =>
      database.listCollections({ name }, { nameOnly: false }).toArray(),
    );
    if ((found?.options?.collation?.locale ?? 'simple') === 'simple') return;
    throw new Misfit(
      'INEXACT_KEYS',
      `Collection "${name}" has a default collation, under which different keys can share a document. Create it again without one, and give the collation to the indexes and queries that need it.`,
    );
  }

  #encode({ shape, changes }: Pick<SinkBatch, 'shape' | 'changes'>): { encoded: Write[]; failed: Failures } {
    return encodeEach(changes, (change) => this.#writeOf(shape, change));
  }

  #writeOf(shape: Shape, change: Change): Write {
    const { mode, overwritesEqual } = this.#target;
    const trees = documentTrees(shape, change, this.#settings, mode);
    if (mode === 'append')
      return { change, id: undefined, trees, operation: insertion(trees, this.#options) };
    const id = documentId(shape, change, this.#settings);
    const guard = { id, version: change.version, overwritesEqual };
    return { change, id, trees, operation: guardedUpsert(guard, shape, trees, this.#options) };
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
    return this.#withDatabase((database) => work(database.collection(this.#target.namespace.table)));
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
