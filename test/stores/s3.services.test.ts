import { gunzipSync } from 'node:zlib';
import { parquetMetadata, parquetReadObjects } from 'hyparquet';
import { parse, stringify } from 'lossless-json';
import { expect, inject, onTestFinished, test, vi } from 'vitest';
import { VARIABLES } from '../../shared/core/environment.ts';
import { eventOf } from '../../shared/runners/stream/kafka-event.ts';
import { s3 } from '../../shared/stores/s3/connector.ts';
import { recordOf } from '../support/messages.ts';
import { keysUnder, newBucket } from '../support/objects.ts';
import { openStore } from './contract/fixture.ts';
import { storeContract } from './contract/suite.ts';

const bucket = await newBucket();
const keysOf = ({ name }) => keysUnder(bucket.objects, `${name}/`);
const filesOf = async (table) =>
  Promise.all((await keysOf(table)).map(async (key) => Buffer.from(await bucket.objects.get(key))));
const mapValues = (row, convert) =>
  Object.fromEntries(
    Object.entries(row).map(([name, value]) => [name, value === null ? null : convert(value, name)]),
  );

function jsonRows(file) {
  const lines = String(gunzipSync(file)).trimEnd().split('\n');
  return lines.map((line) =>
    mapValues(parse(line), (value) => (typeof value === 'string' ? value : stringify(value))),
  );
}

const PARSERS = {
  dateFromDays: (days) => new Date(days * 86_400_000).toISOString().slice(0, 10),
  timestampFromMicroseconds(micros) {
    const fraction = ((micros % 1_000_000n) + 1_000_000n) % 1_000_000n;
    const seconds = new Date(Number((micros - fraction) / 1000n)).toISOString().slice(0, 19);
    return `${seconds.replace('T', ' ')}.${String(fraction).padStart(6, '0')}`;
  },
};

function decimalText(bytes, scale) {
  const value = BigInt.asIntN(bytes.length * 8, BigInt(`0x${Buffer.from(bytes).toString('hex')}`));
  const digits = String(value < 0n ? -value : value).padStart(scale + 1, '0');
  return `${value < 0n ? '-' : ''}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}

async function parquetRows(bytes) {
  const file = new Uint8Array(bytes).buffer;
  const metadata = parquetMetadata(file);
  const elements = new Map(metadata.schema.map((element) => [element.name, element]));
  // The reader would make doubles of decimals, so it is asked for their bytes.
  const schema = metadata.schema.map((own) =>
    own.converted_type === 'DECIMAL' ? { ...own, converted_type: undefined } : own,
  );
  const rows = await parquetReadObjects({
    file,
    metadata: { ...metadata, schema },
    utf8: false,
    parsers: PARSERS,
  });
  return rows.map((row) =>
    mapValues(row, (value, name) => {
      const { type, converted_type, scale } = elements.get(name);
      if (converted_type === 'DECIMAL') return decimalText(value, scale);
      if (type === 'FLOAT') return String(Number(value.toPrecision(7)));
      return value instanceof Uint8Array ? Buffer.from(value).toString('base64') : String(value);
    }),
  );
}

const jsonLines = {
  system: 's3',
  database: bucket.name,
  port: () => Number(new URL(inject('s3Endpoint')).port),
  instance: (port) => ({ url: `http://testtest@127.0.0.1:${port}`, password: { secret: 'key' } }),
  secrets: { key: 'testtest' },
  sink: {},
  maxConnections: 4,
  refused: { fields: 'name:string', good: 'a', bad: 'a\ud800' },
  read: async (table) => (await filesOf(table)).flatMap(jsonRows),
};
const parquet = {
  ...jsonLines,
  sink: { format: 'parquet' },
  refused: { fields: 'price:decimal', good: '1.5', bad: '0.0000000001' },
  read: async (table) => (await Promise.all((await filesOf(table)).map(parquetRows))).flat(),
};
storeContract('S3 with JSON Lines', jsonLines);
storeContract('S3 with Parquet', parquet);

const open = (store, sink, fields = 'id:long, at:datetime') =>
  openStore({ ...store, sink: { ...store.sink, ...sink } }, { fields, mode: 'append' });
const AT = '2024-03-10 02:30:00.123456';

