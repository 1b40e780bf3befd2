import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import {
  ALL_TYPES,
  createAllTypes,
  insertAllTypes,
  PINS,
  PREREQUISITES,
  SYSTEM_COLUMNS,
  TEXT_OF,
} from '../cdc/all-types.ts';
import { startMysql } from '../services/mysql.ts';
import { query, uniqueName } from '../support/database.ts';
import { ORDERS } from '../support/messages.ts';
import { openPlatform } from '../support/platform.ts';
import { allTypesSent, replayRegistry } from '../support/registry.ts';
import { CASES, expectRightTable, needsServer } from './faults.ts';

/** What real Debezium sent for every column type, against the same rows put in by plain SQL. */

let mysql = null;

const DATABASES = {
  postgres: {
    query: (sql) => query(sql),
    namespace: 'postgresql.dw.postgres',
  },
  mysql: {
    query: (sql) => mysql.query(sql),
    namespace: 'mysql.shop.shop',
  },
};

beforeAll(async () => {
  mysql = await startMysql('mysql', []);
  await mysql.query("set time_zone = '+00:00'");
  for (const [name, { query: run }] of Object.entries(DATABASES)) {
    for (const sql of [...PREREQUISITES[name], createAllTypes(name, 'all_types')]) await run(sql);
    for (const firstId of [1, 5]) await run(insertAllTypes(name, firstId));
  }
}, 120_000);
afterAll(() => mysql?.stop());

/** By column, so that a difference names its type. */
async function contents(database, table, where = '') {
  const { query: run } = DATABASES[database];
  const names = ['id', ...Object.keys(ALL_TYPES[database])];
  const rows = await run(
    `select ${names.map(TEXT_OF[database])} from ${table} ${where} order by ${table}.id`,
  );
  return Object.fromEntries(
    names.map((name, index) => [name, JSON.stringify(rows.map((row) => row[index]))]),
  );
}

async function mirror(database, way, { source, sink, sql, isCreated } = {}) {
  const { query: run, namespace } = DATABASES[database];
  const [table, { records, answers }] = [uniqueName(), allTypesSent(database, way)];
  if (!isCreated) await run(createAllTypes(database, table, SYSTEM_COLUMNS[database]));
  const registry = await replayRegistry(answers);
  const format = way.startsWith('flat') ? 'connect' : 'debezium';
  const platform = await openPlatform({
    instances: [
      registry.instance,
      { system: 'mysql', name: 'shop', url: `mysql://root@127.0.0.1:${mysql.port}` },
    ],
    sources: [
      {
        namespace: ORDERS,
        format,
        ...(format === 'debezium' && { table: 'all_types' }),
        ...(way.endsWith('avro') && { registry: 'schemas' }),
        ...source,
      },
    ],
    sink: { namespace: `${namespace}.${table}`, ...sink },
    sql,
  });
  const { report } = await platform.send(...records);
  const cautions = report.flows.flatMap((flow) => flow.cautions ?? []).sort();
  const differences = async () => {
    const [wanted, found] = [
      await contents(database, 'all_types'),
      await contents(database, table, 'where ums_active_ = 1'),
    ];
    return Object.keys(wanted)
      .filter((name) => wanted[name] !== found[name])
      .map((name) => `${name} is ${found[name]}, not ${wanted[name]}`);
  };
  return { ...platform, table, registry, cautions, differences };
}

const UNSIGNED = { columns: { a_big_unsigned: 'unsigned-long' } };

