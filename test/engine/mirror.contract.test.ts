import { describe, expect, it, vi } from 'vitest';
import { manifestSchema } from '../../shared/control/manifest/schema.ts';
import { preview } from '../../shared/runners/preview/preview.ts';
import { eventOf } from '../../shared/runners/stream/kafka-event.ts';
import { canal, json, maxwell, UNAVAILABLE, withSchema } from '../support/changes.ts';
import { query, SYSTEM_COLUMNS } from '../support/database.ts';
import { recordOf, ums } from '../support/messages.ts';
import { change, openMirror, SHOP, WIDE_SOURCE } from '../support/mirror.ts';
import { BACKUP, openPlatform } from '../support/platform.ts';
import { replayRegistry, written } from '../support/registry.ts';

const WRITTEN = { written: 1 };
const keyless = (table, lsn, row) => change(table, 'c', lsn, row, { keys: null });

describe('one Flow for many tables', () => {
  it('gives each table its own, with the key of its messages and its own types', async () => {
    const { write, live, tables, columns } = await openMirror();
    const item = (op, lsn, line, qty) =>
      change('Items', op, lsn, { order_id: 1, line, qty }, { keys: ['order_id', 'line'] });
    const user = change('users', 'c', 1, { id: '8a6e0804-2bd0-4672-b79d-d97027f9071a' });
    user.value = withSchema(user.value, [{ field: 'id', type: 'string', name: 'io.debezium.data.Uuid' }]);
    const tombstone = { ...item('d', 5, 2, null), value: null };
    const elsewhere = { ...change('orders', 'c', 9, { id: 1 }), topic: 'crm.public.orders' };

    expect(
      await write(
        user,
        item('c', 2, 1, 5),
        item('c', 3, 2, 6),
        item('u', 4, 1, 7),
        item('d', 5, 2, null),
        tombstone,
        elsewhere,
      ),
    ).toEqual({
      users: WRITTEN,
      items: { written: 2, stale: 2, skipped: 1 },
    });
    expect(await tables()).toEqual(['items', 'users']);
    expect(await live('items', 'line, qty')).toEqual([['1', '7']]);
    expect(await columns('users')).toEqual([['id', 'uuid']]);
  });

  it.each([
    ['canal', { value: canal('INSERT', [{ id: '1', name: 'a' }], { pkNames: ['name'] }) }],
    ['maxwell', { value: maxwell('insert', { id: 1, name: 'a' }, { primary_key_columns: ['name'] }) }],
    [
      'maxwell',
      {
        key: json({ database: 'shop', table: 'orders', 'pk.name': 'a' }),
        value: maxwell('insert', { id: 1, name: 'a' }),
      },
    ],
    ['connect', { key: json({ name: 'a' }), value: json({ id: 1, name: 'a' }) }],
  ])('takes the key and the table from a record of %s', async (format, record) => {
    const { write, live } = await openMirror({ sources: [{ ...WIDE_SOURCE, format }] });
    const onTopic = { ...record, topic: 'shop.public.orders' };
    await write(onTopic);
    expect(await write({ ...onTopic, value: record.value.replace(/"id":"?1"?/, '"id":2') })).toEqual({
      orders: WRITTEN,
    });
    expect(await live('orders', 'id, name')).toEqual([['2', 'a']]);
  });

  it('includes, excludes, renames, and gives a table its own keys, steps or mode', async () => {
    const { write, live, tables } = await openMirror({
      steps: [{ sql: 'select *, 1 as common from increment' }],
      tables: {
        include: 'public.*',
        exclude: ['tmp_*'],
        rename: { Orders: 'sales' },
        keys: { people: ['email'] },
        steps: { people: [{ sql: 'select lower(email) as email from people' }] },
        append: ['log'],
      },
    });
    const broken = { topic: 'shop.public.tmp_1', value: '{' };
    expect(
      await write(
        change('orders', 'c', 1, { id: 1 }),
        change('people', 'c', 2, { id: 1, email: 'A@b' }),
        keyless('log', 3, { id: 1 }),
        keyless('log', 4, { id: 1 }),
        change('tmp_1', 'c', 5, { id: 1 }),
        change('orders', 'c', 6, { id: 2 }, { schema: 'audit' }),
        broken,
      ),
    ).toEqual({ '': { filtered: 3 }, orders: WRITTEN, people: WRITTEN, log: { written: 2 } });
    expect((await tables()).filter((name) => name !== 'wormhole_positions')).toEqual([
      'log',
      'people',
      'sales',
    ]);
    expect([await live('sales', 'id, common'), await live('people', 'email')]).toEqual([
      [['1', '1']],
      [['a@b']],
    ]);
  });

  it.each([
    [{ exclude: ['Odd_Name'] }, ['plain']],
    [{ include: ['Odd_Name'] }, ['odd name']],
    [{ exclude: ['odd_*'] }, ['odd name', 'plain']],
  ])("takes a table's name as its topic spells it: %j", async (setting, written) => {
    const { write, tables, status } = await openMirror({ tables: setting });
    await write(
      { ...change('Odd Name', 'c', 1, { id: 1 }), topic: 'shop.public.Odd_Name' },
      change('plain', 'c', 2, { id: 1 }),
    );
    expect([await tables(), (await status()).notices ?? []]).toEqual([written, []]);
  });

  it("reads a table by its own source, on the pattern's topics or on another", async () => {
    const { write, live, runJob, schema } = await openMirror({
      sources: [
        WIDE_SOURCE,
        { namespace: 'kafka.local.shop.prices', format: 'debezium', columns: { price: 'base64-decimal(2)' } },
        { namespace: 'kafka.local.shop.legacy', topic: 'old', format: 'canal', table: 'orders' },
      ],
    });
    const old = { topic: 'old', value: canal('INSERT', [{ id: '7' }], { pkNames: ['id'] }) };
    await write(change('prices', 'c', 1, { id: 1, price: 'B88=' }), change('orders', 'c', 2, { id: 2 }), old);
    const all = async () => [await live('prices', 'price'), await live('orders'), await live('legacy')];
    expect(await all()).toEqual([[['19.99']], [['2']], [['7']]]);

    await query(`truncate ${schema}.prices, ${schema}.orders, ${schema}.legacy`);
    expect((await runJob({})).outcomes).toEqual({ written: 3 });
    expect(await all()).toEqual([[['19.99']], [['2']], [['7']]]);
  });

  it.each(['a/../b', 'x"; drop table y; --', '订单 😀', '__proto__', '100%'])(
    'keeps the name %s as text',
    async (table) => {
      const { write, status, edit, drain, tables } = await openMirror({ paused: true });
      const name = table.replaceAll('.', '_');
      await write({ ...change(table, 'c', 1, { id: 1 }), topic: 'shop.public.odd' });
      expect((await status()).tables).toMatchObject([{ table: name, parked: { rows: 1 } }]);
      await edit({ paused: false });
      expect(await drain()).toEqual(WRITTEN);
      expect(await tables()).toEqual([name]);
    },
  );

  it.each([
    [{ sink: { namespace: 'postgresql.dw.*.*' } }, 'parts 1 to 3'],
    [{ sink: { namespace: 'postgresql.dw.a.*', versionTable: 'v' } }, 'only one table'],
    [{ sink: { namespace: 'redis.cache.a.*', keyPrefix: false } }, 'only one table'],
    [{ sink: { namespace: 'postgresql.dw.a.b', keys: ['id'] }, tables: {} }, 'Only a mirror'],
    [{ tables: { keys: { 'audit.orders': ['id'] } } }, 'by its name alone'],
    [{ name: 'job' }, 'another name'],
  ])('refuses %j', (flow, words) => {
    const flows = [{ name: 'mirror', source: SHOP, sink: { namespace: 'postgresql.dw.a.*' }, ...flow }];
    expect(manifestSchema.safeParse({ project: 'shop', flows }).error?.issues[0].message).toContain(words);
  });
});

