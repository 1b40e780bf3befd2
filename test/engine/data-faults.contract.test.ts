import { describe, expect, it } from 'vitest';
import { eventOf } from '../../shared/runners/stream/kafka-event.ts';
import { freePort } from '../services/servers.ts';
import { query, uniqueName } from '../support/database.ts';
import { ORDERS, recordOf, ums } from '../support/messages.ts';
import { flowInto, openFlow, openStream } from '../support/stream.ts';

const named = (...changes) => ums('id:int, name:string', changes);
const stated = (...changes) => ums('id:int, state:string', changes);
const PAID_ONLY = "select id as order_id, state from orders where state = 'paid'";

describe('bad values', () => {
  it.each([
    ['string', 'a', 'a\u0000b'],
    ['jsonobject', '{}', '{"text":"a\\u0000b"}'],
  ])('a NUL in a %s column is one dead letter that names the column', async (type, good, bad) => {
    const flow = await openFlow();
    const message = ums(`id:int, note:${type}`, [
      ['i', 1, 1, good],
      ['i', 2, 2, bad],
      ['i', 3, 3, good],
    ]);

    expect(await flow.write(message)).toEqual({ written: 2, deadLettered: 1 });

    expect(await flow.rows('id')).toEqual([['1'], ['3']]);
    const [letter, another] = await flow.deadLetters();
    expect(another).toBeUndefined();
    expect(letter).toMatchObject({
      flow: 'orders',
      rows: [1],
      record: { topic: 'shop', partition: 0, offset: 0 },
    });
    expect(letter.reason).toMatch(/Column "note".*NUL/);
    expect(String(letter.record.value)).toBe(message);
  });

  it('all-zero dates are null, and impossible ones are dead letters', async () => {
    const flow = await openFlow();
    const dates = ['0000-00-00', '0000-00-00 00:00:00', '2024-02-00', '2023-02-30'];
    const message = ums(
      'id:int, day:date, moment:datetime',
      dates.map((date, id) => ['i', 1, id, date, date]),
    );

    expect(await flow.write(message)).toEqual({ written: 2, deadLettered: 2 });
    expect(await flow.rows('id, day, moment')).toEqual([
      ['0', null, null],
      ['1', null, null],
    ]);
  });

  it('bare integers above 2^53 keep every digit, or are dead letters if the column is too small', async () => {
    const flow = await openFlow({ columns: 'id bigint primary key, small int' });
    const message = ums('id:long, small:long', [
      ['i', 1, 'BIG', 1],
      ['i', 2, 2, 'BIG'],
    ]).replaceAll('"BIG"', '9007199254740993');

    expect(await flow.write(message)).toEqual({ written: 1, deadLettered: 1 });
    expect(await flow.rows('id')).toEqual([['9007199254740993']]);
    expect((await flow.deadLetters())[0].reason).toContain('Column "small" (integer) is too small');
  });

  it("microseconds in the process's skipped hour pass through a SQL step", async () => {
    const flow = await openFlow({
      sql: 'select id, moment, moment + interval 1 microsecond as later from orders',
    });
    await flow.write(ums('id:int, moment:datetime', [['i', 1, 1, '2024-03-10 02:30:00.123456']]));
    expect(await flow.rows('moment, later')).toEqual([
      ['2024-03-10 02:30:00.123456', '2024-03-10 02:30:00.123457'],
    ]);
  });

  it('a collision in a second unique index is a dead letter, and the other row is untouched', async () => {
    const flow = await openFlow({ columns: 'id int primary key, name text unique' });
    await flow.write(named(['i', 1, 1, 'taken']));

    expect(await flow.write(named(['i', 2, 2, 'taken'], ['i', 3, 3, 'free']))).toEqual({
      written: 1,
      deadLettered: 1,
    });
    expect(await flow.rows('id, name, ums_id_')).toEqual([
      ['1', 'taken', '1'],
      ['3', 'free', '3'],
    ]);
    expect((await flow.deadLetters())[0].reason).toContain(`${flow.name}_name_key`);
  });

  it("when a key's newest change is bad, the one before it lands", async () => {
    const flow = await openFlow();
    const counts = await flow.write(named(['i', 1, 7, 'one'], ['u', 2, 7, 'two'], ['u', 3, 7, '\u0000']));
    expect(counts).toEqual({ written: 1, stale: 1, deadLettered: 1 });
    expect(await flow.rows('name')).toEqual([['two']]);
  });

  it('a null key or version is a dead letter', async () => {
    const flow = await openFlow();
    expect(await flow.write(named(['i', 1, null, 'a'], ['i', null, 2, 'b'], ['i', 3, 3, 'c']))).toEqual({
      written: 1,
      deadLettered: 2,
    });
    expect((await flow.deadLetters()).map(({ code }) => code)).toEqual(['NULL_KEY', 'NO_VERSION']);
  });
});