describe.each(Object.keys(DATABASES))('every type of %s', (database) => {
  test.each(['schemas', 'avro', 'precise', 'flat', 'flat-avro', 'plain', 'text'])(
    'lands equal in a column of the same type, sent as %s, and Jobs agree',
    async (way) => {
      // A flattened row does not say that it is from MySQL.
      const source = database === 'mysql' && way.startsWith('flat') ? UNSIGNED : {};
      const { differences, deadLetters, runJob, table } = await mirror(database, way, { source });
      expect(await deadLetters()).toEqual([]);
      expect(await differences()).toEqual([]);
      expect((await runJob({ verify: true })).verification.examples).toEqual([]);
      for (const snapshot of [false, true]) {
        await DATABASES[database].query(`truncate ${table}`);
        await runJob({ snapshot });
        expect(await differences()).toEqual([]);
      }
    },
  );

  test.each(['schemas', 'avro', 'precise', 'flat', 'plain', 'text'])(
    'is read from the origin just as Debezium sent it as %s',
    async (way) => {
      const source = {
        origin: `${DATABASES[database].namespace}.all_types`,
        ...(database === 'mysql' && way !== 'precise' && UNSIGNED),
      };
      const job = { read: 'origin', settleSeconds: 0 };
      // A table that the Flow creates has the stream's types, so it shows any other spelling too.
      const created = await mirror(database, way, {
        source,
        isCreated: true,
        sink: { createTable: true, evolve: true },
      });
      const audit = await created.runJob({ ...job, verify: true });
      const landed = await DATABASES[database].query(`select id from ${created.table} where ums_active_ = 1`);
      expect(audit.verification.examples.filter(({ finding }) => finding !== 'unwritable')).toEqual([]);
      expect([audit.error, audit.verification.keys.matching]).toEqual([undefined, landed.length]);

      const { differences, runJob, table } = await mirror(database, way, { source });
      await DATABASES[database].query(`truncate ${table}`);
      expect([(await runJob(job)).error, await differences()]).toEqual([undefined, []]);
    },
  );

  test('is the same behind a SQL step that passes it on', async () => {
    const { differences } = await mirror(database, 'plain', { sql: 'select * from orders where id > 0' });
    expect(await differences()).toEqual([]);
  });

  test('without schemas draws a caution for each guess, in a Job too, and none once they are pinned', async () => {
    const guessed = await mirror(database, 'plain');
    expect(guessed.cautions.map((caution) => caution.split(':')[1]).sort()).toEqual(
      Object.keys(PINS[database]).sort(),
    );
    expect((await guessed.runJob({})).cautions).toHaveLength(guessed.cautions.length);
    const pinned = await mirror(database, 'plain', { source: { columns: PINS[database] } });
    expect([pinned.cautions, await pinned.differences()]).toEqual([[], []]);
  });
});

test('a flattened unsigned bigint that has wrapped is a dead letter, which names its pin', async () => {
  const { deadLetters } = await mirror('mysql', 'flat');
  expect((await deadLetters())[0].reason).toContain('unsigned-long');
});

describe.each(['schemas', 'avro'])('a table that is created from %s', (way) => {
  const typesIn = async (table) =>
    Object.fromEntries(
      await query(
        `select attname, format_type(atttypid, atttypmod) from pg_attribute where attnum > 0 and attrelid = '${table}'::regclass`,
      ),
    );

  test('has native types if the sink asks for them', async () => {
    const { table, differences, runJob } = await mirror('postgres', way, {
      isCreated: true,
      sink: { createTable: true, nativeTypes: true },
    });
    expect(await typesIn(table)).toMatchObject({
      a_uuid: 'uuid',
      a_jsonb: 'jsonb',
      a_timestamptz: 'timestamp with time zone',
      a_interval: 'interval',
      a_time: 'time without time zone',
      a_point: 'point',
      a_texts: 'text[]',
      a_numerics: 'numeric[]',
      a_uuids: 'uuid[]',
    });
    // The schema does not tell these from their neighbours, which spell a value otherwise.
    expect((await differences()).map((text) => text.split(' ')[0])).toEqual([
      'a_money',
      'a_char',
      'a_json',
      'a_bit',
      'a_varbit',
      'a_hstore',
      'a_inet',
    ]);
    expect((await runJob({ verify: true })).verification.examples).toEqual([]);
  });

  test('otherwise has the plain ones', async () => {
    const { table, deadLetters } = await mirror('postgres', way, {
      isCreated: true,
      sink: { createTable: true },
    });
    expect(await typesIn(table)).toMatchObject({
      a_uuid: 'text',
      a_jsonb: 'text',
      a_interval: 'bigint',
      a_texts: 'jsonb',
      a_timestamptz: 'timestamp(6) without time zone',
    });
    expect(await deadLetters()).toEqual([]);
  });

  test('in MySQL has its native types too', async () => {
    const { table, differences, deadLetters } = await mirror('mysql', way, {
      isCreated: true,
      source: UNSIGNED,
      sink: { createTable: true, nativeTypes: true },
    });
    const types = Object.fromEntries(await mysql.query(`describe ${table}`));
    expect(types).toMatchObject({
      a_json: 'json',
      a_bits: 'bit(16)',
      a_micro_time: 'time(6)',
      a_point: 'point',
    });
    expect((await differences()).join()).not.toMatch(/a_(json|bits|micro_time|point) /);
    expect(await deadLetters()).toEqual([]);
  });
});

test.each(CASES.filter(needsServer))('%s ends in the right table', (name) => expectRightTable(name, mysql));
