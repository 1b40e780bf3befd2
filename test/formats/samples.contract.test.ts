import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse, stringify } from 'lossless-json';
import { describe, expect, inject, test } from 'vitest';
import { save, wormhole } from '../support/cli.ts';
import { query, SYSTEM_COLUMNS, uniqueName } from '../support/database.ts';
import { temporaryFolder } from '../support/objects.ts';

const SAMPLES = process.env.WORMHOLE_CDC_SAMPLES;

/** A sample's messages, without its licence header or wrapper. MongoDB's alternate with their keys. */
function load(name, firstOffset) {
  const text = readFileSync(join(SAMPLES, name), 'utf8').replace(/^\/\*.*?\*\//s, '');
  if (name.endsWith('.json')) return Object.values(parse(text)).map((message) => stringify(message));
  const lines = text.split('\n').filter((line) => line.trim());
  if (!name.includes('mongodb')) return lines;
  const place = (index) => ({ topic: 'cdc', partition: 0, offset: firstOffset + index });
  return lines.flatMap((key, index) =>
    index % 2 ? [] : JSON.stringify({ ...place(index), key, payload: lines[index + 1] }),
  );
}

const series = (format, count) =>
  Array.from({ length: count }, (_, index) => `${format}/schema-change-${index + 1}.txt`);
const product = {
  columns: 'id int primary key, name text, description text, weight numeric, age int, address text',
  table: 'product',
};
const evolving = {
  columns: '_id int primary key, pt int, v1 text, v2 bigint, v3 numeric, v4 bytea, v5 float8',
  key: '_id',
};
const base64 = { files: ['debezium/mysql-base64-decimals-with-schema.json'], table: 'full_types' };

const CASES = [
  { files: ['debezium/mysql-products.txt'], table: 'products', live: 10, deleted: ['111'] },
  { files: ['debezium/postgres-products.txt'], table: 'products', live: 10, deleted: ['111'] },
  { files: ['debezium/postgres-products-no-before.txt'], table: 'products', live: 11, letter: /:16\n/ },
  { files: ['debezium/postgres-orders.txt'], table: 'orders', live: 103, deleted: ['3109', '3142'] },
  {
    files: ['debezium/mysql-all-types-with-schema.txt'],
    table: 'all_types_table',
    key: '_id',
    live: 1,
    cells: {
      _big_decimal: '2222222222222222300000001111.1234567890',
      _datetime6: '2023-03-23 14:30:05.123456',
      _time: '10:13:23',
    },
  },
  { ...base64, letter: /Field "id" \(int\) is not a whole number/ },
  {
    ...base64,
    pins: { id: 'base64-decimal(0)', big_un_c: 'base64-decimal(0)', bit1_c: 'boolean' },
    // The second message's schema does not describe its row. In one batch, the new table would get text columns.
    isOneByOne: true,
    letter: /1 dead letter.*"decimal_c".*decimal\.handling\.mode/,
    live: 1,
    cells: { decimal_c: '123.4567', big_c: '9223372036854775807', big_un_c: '18446744073709551615' },
  },
  {
    files: ['insert', 'update', 'delete'].map((name) => `debezium/mongodb-${name}.txt`),
    table: 'sync_test_table',
    key: '_id',
    live: 0,
    deleted: ['67ab25755c0d5ac87eb8c632'],
    cells: { tags: '["pending"]' },
  },
  { files: ['canal/products.txt'], table: 'products2', live: 8, deleted: ['102', '103', '111'] },
  { files: ['canal/several-tables.txt'], table: 'product', live: 8, deleted: ['102', '103', '111'] },
  { files: ['canal/several-tables.txt'], table: 'orders', key: 'order_number', live: 3, deleted: ['10002'] },
  {
    files: ['canal/all-types.txt'],
    table: 'all_types_table',
    key: '_id',
    live: 2,
    cells: { _fixed: '123456789876543212345678987654321.110', _enum: 'value1', _set: 'a,b' },
  },
  { files: series('canal', 5), ...evolving, table: 'schema_evolution_1', live: 4, deleted: ['5'] },
  { files: series('canal', 5), ...evolving, table: 'schema_evolution_2', live: 4, cells: { v1: 'second' } },
  { files: ['maxwell/products.txt'], table: 'product', live: 8, deleted: ['102', '103', '111'] },
  {
    files: ['maxwell/products-with-key-columns.txt'],
    table: 'product',
    live: 8,
    deleted: ['102', '103', '111'],
  },
  { files: series('maxwell', 4), ...product, live: 5, deleted: ['101'] },
  { files: series('dms', 4), ...product, live: 5, deleted: ['101'] },
];

describe.skipIf(!SAMPLES)("other projects' samples", () => {
  test('all have a case', () => {
    const files = readdirSync(SAMPLES, { recursive: true }).filter((name) => /\.(txt|json)$/.test(name));
    expect(new Set(CASES.flatMap((own) => own.files))).toEqual(new Set(files));
  });

  test.each(CASES)(
    '$files.0 $table',
    async ({
      files,
      table,
      key = 'id',
      columns,
      pins,
      live,
      deleted = [],
      cells = {},
      letter,
      isOneByOne,
    }) => {
      const [folder, sink, namespace] = [temporaryFolder(), uniqueName(), `kafka.local.cdc.${table}`];
      if (columns) await query(`create table ${sink} (${columns}, ${SYSTEM_COLUMNS})`);
      const manifest = save(folder, 'wormhole.json', {
        project: 'samples',
        instances: [{ system: 'postgresql', name: 'dw', url: inject('postgresUrl') }],
        sources: [{ namespace, format: files[0].split('/')[0], columns: pins }],
        flows: [
          {
            name: 'f',
            source: namespace,
            sink: { namespace: `postgresql.dw.postgres.${sink}`, keys: [key], createTable: true },
          },
        ],
      });
      const messages = files.map((name, index) => load(name, index * 100));
      const batches = isOneByOne ? messages.flat().map((message) => [message]) : messages;
      const inputs = batches.map((batch, index) => save(folder, `${index}.jsonl`, batch.join('\n')));
      const { status, stderr } = await wormhole([
        'run',
        manifest,
        '--data',
        join(folder, 'data'),
        '--input',
        ...inputs,
      ]);
      expect([status, stderr]).toEqual(letter ? [1, expect.stringMatching(letter)] : [0, expect.any(String)]);
      if (live === undefined) return;
      expect(await query(`select count(*) from ${sink} where ums_active_ = 1`)).toEqual([[String(live)]]);
      expect((await query(`select ${key} from ${sink} where ums_active_ = 0 order by 1`)).flat()).toEqual(
        deleted,
      );
      for (const [column, text] of Object.entries(cells))
        expect(await query(`select ${column} from ${sink} order by ${key} limit 1`)).toEqual([[text]]);
    },
  );
});
