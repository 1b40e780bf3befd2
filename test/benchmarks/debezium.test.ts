import { expect, test } from 'vitest';
import { decoderOf, readerWith } from '../support/decode.ts';
import { ENCODINGS, encoderFor, rowOf, SHAPES } from './debezium.ts';

const ROW = {
  id: '9007199254740993',
  customer_id: '9007199254740994',
  qty: '3',
  ordered_on: '2024-03-01',
  paid_at: '2024-03-01 10:20:30.123456',
  name: 'customer 2',
  city: '北京',
};
const before = rowOf({ ...ROW, price: '1234.56', note: 'order note 1' });
const after = rowOf({ ...ROW, price: '1.28', note: 'order note 2' });

test.each(ENCODINGS)(
  "the benchmark's update in %s has the very bytes that Debezium sent",
  async (encoding) => {
    const { records, answers } = SHAPES[encoding];
    const sent = Object.fromEntries(
      Object.entries(records[1]).map(([part, text]) => [
        part,
        Buffer.from(text, encoding === 'avro' ? 'base64' : 'utf8'),
      ]),
    );
    // Its times and its position are its own.
    const event =
      encoding === 'avro'
        ? (await readerWith({ text: answers['/schemas/ids/2'].schema }))(sent.value)
        : decoderOf({ format: 'json' })({ value: sent.value })[0][0];
    const text = event.payload ?? `${event.source} "ts_ns":${event.ts_ns}`;
    const numbers = (name) =>
      [...text.matchAll(new RegExp(`"${name}":(\\d+)`, 'g'))].map(([, digits]) => BigInt(digits));
    const [micros] = numbers('ts_us');
    const ums_ts_ = new Date(Number(micros / 1000n))
      .toISOString()
      .replace('T', ' ')
      .replace('Z', String(micros).slice(-3));
    const change = { ...ROW, before, after, ums_op_: 'u', ums_id_: String(numbers('lsn')[0]), ums_ts_ };
    const [made] = encoderFor(encoding)([
      { ...change, txId: numbers('txId')[0], sent: numbers('ts_ns').at(-1) },
    ]);
    expect({ key: Buffer.from(made.key), value: Buffer.from(made.value) }).toEqual(sent);
  },
);
