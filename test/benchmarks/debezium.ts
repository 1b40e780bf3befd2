import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import avsc from 'avsc';
import { ORDERS } from '../support/messages.ts';
import { seededRandom } from '../support/random.ts';
import { changeOf, FIRST_ID, KEY_COUNT, PARTITIONS } from './workload.ts';

/** A table's history as Debezium's Postgres connector sends it. A test holds these bytes to those of the real one. */

export const SHAPES = JSON.parse(readFileSync(join(import.meta.dirname, 'fixtures/shapes.json'), 'utf8'));

const FIRST_LSN = 5_000_000_000;
const LSN_STEP = 264;

/** Each partition ends with an insert of one of these, which shows that a contender has finished. */
export const LAST_IDS = PARTITIONS.map((partition) => FIRST_ID + BigInt(KEY_COUNT + partition));

/** In order, since the peers have no defence against a late change. A key's first change is an insert. */
export function* historyOf(partition, { changes, hasOnlyInserts }) {
  const [random, live, count] = [seededRandom(partition + 1), new Map(), changes / PARTITIONS.length];
  for (let number = 0; number < count; number++) {
    const sequence = number * PARTITIONS.length + partition;
    const usual = random.below(KEY_COUNT / PARTITIONS.length) * PARTITIONS.length + partition;
    const key = number === count - 1 ? KEY_COUNT + partition : hasOnlyInserts ? sequence : usual;
    const [before, made] = [live.get(key), changeOf(sequence, key, random)];
    const isDelete = before && made.ums_op_ === 'd';
    const change = {
      // No quantity is zero, because a JDBC sink cannot filter.
      ...(isDelete ? before : { ...made, qty: String(Number(made.qty) + 1) }),
      ums_id_: String(FIRST_LSN + sequence * LSN_STEP),
      ums_ts_: made.ums_ts_.replace(/000$/, String(100 + (sequence % 900))),
      ums_op_: before ? made.ums_op_ : 'i',
    };
    live.set(key, isDelete ? undefined : change);
    yield [{ ...change, before, sequence }];
  }
}

const microsOf = (datetime) =>
  BigInt(Date.parse(`${datetime.slice(0, 19)}Z`)) * 1000n + BigInt(datetime.slice(20));

function unscaledBytes(decimal) {
  const hex = Number(decimal.replace('.', '')).toString(16);
  const whole = hex.length % 2 ? `0${hex}` : hex;
  return Buffer.from(whole >= '8' ? `00${whole}` : whole, 'hex');
}

const rowOf = ({ id, customer_id, price, qty, ordered_on, paid_at, name, city, note }) => ({
  id: BigInt(id),
  customer_id: BigInt(customer_id),
  price: unscaledBytes(price),
  qty: Number(qty),
  ordered_on: Date.parse(ordered_on) / 86_400_000,
  paid_at: microsOf(paid_at),
  ...{ name, city, note },
});

/** `sent` is when the connector sent it, in nanoseconds. */
function eventOf({ before, sequence, ...change }, { txId = 1000 + sequence, sent } = {}) {
  const [lsn, micros] = [BigInt(change.ums_id_), microsOf(change.ums_ts_)];
  const nanos = sent ?? micros * 1000n + 484_378_377n;
  return {
    before: before ? rowOf(before) : null,
    after: change.ums_op_ === 'd' ? null : rowOf(change),
    source: {
      ...{
        version: '3.7.1.Final',
        connector: 'postgresql',
        name: 'pg',
        ts_ms: micros / 1000n,
        snapshot: null,
      },
      ...{ db: 'shop', sequence: `["${lsn}","${lsn}"]`, ts_us: micros, ts_ns: micros * 1000n },
      ...{
        schema: 'public',
        table: 'orders',
        txId: BigInt(txId),
        lsn,
        xmin: null,
        origin: null,
        origin_lsn: null,
      },
    },
    transaction: null,
    op: change.ums_op_.replace('i', 'c'),
    ...{ ts_ms: nanos / 1_000_000n, ts_us: nanos / 1000n, ts_ns: nanos },
  };
}

function jsonOf(value) {
  if (Buffer.isBuffer(value)) return `"${value.toString('base64')}"`;
  if (typeof value === 'string') return JSON.stringify(value);
  if (value === null || typeof value !== 'object') return String(value);
  return `{${Object.entries(value).map(([name, inner]) => `"${name}":${jsonOf(inner)}`)}}`;
}

function withSchema(part) {
  const [head] = SHAPES.schemas.records[0][part].split('"payload":');
  return (value) => `${head}"payload":${jsonOf(value)}}`;
}

function inAvro(part) {
  const prefix = Buffer.from(SHAPES.avro.records[0][part], 'base64').subarray(0, 5);
  const long = avsc.types.LongType.__with({
    toBuffer: (whole) => Buffer.from(BigInt64Array.of(whole).buffer),
    fromBuffer: (bytes) => bytes.readBigInt64LE(),
    ...{ fromJSON: BigInt, toJSON: Number, isValid: (whole) => typeof whole === 'bigint', compare: () => 0 },
  });
  const { schema } = SHAPES.avro.answers[`/schemas/ids/${prefix.readInt32BE(1)}`];
  const typeHook = (own) => ((own.type ?? own) === 'long' ? long : undefined);
  const type = avsc.Type.forSchema(JSON.parse(schema), { typeHook, wrapUnions: true });
  return (value) => Buffer.concat([prefix, type.toBuffer(wrapped(value, type))]);
}

/** Every union here is null and one other type. The converter sends "false" for the null of `snapshot`. */
function wrapped(value, type) {
  if (type.typeName === 'record')
    return Object.fromEntries(
      type.fields.map(({ name, type: own }) => [
        name,
        wrapped(value[name] ?? (name === 'snapshot' ? 'false' : null), own),
      ]),
    );
  const branch = value !== null && type.types?.find(({ typeName }) => typeName !== 'null');
  return branch ? { [branch.branchName]: wrapped(value, branch) } : value;
}

const WRITERS = { plain: () => jsonOf, schemas: withSchema, avro: inAvro };

export const ENCODINGS = Object.keys(WRITERS);

/** Gives a change's record, and after a delete its tombstone. */
export function encoderFor(encoding) {
  const [writeKey, writeValue] = ['key', 'value'].map(WRITERS[encoding]);
  return ([change], details) => {
    const key = writeKey({ id: BigInt(change.id) });
    const record = { key, value: writeValue(eventOf(change, details)) };
    return change.ums_op_ === 'd' ? [record, { key, value: null }] : [record];
  };
}

/** The floor's batches are as large as those of compact UMS, however few of these messages an event holds. */
export const debeziumWorkload = (encoding) => ({
  generate: historyOf,
  encode: encoderFor(encoding),
  floorChanges: 20_000,
});

const SETTINGS = {
  plain: {
    columns: { price: 'base64-decimal(2)', ordered_on: 'epoch-days', paid_at: 'local-timestamp-micros' },
  },
  avro: { registry: 'schemas' },
};

export const debeziumSource = (encoding) => ({
  namespace: ORDERS,
  topic: 'shop',
  format: 'debezium',
  ...SETTINGS[encoding],
});
