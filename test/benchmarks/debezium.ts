import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { getOrCreate } from '../../shared/core/collections.ts';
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
function* historyOf(partition, { changes, hasOnlyInserts }) {
  const [random, live, count] = [seededRandom(partition + 1), new Map(), changes / PARTITIONS.length];
  for (let number = 0; number < count; number++) {
    const sequence = number * PARTITIONS.length + partition;
    const usual = random.below(KEY_COUNT / PARTITIONS.length) * PARTITIONS.length + partition;
    const key = number === count - 1 ? KEY_COUNT + partition : hasOnlyInserts ? sequence : usual;
    const [before, made] = [live.get(key), changeOf(sequence, key, random)];
    const isDelete = before && made.ums_op_ === 'd';
    // No quantity is zero, because a JDBC sink cannot filter.
    const change = isDelete ? { ...before } : Object.assign(made, { qty: String(Number(made.qty) + 1) });
    change.ums_id_ = String(FIRST_LSN + sequence * LSN_STEP);
    change.ums_ts_ = made.ums_ts_.slice(0, -3) + (100 + (sequence % 900));
    change.ums_op_ = before ? made.ums_op_ : 'i';
    change.after = isDelete ? null : rowOf(change);
    change.before = before?.after ?? null;
    change.txId = 1000 + sequence;
    live.set(key, isDelete ? undefined : change);
    yield [change];
  }
}

const histories = new Map();

/** Each encoding and each contender has the same, and making it takes longer than running them. */
function cachedHistoryOf(partition, workload) {
  const name = [partition, workload.changes, workload.hasOnlyInserts].join();
  return getOrCreate(histories, name, () => [...historyOf(partition, workload)]).values();
}

const microsOf = (datetime) => Date.parse(`${datetime.slice(0, 19)}Z`) * 1000 + Number(datetime.slice(20));

export function unscaledBytes(decimal) {
  const hex = Number(decimal.replace('.', '')).toString(16);
  const whole = hex.length % 2 ? `0${hex}` : hex;
  return Buffer.from(whole >= '8' ? `00${whole}` : whole, 'hex');
}

/** A row as JSON, and in Avro. */
export function rowOf({ id, customer_id, price, qty, ordered_on, paid_at, name, city, note }) {
  const [bytes, days, micros] = [
    unscaledBytes(price),
    Date.parse(ordered_on) / 86_400_000,
    microsOf(paid_at),
  ];
  return {
    json: `{"id":${id},"customer_id":${customer_id},"price":"${bytes.toString('base64')}","qty":${qty},"ordered_on":${days},"paid_at":${micros},"name":"${name}","city":"${city}","note":"${note}"}`,
    avro: [
      long(id),
      long(customer_id),
      long(bytes.length),
      bytes.toString('latin1'),
      long(qty),
      long(days),
      SOME,
      long(micros),
      SOME,
      text(name),
      SOME,
      text(city),
      SOME,
      text(note),
    ].join(''),
  };
}

/** Avro is put together as Latin-1 text, which is many times quicker than a library with exact longs. */
function long(whole) {
  let [left, bytes] = [BigInt(whole) << 1n, ''];
  for (; left > 127n; left >>= 7n) bytes += String.fromCharCode(Number(left & 127n) | 128);
  return bytes + String.fromCharCode(Number(left));
}

const text = (own) => long(Buffer.byteLength(own)) + Buffer.from(own).toString('latin1');
/** The branches of a union of null and one other type. */
const [NONE, SOME] = [long(0), long(1)];

/** Each time in milliseconds, microseconds and nanoseconds. `sent` is when the connector sent the change. */
function timesOf({ ums_ts_, sent }) {
  const nanos = BigInt(microsOf(ums_ts_)) * 1000n;
  return [nanos, sent ?? nanos + 484_378_377n].map((own) => [own / 1_000_000n, own / 1000n, own]);
}

export function jsonEvent(change) {
  const [{ before, after, ums_id_: lsn, txId, table = 'orders' }, [made, sent]] = [change, timesOf(change)];
  const source = `{"version":"3.7.1.Final","connector":"postgresql","name":"pg","ts_ms":${made[0]},"snapshot":null,"db":"shop","sequence":"[\\"${lsn}\\",\\"${lsn}\\"]","ts_us":${made[1]},"ts_ns":${made[2]},"schema":"public","table":"${table}","txId":${txId},"lsn":${lsn},"xmin":null,"origin":null,"origin_lsn":null}`;
  return `{"before":${before?.json ?? null},"after":${after?.json ?? null},"source":${source},"transaction":null,"op":"${change.ums_op_.replace('i', 'c')}","ts_ms":${sent[0]},"ts_us":${sent[1]},"ts_ns":${sent[2]}}`;
}

const CONNECTOR = ['3.7.1.Final', 'postgresql', 'pg'].map(text).join('');
const [DATABASE, TABLE] = [long(0) + text('false') + text('shop'), text('public') + text('orders')];

function avroEvent(change) {
  const [{ before, after, ums_id_: lsn, txId }, [made, sent]] = [change, timesOf(change)];
  const some = (...numbers) => numbers.map((number) => SOME + long(number)).join('');
  const rows = [before, after].map((row) => (row ? SOME + row.avro : NONE)).join('');
  const source =
    CONNECTOR +
    long(made[0]) +
    DATABASE +
    SOME +
    text(`["${lsn}","${lsn}"]`) +
    some(made[1], made[2]) +
    TABLE +
    some(txId, lsn) +
    NONE.repeat(3);
  return rows + source + NONE + text(change.ums_op_.replace('i', 'c')) + some(...sent);
}

const jsonOf = { key: ({ id }) => `{"id":${id}}`, value: jsonEvent };

function withSchema(part) {
  const [head] = SHAPES.schemas.records[0][part].split('"payload":');
  return (change) => `${head}"payload":${jsonOf[part](change)}}`;
}

function inAvro(part) {
  const prefix = Buffer.from(SHAPES.avro.records[0][part], 'base64').toString('latin1', 0, 5);
  return (change) => Buffer.from(prefix + (part === 'key' ? long(change.id) : avroEvent(change)), 'latin1');
}

const WRITERS = { plain: (part) => jsonOf[part], schemas: withSchema, avro: inAvro };

export const ENCODINGS = Object.keys(WRITERS);

/** Gives a change's record, and after a delete its tombstone. */
export function encoderFor(encoding) {
  const [writeKey, writeValue] = ['key', 'value'].map(WRITERS[encoding]);
  return ([change]) => {
    const key = writeKey(change);
    const record = { key, value: writeValue(change) };
    return change.ums_op_ === 'd' ? [record, { key, value: null }] : [record];
  };
}

/** The floor's batches are as large as those of compact UMS, however few of these messages an event holds. */
export const debeziumWorkload = (encoding) => ({
  generate: cachedHistoryOf,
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