test('JSON Lines keeps every digit, and a row on one line', async () => {
  const { put, read } = await open(
    jsonLines,
    {},
    'id:long, price:decimal, name:string, at:datetime, more:jsonobject',
  );
  const values = ['9223372036854775807', '0.100000000000000000010', 'a\n"订单"', AT];
  expect(await put(['d', 1, ...values, '{"a":\n9007199254740993}'])).toEqual({ written: 1 });
  expect(await read('id', 'price', 'name', 'at', 'more', 'ums_op_', 'ums_active_')).toEqual([
    [...values, '{"a":9007199254740993}', 'd', '0'],
  ]);
});

test('Parquet holds the edges exactly, and refuses what lies beyond', async () => {
  const { put, read } = await open(parquet, {}, 'id:long, price:decimal, at:datetime');
  const rows = [
    ['-9223372036854775808', `-${'9'.repeat(29)}.999999999`, '1969-12-31 23:59:59.999999'],
    ['9007199254740993', `${'9'.repeat(29)}.999999999`, '9999-12-31 23:59:59.999999'],
  ];
  const beyond = ['3', `1${'0'.repeat(29)}`, AT];
  expect(await put(...[...rows, beyond].map((row) => ['i', 1, ...row]))).toEqual({
    written: 2,
    deadLettered: 1,
  });
  expect(await read('id', 'price', 'at')).toEqual(rows);
});

test('rows go in folders by their own time, and one without a time is a dead letter', async () => {
  const { put, table } = await open(jsonLines, { partitionBy: 'hour', partitionColumn: 'at' });
  expect(await put(['i', 1, '1', AT], ['i', 2, '2', '2023-12-31 23:59:59'], ['i', 3, '3', null])).toEqual({
    written: 2,
    deadLettered: 1,
  });
  expect((await keysOf(table)).map((key) => key.replace(/[\da-f]{32}\./, 'NAME.'))).toEqual([
    `${table.name}/dt=2023-12-31/hr=23/NAME.jsonl.gz`,
    `${table.name}/dt=2024-03-10/hr=02/NAME.jsonl.gz`,
  ]);
});

test.each([jsonLines, parquet])(
  'the same rows replace their object, and regrouped ones keep their ids (%#)',
  async (store) => {
    const { message, handler, read, runJob } = await open(store, {});
    const records = [0, 1].map((offset) => recordOf(message(['i', 1, '1', AT]), offset));
    await handler(eventOf(records));
    await handler(eventOf(records));
    expect(await read('id')).toHaveLength(2);

    await handler(eventOf(records.slice(1)));
    expect(await read('id')).toHaveLength(3);
    expect((await runJob({})).outcomes.written).toBeGreaterThan(1);
    expect(new Set((await read('ums_row_')).flat()).size).toBe(2);
  },
);

test('a missing bucket parks the rows', async () => {
  const { put, logs } = await open({ ...jsonLines, database: 'no-such-bucket' }, {});
  expect(await put(['i', 1, '1', AT])).toEqual({ parked: 1 });
  expect(JSON.stringify(logs)).toContain('MISSING_BUCKET');
});

test('a rotated secret needs no new connection', async () => {
  let secret = 'outdated';
  const instance = { name: 'store', ...jsonLines.instance(jsonLines.port()) };
  const store = await s3.connect(instance, bucket.name, { secrets: { read: async () => secret } });
  onTestFinished(() => store.close());
  await expect(store.ping()).rejects.toMatchObject({ code: 'ACCESS_DENIED' });
  secret = 'testtest';
  await store.ping();
});

test("the platform's own bucket is refused", async () => {
  vi.stubEnv(VARIABLES.bucket, bucket.name);
  onTestFinished(() => void vi.unstubAllEnvs());
  await expect(s3.connect(jsonLines.instance(jsonLines.port()), bucket.name, {})).rejects.toThrow(
    "platform's own",
  );
});

test('the role signs only for the endpoints of S3', () => {
  expect(() => s3.checkInstance({ url: 'https://s3.eu-west-1.amazonaws.com' })).not.toThrow();
  for (const url of ['https://minio.example', 'https://s3.eu-west-1.amazonaws.com.example'])
    expect(() => s3.checkInstance({ url })).toThrow('access key');
});