describe('a table that cannot be written parks alone', () => {
  it('for lack of a key, which the status names with the choices', async () => {
    const { write, status, edit, drain, live } = await openMirror();
    expect(await write(keyless('log', 1, { id: 1 }), change('orders', 'c', 2, { id: 1 }))).toEqual({
      log: { parked: 1 },
      orders: WRITTEN,
    });
    expect(await status()).toMatchObject({
      health: 'failing',
      diagnosis: expect.stringMatching(
        /1 of its 2 tables.*"log" has no key.*tables.keys.*tables.append.*tables.exclude/,
      ),
      counts: { read: 2, written: 1, parked: 1 },
      tables: [
        { table: 'log', health: 'failing' },
        { table: 'orders', health: 'healthy' },
      ],
    });

    await edit({ tables: { keys: { log: ['id'] } } });
    expect(await drain()).toEqual(WRITTEN);
    expect(await live('log')).toEqual([['1']]);
    expect(await status()).toMatchObject({ health: 'healthy', counts: { read: 2, written: 2, parked: 0 } });
  });

  it("without holding up another table's updates that leave a value unchanged", async () => {
    const { write, live, schema } = await openMirror();
    await query(`create table ${schema}.narrow (id int primary key, extra int not null, ${SYSTEM_COLUMNS})`);
    await write(change('narrow', 'c', 1, { id: 1 }), change('notes', 'c', 2, { id: 1, n: 1, body: 'long' }));
    expect(
      await write(
        change('narrow', 'c', 3, { id: 2 }),
        change('notes', 'u', 4, { id: 1, n: 2, body: UNAVAILABLE }),
      ),
    ).toEqual({
      narrow: { parked: 1 },
      notes: WRITTEN,
    });
    expect(await live('notes', 'n, body')).toEqual([['2', 'long']]);
  });

  it.each([
    ['another schema', change('orders', 'c', 2, { id: 1, of: 'other' }, { schema: 'audit' })],
    ['another letter case', change('Orders', 'c', 2, { id: 1, of: 'other' })],
    ['another database', change('orders', 'c', 2, { id: 1, of: 'other' }, { db: 'crm' })],
  ])('if it is a namesake in %s, in any process', async (_title, namesake) => {
    const { write, live, newHandler, parked } = await openMirror();
    await write(change('orders', 'c', 1, { id: 1, of: 'own' }));
    await newHandler()(eventOf([recordOf(namesake, 5)]));
    expect(await parked()).toMatchObject([{ code: 'TABLE_CLASH' }]);
    expect(await live('orders', '"of"')).toEqual([['own']]);
  });

  it.each([
    [
      { rename: { 'audit.orders': 'audited' } },
      { audited: [['2']], orders: [['1']] },
      ['audit.orders', 'orders'],
    ],
    [{ merge: ['orders'] }, { orders: [['1'], ['2']] }, ['orders']],
    [{ exclude: ['audit.*'] }, { orders: [['1']] }, ['orders']],
  ])('until %j settles where a namesake goes', async (setting, rows, names) => {
    const { write, live, tables, edit, drain, status } = await openMirror();
    await write(
      change('orders', 'c', 1, { id: 1 }),
      change('orders', 'c', 2, { id: 2 }, { schema: 'audit' }),
    );
    await edit({ tables: setting });
    await drain();
    expect(
      Object.fromEntries(await Promise.all((await tables()).map(async (name) => [name, await live(name)]))),
    ).toEqual(rows);
    const after = await status();
    expect(after).toMatchObject({ health: 'healthy', counts: { read: 2, parked: 0 } });
    expect(after.tables.map(({ table }) => table)).toEqual(names);
  });

  it('if it would take the name that another table was given', async () => {
    const { write } = await openMirror({ tables: { rename: { orders: 'sales' } } });
    await write(change('orders', 'c', 1, { id: 1 }));
    expect(await write(change('sales', 'c', 2, { id: 1 }))).toEqual({ sales: { parked: 1 } });
  });

  it('if its key changes or goes, and not if it is only renamed', async () => {
    const { write, parked, edit, drain, live } = await openMirror();
    await write(
      change('a', 'c', 1, { id: 1, n: 1 }),
      change('b', 'c', 1, { id: 1 }),
      change('c', 'c', 1, { id: 1 }),
    );
    await write(
      change('a', 'c', 2, { id: 1, n: 2 }, { keys: ['id', 'n'] }),
      keyless('b', 2, { id: 1 }),
      change('c', 'c', 2, { code: 2 }, { keys: ['code'] }),
    );
    expect((await parked()).map(({ code }) => code)).toEqual(['KEY_CHANGED', 'NO_KEY', 'KEY_CHANGED']);
    await edit({}, { sources: [{ ...WIDE_SOURCE, renames: { 'c.id': 'code' } }] });
    expect(await drain()).toEqual({ written: 1, parked: 2 });
    expect(await live('c', 'code')).toEqual([['1'], ['2']]);
  });

  it.each(['x'.repeat(64), 'wormhole_positions'])('if the store cannot have its name, %s', async (table) => {
    const { write, parked } = await openMirror();
    expect(await write(change(table, 'c', 1, { id: 1 }))).toEqual({ [table]: { parked: 1 } });
    expect((await parked())[0].reason).toContain('tables.rename');
  });

  it.each([false, true])('if a view owns the table of its name, with stopped: %s', async (stopped) => {
    const { write, edit, drain, parked, live, tables, schema } = await openMirror();
    const view = {
      name: 'totals',
      stopped,
      inputs: { sales: { source: 'kafka.local.crm.sales', keys: ['id'] } },
      sql: 'select id from sales',
      sink: { namespace: 'postgresql.dw.postgres.Totals', schema, keys: ['id'] },
    };
    await edit({}, {}, [view]);
    expect(await write(change('totals', 'c', 1, { id: 1 }), change('items', 'c', 2, { id: 2 }))).toEqual({
      totals: { parked: 1 },
      items: WRITTEN,
    });
    expect((await parked())[0].reason).toMatch(/A view owns .* tables\.rename/);
    expect(await tables()).toEqual(['items']);

    await edit({ tables: { rename: { totals: 'source_totals' } } }, {}, [view]);
    expect(await drain()).toEqual(WRITTEN);
    expect(await live('source_totals')).toEqual([['1']]);
  });

  it('while its schema is not at hand, and then lands in its table', async () => {
    const { records, answers } = written('avro');
    const registry = await replayRegistry({});
    const { write, drain, live, status } = await openMirror({
      instances: [registry.instance],
      sources: [{ ...WIDE_SOURCE, format: 'json', registry: 'schemas' }],
      sink: { keys: ['id'] },
    });
    expect(await write({ ...records[1], topic: 'shop.public.payments' })).toEqual({
      payments: { parked: 1 },
    });
    registry.answers = answers;
    expect(await drain()).toEqual(WRITTEN);
    expect(await live('payments')).toEqual([['2']]);
    expect((await status()).counts).toMatchObject({ read: 1, written: 1 });
  });
});