describe('versions', () => {
  it('v1, v3, v2 in one batch is one row at v3, written by one statement', async () => {
    const flow = await openFlow({ columns: 'id int primary key, name text' });
    await query(`
      create table ${flow.name}_statements (n int);
      create function ${flow.name}_note() returns trigger language plpgsql
        as 'begin insert into ${flow.name}_statements values (1); return null; end';
      create trigger note before insert on ${flow.name} execute function ${flow.name}_note()`);

    const counts = await flow.write(
      named(['i', 1, 7, 'one'], ['u', 3, 7, 'three']),
      named(['u', 2, 7, 'two'], ['i', 4, 8, 'other']),
    );

    expect(counts).toEqual({ written: 2, stale: 2 });
    expect(await flow.rows('id, name, ums_id_')).toEqual([
      ['7', 'three', '3'],
      ['8', 'other', '4'],
    ]);
    expect(await query(`select count(*) from ${flow.name}_statements`)).toEqual([['1']]);
  });

  it('offsets and partitions do not decide, and a conflict counts as stale', async () => {
    const flow = await openFlow();
    const old = { value: named(['u', 10, 1, 'old']), partition: 0, offset: 5000 };
    await flow.write(old);
    await flow.write({ value: named(['u', 11, 1, 'new']), partition: 1, offset: 3 });

    expect(await flow.write(old)).toEqual({ stale: 1 });
    expect(await flow.rows('name')).toEqual([['new']]);
  });

  it('neighbouring versions above 2^53 are told apart', async () => {
    const flow = await openFlow();
    await flow.write(named(['i', 2n ** 53n, 1, 'old']));
    expect(await flow.write(named(['u', 2n ** 53n + 1n, 1, 'new']))).toEqual({ written: 1 });
  });

  it('on a tie the later row of a batch wins, and across batches the stored one', async () => {
    const flow = await openFlow();
    await flow.write(named(['i', 5, 1, 'first'], ['u', 5, 1, 'second']));
    expect(await flow.write(named(['u', 5, 1, 'third']))).toEqual({ stale: 1 });
    expect(await flow.rows('name')).toEqual([['second']]);
  });

  it.each([
    [
      [
        ['i', 1],
        ['d', 3],
        ['u', 2],
      ],
    ],
    [
      [
        ['d', 3],
        ['i', 1],
        ['u', 2],
      ],
    ],
  ])('a row stays deleted after %j', async (changes) => {
    const flow = await openFlow();
    for (const [operation, version] of changes)
      await flow.write(named([operation, version, 1, `v${version}`]));
    expect(await flow.rows('name, ums_id_, ums_active_')).toEqual([['v3', '3', '0']]);
  });

  it('a before-image is skipped, unless its update moves the row to another key', async () => {
    const flow = await openFlow();
    await flow.write(named(['i', 1, 1, 'a'], ['i', 2, 2, 'b'], ['i', 3, 9, 'z']));

    expect(await flow.write(named(['b', 4, 9, 'z'], ['u', 4, 9, 'zz']))).toEqual({ written: 1, skipped: 1 });
    await flow.write(named(['b', 5, 2, 'b'], ['u', 5, 3, 'b'], ['b', 5, 1, 'a'], ['u', 5, 2, 'a']));

    expect(await flow.rows('id, name, ums_active_')).toEqual([
      ['1', 'a', '0'],
      ['2', 'a', '1'],
      ['3', 'b', '1'],
      ['9', 'zz', '1'],
    ]);
  });
});

