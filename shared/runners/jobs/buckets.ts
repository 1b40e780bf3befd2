import { crc32 } from 'node:zlib';
import pLimit from 'p-limit';
import type { Schema } from '../../core/changes/change.ts';
import { withLeftKeys } from '../../core/changes/moved-keys.ts';
import { orderText, parseOrder } from '../../core/changes/order.ts';
import { at, groupBy } from '../../core/collections.ts';
import { asOutage } from '../../core/errors.ts';
import { formatNamespace, lastName } from '../../core/namespace.ts';
import { OPERATION_FIELD, type Row } from '../../core/row.ts';
import { type Column, columnIndex } from '../../core/values/types.ts';
import type { CompiledFlow } from '../../engine/compiled-flow.ts';
import type { Counts } from '../../engine/counts.ts';
import { asStored, type Delivery, FlowBatch } from '../../engine/flow-batch.ts';
import { type DecodedMessage, schemaOf } from '../../formats/decoded.ts';
import { parseJsonMessage } from '../../formats/json-message.ts';
import { encodeUms } from '../../formats/ums/encode.ts';
import { decodeUms } from '../../formats/ums/message.ts';
import type { MirrorPart } from '../../spec/mirror.ts';
import type { ObjectStore } from '../../storage/object-store.ts';
import { parseStored, storedJson } from '../../storage/stored-format.ts';
import { restoreRecord, type StoredRecord, storeRecord } from '../../storage/stored-record.ts';
import type { Plan, Slice } from './run.ts';
import type { RunStore } from './run-store.ts';
import type { SourceKeys } from './source-keys.ts';

/** Sorting rows into buckets by the hash of their key, through S3, so that one worker sees all of a key's rows. */

/** Some rows of one message, as a message of their own at the same position. */
interface Piece {
  readonly record: StoredRecord;
  readonly firstPositions: readonly number[];
  readonly keys: readonly string[];
  /** What the message cannot say of its columns. The first release left it out for a UMS source. */
  readonly schema?: {
    readonly columns: readonly Column[];
    readonly absent?: Schema['absent'];
    /** The first release's word for `absent: 'null'`. */
    readonly isSparse?: boolean;
  };
  /** As JSON with its positions in quotes. */
  readonly order?: string;
  readonly keyNames?: readonly string[];
  readonly part?: MirrorPart;
}

export interface KeyedDelivery extends Delivery {
  /** The Job's Flow, or for a mirror that of the rows' table. */
  readonly flow: CompiledFlow;
  readonly only: readonly number[];
  readonly keys: readonly string[];
}

type Spreading = Pick<Plan, 'buckets' | 'smallTables'>;

const FORMAT = 1;
const PARALLEL_WRITES = 16;

/** Sorts one batch of a Job. */
export class BucketSorter {
  readonly #buckets: number;
  readonly #hasherOf: ReturnType<typeof hashersFor>;
  readonly #pieces: [bucket: number, piece: Piece][] = [];

  constructor(plan: Spreading) {
    this.#buckets = plan.buckets;
    this.#hasherOf = hashersFor(plan);
  }

  /** Gives the batch and the counts of the rows that end here. The others are counted when their bucket is merged. */
  async add(
    flow: CompiledFlow,
    deliveries: readonly Delivery[],
    keys: SourceKeys,
  ): Promise<{ batch: FlowBatch; counts: Counts }> {
    const batch = new FlowBatch(deliveries);
    const hashOf = this.#hasherOf(flow.definition.part);
    const bucketOf = (key: string): number => hashOf(key) % this.#buckets;
    if (flow.parksAll) batch.parkOpenRows(flow.parksAll);
    for (const [schema, rows] of batch.openRows()) {
      try {
        const keyed = await keyedRows(schema, rows, batch, keys);
        for (const piece of piecesOf(schema, keyed, batch, flow, bucketOf)) this.#pieces.push(piece);
      } catch (error) {
        const outage = asOutage(error);
        for (const { origin } of rows) batch.fail(origin, outage);
      }
    }
    const counts = batch.counts();
    return { batch, counts: { ...counts, read: counts.read - counts.written, written: 0 } };
  }