describe('for one table and for all at once', () => {
  it('dead letters are listed in pages, read, discarded and redriven', async () => {
    const failing = [{ sql: "select id, raise_error('no') as n from increment" }];
    const { write, lettersOf, edit, redrive, status } = await openMirror({ steps: failing });
    const names = ['a', 'a-b', 'a_b', 'é/x'];
    const onOwnTopic = (table, id) => ({
      ...change(table, 'c', id, { id }),
      topic: `shop.public.${table.replace(/[^\w-]/g, '_')}`,
    });
    await write(...names.flatMap((table) => [1, 2].map((id) => onOwnTopic(table, id))), {
      topic: 'shop.',
      value: '{',
    });

    const seen = [];
    for (let page = { next: '' }; page.next !== undefined; seen.push(...page.letters))
      page = await lettersOf().list({ after: page.next, limit: 3 });
    expect(seen.map(({ table }) => table).sort()).toEqual([
      ...names.flatMap((name) => [name, name]),
      undefined,
    ]);
    for (const { id } of seen) expect((await lettersOf().get(id)).id).toBe(id);
    expect((await lettersOf('A').list()).letters.map(({ table }) => table)).toEqual(['a', 'a']);
    expect(await lettersOf('a').discard('all')).toBe(2);

    await edit({ steps: [] });
    expect(await redrive()).toEqual({ written: 6, deadLettered: 1 });
    expect(await status()).toMatchObject({ health: 'warning', deadLetters: { rows: 1 } });
  });

  it('a preview shows each table, and stores nothing', async () => {
    const { define, ports, objects, tables } = await openMirror();
    const records = [change('a', 'c', 1, { id: 1 }), keyless('b', 2, { id: 1 })].map(recordOf);
    const shown = (table) => preview(define({}).flow, records, ports, { withSink: true, maxRows: 10, table });
    expect(await shown()).toMatchObject({
      counts: { read: 2, written: 1, parked: 1 },
      errors: [{ code: 'NO_KEY' }],
      tables: [
        {
          table: 'a',
          sink: { createTable: expect.stringContaining('"a"'), changes: [{ effect: 'insert' }] },
        },
        { table: 'b' },
      ],
    });
    expect(await shown('a')).toMatchObject({ errors: [], tables: [{ table: 'a' }] });
    expect([await tables(), await objects.list('table-state/')[Symbol.asyncIterator]().next()]).toMatchObject(
      [[], { done: true }],
    );
  });

  it('verify finds what is wrong, and repair mends it', async () => {
    const { write, runJob, schema } = await openMirror({ tables: { append: ['log'] } });
    await write(
      ...['a', 'b', 'c'].flatMap((table) => [1, 2].map((id) => change(table, 'c', id, { id, n: id }))),
      keyless('log', 1, { id: 1 }),
    );
    await query(`update ${schema}.a set n = 9 where id = 1; drop table ${schema}.b`);

    const found = await runJob({ verify: true });
    expect(found.verification).toMatchObject({ keys: { matching: 3, differing: 1, missing: 2 } });
    expect(found.verification.examples).toContainEqual({
      table: 'a',
      finding: 'differing',
      key: { id: '1' },
      columns: ['n'],
    });
    expect(found.tables.map(({ table, keys }) => [table, keys?.matching])).toEqual([
      ['a', 1],
      ['b', 0],
      ['c', 2],
      ['log', undefined],
    ]);

    expect((await runJob({ repair: true, tables: ['A'] })).tables).toMatchObject([
      { table: 'a', counts: { read: 2, written: 2 } },
    ]);
    expect((await runJob({ verify: true })).verification.keys).toMatchObject({ matching: 4, missing: 2 });
    await runJob({ snapshot: true });
    expect((await runJob({ verify: true })).verification.keys).toMatchObject({ matching: 6, missing: 0 });
    expect(await runJob({ tables: ['a', 'typo'] })).toMatchObject({
      state: 'failed',
      error: expect.stringContaining('typo'),
    });
  });

  it('verify compares a small table in one piece, however many slices a large one needs', async () => {
    const { write, runJob, schema, objects } = await openMirror({
      sizes: { unitBytes: 1e6, sliceBytes: 60_000 },
    });
    const rows = (table, length) =>
      Array.from({ length }, (_, id) => change(table, 'c', id + 1, { id, n: id }));
    await write(...rows('large', 400), ...['a', 'b', 'c'].flatMap((table) => rows(table, 5)));
    await query(
      `update ${schema}.a set n = 9 where id = 1; update ${schema}.large set id = 400 where id = 1`,
    );
    const put = vi.spyOn(objects, 'put');

    const { verification } = await runJob({ verify: true });
    expect(verification.keys).toMatchObject({ matching: 413, differing: 1, missing: 1, extra: 1 });
    const compared = put.mock.calls.flatMap(([key]) => /^.*\/seen\//.exec(key)?.[0] ?? []);
    const pieces = [...new Set(compared)].map((table) => compared.filter((own) => own === table).length);
    expect(pieces.map((count) => Math.min(count, 4)).sort()).toEqual([1, 1, 1, 4]);
  });

  it('a Job does the other tables when one does not fit, and a resume does that one in order', async () => {
    const { write, runJob, jobs, outcome, schema, live } = await openMirror({
      sizes: { unitBytes: 1, sliceBytes: 1e6 },
    });
    for (const table of ['a', 'b']) {
      await write(change(table, 'c', 1, { id: 1, n: 1, body: 'long' }));
      await write(change(table, 'u', 2, { id: 1, n: 2, body: UNAVAILABLE }));
    }
    await query(`truncate ${schema}.a, ${schema}.b; alter table ${schema}.a rename id to other`);
    const run = await runJob({});
    expect(run).toMatchObject({
      state: 'failed',
      error: expect.stringContaining('"a"'),
      outcomes: { written: 2, parked: 2 },
    });
    const verified = await runJob({ verify: true });
    expect(verified).toMatchObject({
      state: 'failed',
      tables: [{ table: 'a' }, { table: 'b', keys: { matching: 1 } }],
    });

    await query(`alter table ${schema}.a rename other to id`);
    await jobs.resume(run);
    expect(await outcome(run)).toMatchObject({ state: 'done', outcomes: { written: 4 } });
    expect(await live('a', 'n, body')).toEqual([['2', 'long']]);
  });

  it('a new snapshot replaces the rows of each table', async () => {
    const { write, drain, live } = await openMirror({ onSnapshot: 'replace' });
    await write(...['a', 'b'].flatMap((table) => [1, 2].map((id) => change(table, 'c', id, { id }))));
    await write(change('a', 'r', 900, { id: 2 }, { snapshot: 'last_in_data_collection' }));
    await drain();
    expect([await live('a'), await live('b')]).toEqual([[['2']], [['1'], ['2']]]);
  });
});

describe('a wildcard backup', () => {
  const OWN = { namespace: 'kafka.local.shop.orders', topic: 'elsewhere' };
  const RECORDS = {
    ums: ums('id:int', [['i', 1, '1']]),
    debezium: change('orders', 'c', 1, { id: 1 }).value,
    canal: canal('INSERT', [{ id: '1' }]),
    connect: json({ id: 1 }),
  };
  const cases = Object.keys(RECORDS).flatMap((format) => [
    [format, SHOP, []],
    [format, 'kafka.*.*.*', []],
    [format, SHOP, [WIDE_SOURCE]],
    [format, SHOP, [{ ...WIDE_SOURCE, topic: 'elsewhere', format: 'maxwell' }]],
  ]);

  it.each(cases)(
    'keeps once what a %s source under %s gets on its own topic, beside %j',
    async (format, source, others) => {
      const { send, runJob, rows, name } = await openPlatform({
        sources: [{ ...OWN, format }, ...others],
        backups: [{ ...BACKUP, source }],
      });
      expect(await send({ topic: 'elsewhere', value: RECORDS[format] })).toMatchObject({
        orders: WRITTEN,
        backup: WRITTEN,
      });
      await query(`truncate ${name}`);
      expect((await runJob({})).outcomes).toEqual(WRITTEN);
      expect(await rows('id')).toEqual([['1']]);
    },
  );
});

it.each([
  ['debezium', { table: 'public.*' }, (table, id) => change(table, 'c', id, { id })],
  ['connect', {}, (table, id) => ({ topic: `shop.public.${table}`, value: json({ id }) })],
])(
  'a Flow of one table under a pattern of %s gets only that table, live and in a Job',
  async (format, more, recordFor) => {
    const { write, rows, runJob } = await openPlatform({
      sources: [{ ...WIDE_SOURCE, format, ...more }],
      backups: [{ ...BACKUP, source: SHOP }],
    });
    expect(await write(recordFor('orders', 1), recordFor('users', 2))).toEqual(WRITTEN);
    expect((await runJob({ repair: true })).outcomes).toEqual(WRITTEN);
    expect(await rows('id')).toEqual([['1']]);
  },
);