describe.each([
  ['nulls for the other fields', stated(['d', 3, 1, null])],
  ['a schema of the key alone', ums('id:int', [['d', 3, 1]])],
])('a delete that carries only its key, with %s', (_, bareDelete) => {
  const options = { sql: PAID_ONLY, sink: { keys: ['order_id'] } };
  const [paid, voided] = [stated(['i', 1, 1, 'paid']), stated(['u', 2, 1, 'void'])];

  it('passes the filter, and changes only the system columns', async () => {
    const flow = await openFlow({ ...options, columns: 'order_id int primary key, state text not null' });
    await flow.write(paid);
    expect(await flow.write(voided)).toEqual({ filtered: 1 });
    expect(await flow.rows('ums_id_, ums_active_')).toEqual([['1', '1']]);

    expect(await flow.write(bareDelete)).toEqual({ written: 1 });
    expect(await flow.rows('state, ums_id_, ums_active_')).toEqual([['paid', '3', '0']]);
  });

  it('gives the same row within one batch', async () => {
    const flow = await openFlow(options);
    expect(await flow.write(paid, voided, bareDelete)).toEqual({ written: 1, stale: 1, filtered: 1 });
    expect(await flow.rows('state, ums_id_, ums_active_')).toEqual([['paid', '3', '0']]);
  });

  it('leaves a deleted row when it comes first', async () => {
    const flow = await openFlow({ ...options, columns: 'order_id int primary key, state text' });
    await flow.write(bareDelete);
    expect(await flow.write(paid)).toEqual({ stale: 1 });
    expect(await flow.rows('ums_id_, ums_active_')).toEqual([['3', '0']]);
  });

  it('wins a tie with a row before it in the batch', async () => {
    const flow = await openFlow(options);
    await flow.write(stated(['i', 3, 1, 'paid']), bareDelete, stated(['i', 3, 2, 'paid']));
    expect(await flow.rows('order_id, ums_active_')).toEqual([
      ['1', '0'],
      ['2', '1'],
    ]);
  });

  it.each([
    'select * from (select id, upper(state) as state from orders) where state is not null',
    'with own as (select * from orders) select id + 0 as id, state from own',
    "select id, state from orders where state = 'paid' union all select id, 'other' from orders where state <> 'paid'",
  ])('finds its row through %s', async (sql) => {
    const flow = await openFlow({ sql });
    await flow.write(paid);
    expect(await flow.write(bareDelete)).toEqual({ written: 1 });
    expect(await flow.rows('id, ums_active_')).toEqual([['1', '0']]);
  });

  it('comes second to the filter with onFiltered: delete', async () => {
    const flow = await openFlow({ ...options, onFiltered: 'delete' });
    await flow.write(paid);
    expect(await flow.write(voided)).toEqual({ written: 1 });
    expect(await flow.rows('state, ums_id_, ums_active_')).toEqual([['paid', '2', '0']]);
    await flow.write(bareDelete);
    expect(await flow.rows('ums_id_, ums_active_')).toEqual([['3', '0']]);
  });
});

it.each([[['place']], [['id', 'place']]])(
  'a delete that lacks a column of the keys %j is a dead letter, and deletes no other row',
  async (keys) => {
    const flow = await openFlow({
      sql: "select id, coalesce(state, 'none') as place from orders",
      sink: { keys },
    });
    await flow.write(stated(['i', 1, 1, 'paid'], ['i', 2, 2, null]));
    expect(await flow.write(stated(['d', 3, 1, null]))).toEqual({ deadLettered: 1 });
    expect(await flow.deadLetters()).toMatchObject([
      { code: 'NULL_KEY', reason: expect.stringContaining('"state"') },
    ]);
    expect((await flow.rows('id, ums_active_')).flat()).toEqual(['1', '1', '2', '1']);
  },
);

it('a delete with the whole row finds a key that a step makes of a null', async () => {
  const flow = await openFlow({
    sql: "select coalesce(state, 'none') as place from orders",
    sink: { keys: ['place'] },
  });
  const whole = (operation, version) =>
    ums('id:int, state:string, qty:int', [[operation, version, 1, null, 5]]);
  await flow.write(whole('i', 1));
  expect(await flow.write(whole('d', 2))).toEqual({ written: 1 });
  expect(await flow.rows('place, ums_active_')).toEqual([['none', '0']]);
});

