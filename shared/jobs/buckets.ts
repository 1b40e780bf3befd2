import { crc32 } from 'node:zlib';
import pLimit from 'p-limit';
import { groupBy } from '../collections.ts';
import { asOutage } from '../errors.ts';
import { type Schema, schemaOf } from '../formats/decoded.ts';
import { JsonMessage } from '../formats/json.ts';
import { encodeUms } from '../formats/ums/encode.ts';
import { decodeUms } from '../formats/ums/message.ts';
import { formatNamespace } from '../model/namespace.ts';
import { OPERATION_FIELD, type Row } from '../model/row.ts';
import type { CompiledFlow } from '../pipeline/compiled-flow.ts';
import type { Counts } from '../pipeline/counts.ts';
import { type Delivery, FlowBatch, withEpoch } from '../pipeline/flow-batch.ts';
import type { ObjectStore } from '../storage/object-store.ts';
import { parseStored, storedJson } from '../storage/stored-format.ts';
import { restoreRecord, type StoredRecord, storeRecord } from '../storage/stored-record.ts';
import { type Column, columnIndex } from '../values/types.ts';
import type { RunStore } from './run-store.ts';
import type { SourceKeys } from './source-keys.ts';

/** Sorting rows into buckets by the hash of their key, through S3, so that one worker sees all of a key's rows. */

/** Some rows of one message, as a message of their own at the same position. */
interface Piece {
  readonly record: StoredRecord;
  readonly firstPositions: readonly number[];
  readonly keys: readonly string[];
  /** What UMS cannot say of another format's columns. */
  readonly schema?: { readonly columns: readonly Column[]; readonly isSparse?: boolean };
}

export interface KeyedDelivery extends Delivery {
  readonly only: readonly number[];
  readonly keys: readonly string[];
}

interface Sorting {
  readonly flow: CompiledFlow;
  readonly keys: SourceKeys;
  readonly store: RunStore;
  readonly buckets: number;
}

const FORMAT = 1;
const PARALLEL_WRITES = 16;

/** Gives the batch and the counts of the rows that end here. The others are counted when their bucket is merged. */
export async function sortIntoBuckets(
  deliveries: readonly Delivery[],
  name: string,
  sorting: Sorting,
): Promise<{ batch: FlowBatch; counts: Counts }> {
  const batch = new FlowBatch(deliveries);
  const pieces: [bucket: number, piece: Piece][] = [];
  for (const [schema, rows] of batch.openRows()) {
    try {
      const keys = await sorting.keys.of(schema, rows, batch);
      const keyed = [
        ...keyedRows(schema, rows, keys, batch),
        ...(await leftKeys(schema, rows, keys, batch, sorting)),
      ];
      for (const piece of piecesOf(schema, keyed, batch, sorting)) pieces.push(piece);
    } catch (error) {
      const outage = asOutage(error);
      for (const { origin } of rows) batch.fail(origin, outage);
    }
  }
  await pLimit(PARALLEL_WRITES).map(
    groupBy(pieces, ([bucket]) => bucket),
    ([bucket, own]) => {
      const body = storedJson(FORMAT, { pieces: own.map(([, piece]) => piece) });
      return sorting.store.objects.put(`${sorting.store.bucketPrefix(bucket)}${name}.json`, body);
    },
  );
  const counts = batch.counts();
  return { batch, counts: { ...counts, read: counts.read - counts.written, written: 0 } };
}

interface KeyedRow extends Row {
  readonly key: string;
}

function keyedRows(
  schema: Schema,
  rows: readonly Row[],
  keys: ReadonlyMap<number, string>,
  batch: FlowBatch,
): KeyedRow[] {
  const operation = columnIndex(schema, OPERATION_FIELD);
  const keyOf = ({ origin }: Row): string => keys.get(origin as number) ?? '';
  return rows.flatMap((row, index) => {
    if (batch.hasFailed(row.origin)) return [];
    const next = rows[index + 1];
    const isBeforeImage = row.values[operation] === 'b';
    // A before-image matters only when its update has another key. Then it is that key's delete.
    const hasMoved =
      isBeforeImage &&
      next?.origin === (row.origin as number) + 1 &&
      next.values[operation] === 'u' &&
      keyOf(next) !== keyOf(row);
    batch.decide(row.origin, isBeforeImage && !hasMoved ? 'skipped' : 'written');
    if (!isBeforeImage) return [{ ...row, key: keyOf(row) }];
    return hasMoved ? [{ ...row, key: keyOf(row), values: row.values.with(operation, 'd') }] : [];
  });
}

/** A delete for each key that an update has moved its row away from. */
async function leftKeys(
  schema: Schema,
  rows: readonly Row[],
  keys: ReadonlyMap<number, string>,
  batch: FlowBatch,
  sorting: Sorting,
): Promise<KeyedRow[]> {
  const keyColumns = await sorting.keys.columnsOf(schema);
  const earlier = rows.flatMap((row) =>
    batch.hasFailed(row.origin) ? [] : (batch.earlierRow(row, schema, keyColumns) ?? []),
  );
  const oldKeys = earlier.length > 0 ? await sorting.keys.of(schema, earlier, batch) : keys;
  return earlier.flatMap((row) => {
    const key = oldKeys.get(row.origin as number);
    return key === undefined || key === keys.get(row.origin as number) ? [] : [{ ...row, key }];
  });
}

function piecesOf(
  schema: Schema,
  rows: readonly KeyedRow[],
  batch: FlowBatch,
  { flow, buckets }: Sorting,
): [number, Piece][] {
  const own = flow.format === 'ums' ? undefined : { columns: schema, isSparse: schema.isSparse };
  return [...groupBy(rows, ({ origin }) => batch.deliveryOf(origin as number))].flatMap(
    ([delivery, ofMessage]) =>
      [...groupBy(ofMessage, ({ key }) => hashOf(key) % buckets)].map(([bucket, some]): [number, Piece] => {
        const message = encodeUms(
          formatNamespace(flow.source),
          schema,
          some.map(({ values }) => values),
        );
        const record = storeRecord({ ...withEpoch(delivery), value: Buffer.from(JSON.stringify(message)) });
        const firstPositions = some.map(({ origin }) => batch.positionOf(origin as number).row);
        return [bucket, { record, firstPositions, keys: some.map(({ key }) => key), schema: own }];
      }),
  );
}

function hashOf(key: string): number {
  // CRC alone is linear, and would put regular keys in few buckets.
  return Math.imul(crc32(key), 0x9e3779b1) >>> 4;
}

/** The rows of one slice of a bucket, a stored batch at a time. */
export async function* readSlice(
  objects: ObjectStore,
  prefix: string,
  flow: CompiledFlow,
  { buckets, slice, slices }: { buckets: number; slice: number; slices: number },
): AsyncIterable<KeyedDelivery[]> {
  for await (const { key } of objects.list(prefix)) {
    const { pieces } = parseStored<{ pieces: Piece[] }>(await objects.get(key), FORMAT, key);
    yield pieces.flatMap(({ record: stored, firstPositions, keys, schema }) => {
      const only = keys.flatMap((own, position) =>
        Math.floor(hashOf(own) / buckets) % slices === slice ? [position] : [],
      );
      if (only.length === 0) return [];
      const record = restoreRecord(stored);
      const decoded = decodeUms(new JsonMessage(record.value as Buffer), flow.time);
      const content = schema ? { ...decoded, columns: schemaOf(schema.columns, schema.isSparse) } : decoded;
      return [{ record, content, only, firstPositions, keys }];
    });
  }
}