  async store(store: RunStore, name: string): Promise<void> {
    await pLimit(PARALLEL_WRITES).map(
      groupBy(this.#pieces, ([bucket]) => bucket),
      ([bucket, own]) => {
        const body = storedJson(FORMAT, { pieces: own.map(([, piece]) => piece) });
        return store.objects.put(`${store.bucketPrefix(bucket)}${name}.json`, body);
      },
    );
  }
}

interface KeyedRow extends Row {
  readonly key: string;
  readonly leavesKey?: boolean;
}

/** The rows in their order, and in place of before-images a delete for each key that an update has left. */
async function keyedRows(
  schema: Schema,
  rows: readonly Row[],
  batch: FlowBatch,
  sourceKeys: SourceKeys,
): Promise<KeyedRow[]> {
  const keys = await sourceKeys.of(schema, rows, batch);
  const keyOf = ({ origin }: Row): string => keys.get(origin as number) ?? '';
  const updates = batch.updatesAmong(rows, schema, await sourceKeys.columnsOf(schema));
  // If an earlier row has no key, no row was ever stored under it.
  const earlierKeys = await sourceKeys.of(
    schema,
    updates.map(({ earlier }) => earlier),
    batch,
    () => {},
  );
  const deletes = withLeftKeys(
    updates.flatMap(({ row, earlier }) => {
      const key = earlierKeys.get(earlier.origin as number);
      return key === undefined
        ? []
        : { ...earlier, key, leavesKey: earlier.origin === row.origin || undefined };
    }),
    updates.map(({ row, earlier }) => ({ origin: earlier.origin, key: keyOf(row) })),
  );
  const [open, operation] = [batch.withoutFailed(rows), columnIndex(schema, OPERATION_FIELD)];
  const others = open.flatMap((row) => (row.values[operation] === 'b' ? [] : { ...row, key: keyOf(row) }));
  const keyed = [...others, ...deletes].sort(
    (left, right) => (left.origin as number) - (right.origin as number),
  );
  for (const { origin } of open) batch.decide(origin, 'skipped');
  for (const { origin } of keyed) batch.decide(origin, 'written');
  return keyed;
}

function piecesOf(
  schema: Schema,
  rows: readonly KeyedRow[],
  batch: FlowBatch,
  flow: CompiledFlow,
  bucketOf: (key: string) => number,
): [number, Piece][] {
  const own = { columns: schema, absent: schema.absent };
  return [...groupBy(rows, ({ origin }) => batch.deliveryOf(origin as number))].flatMap(
    ([delivery, ofMessage]) =>
      [...groupBy(ofMessage, ({ key, leavesKey }) => `${bucketOf(key)} ${leavesKey}`).values()].map(
        (some): [number, Piece] => {
          const [{ key: firstKey, leavesKey }, { order, keyNames }] = [
            at(some, 0),
            delivery.content as DecodedMessage,
          ];
          const message = encodeUms(
            formatNamespace(flow.source),
            schema,
            some.map(({ values }) => values),
          );
          const record = storeRecord({ ...asStored(delivery), value: Buffer.from(JSON.stringify(message)) });
          const firstPositions = some.map(({ origin }) => batch.positionOf(origin as number).row);
          const ofChange = order && {
            order: orderText(leavesKey ? { ...order, leavesKey } : order),
            keyNames: keyNames?.(),
          };
          return [
            bucketOf(firstKey),
            {
              record,
              firstPositions,
              keys: some.map(({ key }) => key),
              schema: own,
              ...ofChange,
              part: flow.definition.part,
            },
          ];
        },
      ),
  );
}

/** A small table's keys stay together, or each slice would have a few rows of every table, and a query for each. */
function hashersFor({ smallTables }: Spreading): (part: MirrorPart | undefined) => (key: string) => number {
  const small = new Set(smallTables);
  return (part) => {
    if (!part || !small.has(lastName(part.table))) return hashOfText;
    const hash = hashOfText(part.table);
    return () => hash;
  };
}

function hashOfText(key: string): number {
  // CRC alone is linear, and would put regular keys in few buckets.
  return Math.imul(crc32(key), 0x9e3779b1) >>> 4;
}

/** The rows of one slice of a bucket, a stored batch at a time. */
export async function* readSlice(
  objects: ObjectStore,
  prefix: string,
  whole: CompiledFlow,
  plan: Spreading,
  { slice, slices }: Slice,
): AsyncIterable<KeyedDelivery[]> {
  const [{ buckets }, hasherOf] = [plan, hashersFor(plan)];
  for await (const { key } of objects.list(prefix)) {
    const { pieces } = parseStored<{ pieces: Piece[] }>(await objects.get(key), FORMAT, key);
    yield pieces.flatMap(({ record: stored, firstPositions, keys, schema, order, keyNames, part }) => {
      const hashOf = hasherOf(part);
      const only = keys.flatMap((own, position) =>
        Math.floor(hashOf(own) / buckets) % slices === slice ? [position] : [],
      );
      if (only.length === 0) return [];
      const [record, flow] = [restoreRecord(stored), whole.part(part)];
      const decoded = decodeUms(parseJsonMessage(record.value as Buffer), flow.time);
      const columns = schema
        ? schemaOf(schema.columns, schema.isSparse ? 'null' : schema.absent)
        : decoded.columns;
      const content = {
        ...decoded,
        columns,
        order: order ? parseOrder(order) : undefined,
        keyNames: () => keyNames,
      };
      return [{ flow, record, content, only, firstPositions, keys }];
    });
  }
}