describe('shapes', () => {
  it('1,000 rows of 70 columns need no tuning', async () => {
    const flow = await openFlow();
    const others = Array.from({ length: 69 }, (_, index) => `c${index}:int`);
    const changes = Array.from({ length: 1000 }, (_, id) => [
      'i',
      1,
      id,
      ...others.map((_, index) => id + index),
    ]);

    expect(await flow.write(ums(`id:int, ${others}`, changes))).toEqual({ written: 1000 });
    expect(await flow.rows('count(*), sum(c68)')).toEqual([['1000', '567500']]);
  });

  it('reserved words, spaces, quotes and Chinese work as names', async () => {
    const table = `${uniqueName()} "select"; 订单`;
    const sql = 'select `order`, `it\'s "x"`, 名字 as `from $1` from orders';
    const stream = await openStream({ flows: [flowInto(table, { sql, sink: { keys: ['order'] } })] });
    const message = (version, text) =>
      ums('order:int, it\'s "x":string, 名字:string', [['u', version, 1, text, '张伟']]);

    await stream.send(message(1, 'first'));
    await stream.send(message(2, '\'); drop table x; -- \\ " {NULL,}'));

    const rows = await query(`select "order", "it's ""x""", "from $1" from "${table.replaceAll('"', '""')}"`);
    expect(rows).toEqual([['1', '\'); drop table x; -- \\ " {NULL,}', '张伟']]);
  });

  it('each message is read with its own schema', async () => {
    const flow = await openFlow();
    await flow.write(
      named(['i', 1, 1, 'a']),
      ums('name:string, city:string, id:int', [['i', 2, 'b', 'Oslo', 2]]),
    );
    expect(await flow.rows('id, name, city')).toEqual([
      ['1', 'a', null],
      ['2', 'b', 'Oslo'],
    ]);
  });

  it('rows with a column that the table lacks are parked, by its name, and the others land', async () => {
    const flow = await openFlow({ columns: 'id int primary key, name text' });
    const wider = ums('id:int, name:string, city:string', [['i', 2, 2, 'b', 'Oslo']]);

    expect(await flow.write(named(['i', 1, 1, 'a']), wider, named(['i', 3, 3, 'c']))).toEqual({
      written: 2,
      parked: 1,
    });

    const [parked] = await flow.parked();
    expect(parked.reason).toContain('lacks "city"');
    await query(/Run: (.*?);/.exec(parked.reason)[1]);
    await flow.handler(eventOf([parked.record]));
    expect(await flow.rows('id, city')).toEqual([
      ['1', null],
      ['2', 'Oslo'],
      ['3', null],
    ]);
  });
});

describe('records', () => {
  const batch = [named(['i', 1, 1, 'a']), '{"op":', named(['i', 2, 2, 'b'])];

  it('null, absent and empty values are tombstones', async () => {
    const flow = await openFlow();
    const key = `data_increment_data.${ORDERS}.*.*.*`;
    const event = eventOf([batch[0], { key }, {}, { key, value: '' }, batch[2]].map(recordOf));
    event.records['shop-0'][1].value = null;

    const report = await flow.handler(JSON.parse(JSON.stringify(event)));
    expect(report.flows[0].counts).toMatchObject({ read: 5, written: 2, skipped: 3 });
  });

  it('a broken message between good ones is one dead letter', async () => {
    const flow = await openFlow();
    expect(await flow.write(...batch)).toEqual({ written: 2, deadLettered: 1 });
    expect((await flow.deadLetters()).map(({ record }) => [record.offset, String(record.value)])).toEqual([
      [1, '{"op":'],
    ]);
  });

  it('with the database stopped, it is still the only dead letter', async () => {
    const instances = [
      { system: 'postgresql', name: 'down', url: `postgres://app@127.0.0.1:${await freePort()}` },
    ];
    const flow = await openFlow({ instances, instance: 'down' });

    expect(await flow.write(...batch)).toEqual({ parked: 2, deadLettered: 1 });
    expect((await flow.parked()).map(({ record }) => String(record.value))).toEqual([batch[0], batch[2]]);
  });
});

describe('outages', () => {
  it('a dropped table is an outage', async () => {
    const flow = await openFlow({ columns: 'id int primary key, name text', sink: { createTable: false } });
    await flow.write(named(['i', 1, 1, 'a']));
    await query(`drop table ${flow.name}`);

    expect(await flow.write(named(['u', 2, 1, 'b'], ['u', 3, 1, 'c']))).toEqual({ parked: 2 });
    expect((await flow.parked())[0].code).toBe('MISSING_TABLE');
  });

  // A trigger raises the server's own code for each, since a test cannot fill the disk.
  it.each(['disk_full', 'read_only_sql_transaction', 'raise_exception'])(
    '%s is an outage',
    async (condition) => {
      const flow = await openFlow({ columns: 'id int primary key, name text' });
      await query(`
      create function ${flow.name}_fail() returns trigger language plpgsql as 'begin raise ${condition}; end';
      create trigger fail before insert on ${flow.name} for each row execute function ${flow.name}_fail()`);

      expect(await flow.write(named(['i', 1, 1, 'a'], ['i', 2, 2, 'b']))).toEqual({ parked: 2 });
    },
  );
});
