import { describe, expect, it, vi } from 'vitest';
import { Scanner } from '../../shared/engine/origin/scanner.ts';
import { readActivity } from '../../shared/runners/monitoring/activity.ts';
import { query, uniqueName } from '../support/database.ts';
import { ORDERS, ums } from '../support/messages.ts';
import { openMirror, SHOP } from '../support/mirror.ts';
import { keysUnder } from '../support/objects.ts';
import { found, openAudited, openOrigin } from '../support/origin.ts';
import { openView, sourceOf } from '../support/view.ts';

const SMALL = { unitBytes: 32_000_000, sliceBytes: 16_000_000, unitRows: 40 };

/** Does something once, between the first read of the origin that is wanted and whatever the Job does with its rows. */
function afterRead(isWanted, meanwhile) {
  const { read } = Scanner.prototype;
  let isDone = false;
  vi.spyOn(Scanner.prototype, 'read').mockImplementation(async function (selection, withMark) {
    const page = await read.call(this, selection, withMark);
    if (isDone || !isWanted(selection, page)) return page;
    isDone = true;
    await meanwhile();
    return page;
  });
}
const isScan = (selection) => 'limit' in selection;
const isSecondRead = (selection) => selection.cursors?.length > 0 || selection.values;

describe('a load', () => {
  it('takes every row through the steps, in several units, and a replay of the backup gives the same', async () => {
    const shop = await openAudited({
      rows: 100,
      sizes: SMALL,
      sql: 'select id, upper(name) as name, total from orders where id <> 7',
    });
    const loaded = await shop.load();
    expect([loaded.state, loaded.units, loaded.outcomes]).toEqual(['done', 3, { written: 99, filtered: 1 }]);
    const wanted = await shop.origin.run(
      'select id, upper(name), total from orders where id <> 7 order by 1',
    );
    expect(await shop.live()).toEqual(wanted);

    await shop.tamper('truncate SINK');
    await shop.runJob({});
    expect(await shop.live()).toEqual(wanted);
    expect(found(await shop.runJob({ verify: true }))).toEqual({ matching: 99 });
    expect(found(await shop.audit())).toEqual({ matching: 99 });
  });

  it('does not overwrite what changes after its read, and is not overwritten by what changed before it', async () => {
    const shop = await openAudited();
    const early = await shop.change('u', "update orders set name = 'early' where id = 1");
    await shop.change('u', "update orders set name = 'late' where id = 1");
    afterRead(isScan, async () =>
      shop.send(
        await shop.change('u', "update orders set name = 'meanwhile' where id = 2"),
        await shop.change('d', 'delete from orders where id = 3'),
      ),
    );
    expect((await shop.load()).outcomes).toEqual({ written: 1, stale: 2 });
    expect(await shop.write(early)).toEqual({ stale: 1 });
    expect(await shop.live()).toEqual(await shop.truth());
    expect(await shop.write(await shop.change('u', 'update orders set total = 0 where id = 1'))).toEqual({
      written: 1,
    });
  });

  it('has a partial update wait for its delete, if it found the row gone', async () => {
    const shop = await openAudited();
    const update = await shop.change(
      'u',
      "update orders set name = '__debezium_unavailable_value' where id = 1",
    );
    const deletion = await shop.change('d', 'delete from orders where id = 1');
    await shop.load();
    shop.clock.nowMs = update.timestamp;
    expect(
      await shop.write({ ...update, value: update.value.replace('{', `{"ts_ms":${update.timestamp},`) }),
    ).toEqual({ parked: 1 });
    await shop.write(deletion);
    await shop.drain();
    expect([await shop.parked(), await shop.deadLetters(), await shop.live()]).toEqual([
      [],
      [],
      await shop.truth(),
    ]);
  });

  it("ranks below every change where the stream's ids are its own", async () => {
    const shop = await openAudited({ source: { format: 'ums' } });
    const message = (version, id) =>
      ums('id:int, name:string, total:int', [['u', version, id, 'streamed', 0]]);
    await shop.send(message(0, 1));
    expect((await shop.load()).outcomes).toEqual({ written: 2, stale: 1 });
    expect(await shop.write(message(0, 2))).toEqual({ written: 1 });
  });

  it('keeps to its rate, and resumes where it was stopped', async () => {
    const shop = await openAudited({ rows: 100 });
    const address = await shop.jobs.start(shop.define({ read: 'origin', rowsPerSecond: 2 }));
    afterRead(isScan, () => shop.jobs.stop(address));
    const startMs = shop.clock.now();
    expect(await shop.outcome(address)).toMatchObject({ state: 'stopped', counts: { written: 20 } });
    await shop.jobs.resume(address, shop.manifest().instances);
    expect((await shop.outcome(address)).outcomes).toEqual({ written: 100 });
    expect(shop.clock.now() - startMs).toBe(50_000);
    await shop.tamper('truncate SINK');
    expect((await shop.runJob({})).outcomes, 'both parts are in the backup').toEqual({ written: 100 });
  });

  it('vouches for no more than the rows that matched, if it is stopped before its second look', async () => {
    const shop = await openAudited({ rows: 100 });
    await shop.load();
    await shop.tamper('update SINK set total = -1 where id = 1');
    const address = await shop.jobs.start(shop.define({ read: 'origin', verify: true, rowsPerSecond: 2 }));
    afterRead(isScan, () => shop.jobs.stop(address));
    expect((await shop.outcome(address)).verification.verdict).toMatch(
      /^The sink matches the origin in \d+ rows, and any other may be wrong/,
    );
  });

  it('leaves out what the producer leaves out, and what a mask drops or hashes', async () => {
    const shop = await openAudited({ source: { mask: { hash: ['name'] } } });
    const message = await shop.change('c', "insert into orders values (4, 'n1', 40)");
    await shop.send({ ...message, value: message.value.replace(',"total":40', '') });
    expect((await shop.load()).cautions).toMatchObject([{ code: 'UNSENT_COLUMNS' }]);
    const [first, , , streamed] = await shop.live();
    expect(first).toEqual(['1', streamed[1], null]);
    expect(streamed[1]).toMatch(/^[\da-f]{64}$/);
  });

  it('does not warn of a column that the mask drops', async () => {
    const shop = await openAudited({ source: { mask: { drop: ['total'] } } });
    await shop.send(await shop.change('c', "insert into orders values (4, 'n4', 40)"));
    expect((await shop.load()).cautions ?? []).toEqual([]);
  });

  it('says which columns it cannot read, unless the stream lacks them too', async () => {
    const shop = await openAudited();
    const message = await shop.change('c', "insert into orders values (4, 'n4', 40)");
    await shop.origin.run('alter table orders add words tsvector');
    expect((await shop.load()).cautions).toMatchObject([
      { code: 'LEFT_OUT', reason: expect.stringContaining('words') },
    ]);
    expect((await shop.audit()).verification).toMatchObject({
      notChecked: [expect.stringContaining('words')],
      verdict: expect.stringContaining('not checked'),
    });
    await shop.send(message);
    expect((await shop.audit()).verification.verdict).toBe('The sink equals the origin.');
  });

  it('names what is wrong with the origin', async () => {
    const misnamed = await openAudited({ source: { origin: 'postgresql.dw.postgres.ordres' } });
    expect((await misnamed.load()).error).toContain('Did you mean "orders"?');
    const keyless = await openAudited();
    await keyless.origin.run('alter table orders drop constraint orders_pkey');
    expect((await keyless.load()).error).toContain('no primary key');
    expect(() =>
      keyless.define({ read: 'origin', sink: { namespace: 'postgresql.dw.postgres.log', mode: 'append' } }),
    ).toThrow('Only an upsert');
    expect(() => keyless.define({ read: 'origin', from: '2026-01-01' })).toThrow('present state');
  });
});

/** Rows 1 to 6 are loaded. Then the sink gets each kind of fault, from lost changes and from people. */
async function drifted(settings) {
  const shop = await openAudited({ rows: 6, ...settings });
  await shop.load();
  await shop.change('u', "update orders set name = 'lost' where id = 1");
  await shop.change('d', 'delete from orders where id = 2');
  await shop.change('c', "insert into orders values (7, 'lost', 70)");
  await shop.tamper(`
    update SINK set total = 0 where id = 3; delete from SINK where id = 4;
    insert into SINK (id, name, ums_active_) values (99, 'invented', 1)`);
  return shop;
}
const DRIFT = { matching: 2, missing: 2, differing: 2, extra: 2 };

describe('an audit', () => {
  it('finds missing, differing and extra rows, shows both values, and writes nothing', async () => {
    const shop = await drifted();
    const before = [await shop.live(), await keysUnder(shop.objects, 'backup/')];
    const audit = await shop.audit();
    expect(found(audit)).toEqual(DRIFT);
    expect(audit.verification.verdict).toBe(
      'The sink differs from the origin: 2 missing, 2 differing, 2 extra.',
    );
    expect(audit.verification.examples).toEqual([
      {
        finding: 'differing',
        key: { id: '1' },
        columns: ['name'],
        values: { name: { origin: 'lost', sink: 'n1' } },
      },
      {
        finding: 'differing',
        key: { id: '3' },
        columns: ['total'],
        values: { total: { origin: '30', sink: '0' } },
      },
      { finding: 'missing', key: { id: '4' } },
      { finding: 'missing', key: { id: '7' } },
      { finding: 'extra', key: { id: '2' } },
      { finding: 'extra', key: { id: '99' } },
    ]);
    expect([await shop.live(), await keysUnder(shop.objects, 'backup/')]).toEqual(before);
  });

  it('does not report rows whose changes are on their way, even from a stream that is still catching up', async () => {
    const shop = await openAudited({ rows: 5 });
    await shop.load();
    const late = [
      [
        await shop.change('u', 'update orders set total = 0 where id = 1'),
        await shop.change('d', 'delete from orders where id = 2'),
      ],
      [
        await shop.change('c', "insert into orders values (6, 'new', 0)"),
        await shop.change('d', 'delete from orders where id = 3'),
      ],
    ];
    const { sleep } = shop.clock;
    shop.clock.sleep = async (ms) => {
      await shop.send(...(late.shift() ?? []));
      await sleep(ms);
    };
    expect(found(await shop.audit({ concurrency: 1 }))).toEqual({ matching: 4, newer: 2 });
  });

  it('counts a row that the Flow cannot process against the table, and not as extra', async () => {
    const shop = await openAudited();
    await shop.load();
    await shop.edit({ sql: "select id, name, if(id = 2, raise_error('no'), total) as total from orders" });
    const audit = await shop.audit();
    expect([found(audit), audit.verification.failedRows]).toEqual([{ matching: 2 }, 1]);
    expect(audit.verification.verdict).toContain('cannot process 1 row');
    expect(await shop.deadLetters()).toEqual([]);
  });

  it('does not vouch for an instant in an hour that the zone repeats', async () => {
    const shop = await openAudited({
      source: { timeZone: 'Europe/Oslo' },
      columns: 'id int primary key, name text, total int, at timestamptz',
    });
    await shop.origin.run("alter table orders add at timestamptz default '2025-10-26 01:30+00'");
    await shop.load();
    expect((await shop.audit()).verification).toMatchObject({
      notChecked: [expect.stringContaining('"at"')],
      verdict: expect.stringContaining('not checked'),
    });
  });

  it('leaves out a column that is made of the change, and refuses keys that rows may share', async () => {
    const shop = await openAudited({
      columns: 'id int primary key, name text, total int, seen text',
      sql: 'select *, cast(ums_ts_ as string) as seen from orders',
    });
    await shop.load();
    const audit = await shop.audit();
    expect([found(audit), audit.verification.ignoredColumns]).toEqual([{ matching: 3 }, ['seen']]);
    await shop.edit({ sink: { keys: ['name'] } });
    expect((await shop.audit()).error).toContain('sourceKeys');
  });

  it("shows on the Flow's status until one is clean, and if it is scheduled raises the alarm", async () => {
    const published = [];
    const shop = await drifted({ ports: { metrics: { publish: (values) => published.push(values) } } });
    const codes = async () =>
      (await readActivity(shop.table, 'shop', 'orders')).cautions.map(({ code }) => code);
    await shop.audit();
    expect([await codes(), published]).toEqual([['DIFFERS_FROM_ORIGIN'], []]);
    await shop.audit({ schedule: { expression: 'rate(1 day)' } });
    await shop.mend({ schedule: { expression: 'rate(1 day)' } });
    expect([await codes(), published]).toEqual([[], [{ DriftedRows: 6 }]]);
  });
});

describe('a mend', () => {
  it.each(['debezium', 'ums'])('puts each fault right, and no replay undoes it, with %s', async (format) => {
    const shop = await drifted({ source: { format } });
    const mend = await shop.mend();
    expect([found(mend), mend.verification.mended, mend.outcomes.written]).toEqual([DRIFT, 6, 6]);
    const truth = await shop.truth();
    expect(await shop.live()).toEqual(truth);
    for (const job of [{}, { repair: true }, { snapshot: true, repair: true }]) {
      await shop.runJob(job);
      expect(await shop.live()).toEqual(truth);
    }
    expect(found(await shop.runJob({ verify: true }))).toEqual({ matching: 8 });
    await shop.tamper('truncate SINK');
    await shop.runJob({});
    expect(await shop.live()).toEqual(truth);
  });

  it("takes the place of a streamed change whose id is the producer's own, until the next one", async () => {
    const shop = await openAudited({ rows: 1, source: { format: 'ums' } });
    const message = (version, name) =>
      ums('id:int, name:string, total:int', [
        ['u', version, 1, name, 10],
        ['u', version, 2, name, 10],
      ]);
    await shop.send(message(5, 'wrong'));
    await shop.mend();
    await shop.runJob({ repair: true });
    expect(await shop.live()).toEqual(await shop.truth());
    expect(found(await shop.runJob({ verify: true }))).not.toHaveProperty('differing');
    expect(await shop.write(message(6, 'next'))).toEqual({ written: 2 });
  });

  it.each([
    ['a row', 'update SINK set total = 0 where id = 1', 'u', 'update orders set total = 11 where id = 1'],
    [
      'a delete',
      "insert into SINK values (9, 'x', 0, 5, now(), 1)",
      'c',
      "insert into orders values (9, 'real', 90)",
    ],
  ])('never lets %s overwrite a change that comes after its read', async (_, tampering, op, sql) => {
    const shop = await openAudited();
    await shop.load();
    await shop.tamper(tampering);
    afterRead(isSecondRead, async () => shop.send(await shop.change(op, sql)));
    expect(found(await shop.mend())).toMatchObject({ newer: 1 });
    await shop.runJob({ repair: true });
    expect(await shop.live()).toEqual(await shop.truth());
  });

  it('leaves the earlier row of a value that the sink cannot hold', async () => {
    const shop = await openAudited({ columns: 'id int primary key, name varchar(2), total int' });
    await shop.load();
    await shop.origin.run("update orders set name = 'too long' where id = 1");
    const mend = await shop.mend();
    expect([found(mend), mend.verification.mended, (await shop.live()).length]).toEqual([
      { matching: 2, unwritable: 1 },
      0,
      3,
    ]);
    expect(mend.verification.examples).toEqual([
      { finding: 'unwritable', key: { id: '1' }, reason: expect.stringContaining('Column "name"') },
    ]);
  });

  it.each(['drop', 'delete'])(
    'removes a row that the steps now reject, with onFiltered: %s',
    async (onFiltered) => {
      const shop = await openAudited();
      await shop.load();
      await shop.edit({ sql: 'select * from orders where total > 10', onFiltered });
      expect(found(await shop.mend())).toEqual({ matching: 2, extra: 1 });
      expect(found(await shop.audit())).toEqual({ matching: 2 });
    },
  );

  it('deletes a row from a split table', async () => {
    const sink = { versionTable: uniqueName(), createTable: true };
    const shop = await openAudited({ columns: undefined, sink });
    await shop.load();
    await shop.origin.run('delete from orders where id = 2');
    await shop.tamper('insert into SINK (id) values (9)');
    expect(found(await shop.audit())).toEqual({ matching: 2, extra: 2 });
    expect((await shop.mend()).verification.mended).toBe(2);
    expect(await shop.rows('id, name, total')).toEqual(await shop.truth());
  });

  it("tells the backup of a delete only if the origin's own key is gone, since other Flows read it too", async () => {
    const shop = await openAudited({ columns: undefined, sink: { keys: ['id', 'name'], createTable: true } });
    await shop.load();
    await shop.origin.run("update orders set name = 'paid' where id = 2; delete from orders where id = 3");
    const mend = await shop.mend();
    expect([found(mend), await shop.live()]).toEqual([
      { matching: 1, missing: 1, extra: 2 },
      await shop.truth(),
    ]);
    expect(mend.cautions).toMatchObject([{ code: 'DELETES_NOT_BACKED_UP' }]);
    expect((await shop.runJob({})).outcomes).not.toHaveProperty('deadLettered');

    await shop.tamper('drop table SINK');
    await shop.edit({ sink: { keys: ['id'], createTable: true } });
    await shop.runJob({});
    expect(await shop.live()).toEqual(await shop.truth());

    await shop.tamper('drop table SINK');
    const sql = 'select id, coalesce(total, 10) as total from orders';
    await shop.edit({ sql, sink: { keys: ['total'], createTable: true } });
    expect((await shop.runJob({})).outcomes).toMatchObject({ deadLettered: 1 });
    expect(await shop.rows('id, ums_active_')).toContainEqual(['1', '1']);
  });

  it('deletes the very rows that were invented, whatever their keys read as, and keeps them out of the backup', async () => {
    const shop = await openAudited({ columns: 'id text primary key, name text, total int' });
    await shop.load();
    await shop.tamper("insert into SINK (id, ums_active_) values ('01', 1), ('one', 1)");
    const mend = await shop.mend();
    expect([mend.verification.mended, mend.cautions, await shop.live()]).toEqual([
      2,
      undefined,
      await shop.truth(),
    ]);
    expect((await shop.runJob({})).outcomes).toEqual({ stale: 3 });
  });

  it('reports the live rows that have no key, which it cannot delete', async () => {
    const shop = await openAudited({ columns: 'id int unique, name text, total int' });
    await shop.load();
    await shop.tamper('insert into SINK (total, ums_active_) values (1, 1), (2, 1), (3, 0)');
    const mend = await shop.mend();
    expect([found(mend), mend.verification.mended]).toEqual([{ matching: 3, extra: 2 }, 0]);
    expect(mend.verification.examples).toContainEqual({ finding: 'extra', key: { id: 'null' } });
    expect(found(await shop.runJob({ verify: true }))).toEqual({ matching: 3, extra: 2 });
  });

  it.each(['\x01', '","', '"'])('tells keys apart that differ only in where they have %j', async (mark) => {
    const shop = await openAudited({
      rows: 0,
      columns: 'a text, b text, primary key (a, b)',
      sql: "select split(name, '/')[0] as a, split(name, '/')[1] as b from orders",
      sink: { keys: ['a', 'b'] },
    });
    await shop.origin.run(`insert into orders values (1, 'a${mark}b/c', 0), (2, 'a/b${mark}c', 0)`);
    await shop.load();
    await shop.origin.run('delete from orders where id = 2');
    const mend = await shop.mend({ sourceKeys: ['name'] });
    expect([found(mend), mend.verification.mended]).toEqual([{ matching: 1, extra: 1 }, 1]);
  });

  it('finds extra rows under a computed key, and leaves those of a shared table alone', async () => {
    const computed = await openAudited({ sql: 'select id + 100 as id, name, total from orders' });
    await computed.load();
    await computed.origin.run('delete from orders where id = 1');
    const mended = await computed.mend();
    expect([found(mended), mended.cautions]).toMatchObject([
      { matching: 2, extra: 1 },
      [{ code: 'DELETES_NOT_BACKED_UP' }],
    ]);
    expect((await computed.live()).map(([id]) => id)).toEqual(['102', '103']);

    const shop = await drifted();
    const definition = shop.define({ read: 'origin', repair: true });
    const sharedTables = [`postgresql.dw.postgres.${shop.name} public`];
    const mend = await shop.outcome(
      await shop.jobs.start({ ...definition, surroundings: { ...definition.surroundings, sharedTables } }),
    );
    expect([found(mend).extra, await shop.live()]).toEqual([
      null,
      expect.arrayContaining([['99', 'invented', null]]),
    ]);
    expect(mend.verification.verdict).toContain('Extra rows were not checked.');
  });
});

it('a mirror is loaded, audited and mended table by table', async () => {
  const origin = await openOrigin(`
    create table orders (id int primary key, name text); insert into orders values (1, 'a'), (2, 'b');
    create table "Lines" (order_id int, code text, primary key (code, order_id)); insert into "Lines" values (1, 'x'), (1, 'y');
    create table unused (id int primary key); create table secrets (id int primary key); insert into secrets values (1);
    create table log (line text)`);
  const shop = await openMirror({
    sources: [
      {
        namespace: SHOP,
        topic: `shop.${origin.schema}.*`,
        format: 'debezium',
        origin: 'postgresql.dw.postgres.*',
      },
    ],
    tables: { exclude: ['secrets'] },
  });
  const load = await shop.runJob({ read: 'origin' });
  expect([load.outcomes, await shop.tables()]).toEqual([{ written: 4 }, ['lines', 'orders']]);
  expect(load.cautions.map(({ reason }) => reason)).toEqual([expect.stringMatching(/"log".*no primary key/)]);
  const inserted = await origin.change('orders', 'c', "insert into orders values (3, 'c')");
  expect(await shop.write({ ...inserted, topic: `shop.${origin.schema}.orders` })).toEqual({
    orders: { written: 1 },
  });

  await origin.run(`delete from "Lines" where code = 'x'; update orders set name = 'lost' where id = 1`);
  const audit = await shop.runJob({ read: 'origin', verify: true });
  expect(found(audit)).toEqual({ matching: 3, differing: 1, extra: 1 });
  expect(audit.verification.examples.map(({ table, key }) => [table, key])).toEqual([
    ['orders', { id: '1' }],
    ['lines', { code: 'x', order_id: '1' }],
  ]);
  expect(found(await shop.runJob({ read: 'origin', repair: true, tables: ['lines'] }))).toEqual({
    matching: 1,
    extra: 1,
  });
  expect(await shop.live('lines', 'code')).toEqual([['y']]);
  await query(`insert into ${shop.schema}.orders values (9, 'invented', 1, now(), 1)`);
  expect(found(await shop.runJob({ verify: true }))).toEqual({ matching: 5, extra: 1 });
  await origin.run('drop table "Lines"');
  const ofDropped = await shop.runJob({ read: 'origin', verify: true });
  expect(ofDropped.verification.notChecked).toContainEqual(
    expect.stringMatching(/"lines".*No origin has it/),
  );
  expect(ofDropped.verification.examples).toContainEqual({
    table: 'lines',
    finding: 'extra',
    key: { code: 'y', order_id: '1' },
  });
  // Its user may only have lost the right to see the table.
  expect((await shop.runJob({ read: 'origin', repair: true })).outcome).toBe('differs');
  expect(await shop.live('lines', 'code')).toEqual([['y']]);
  await query(`drop table ${shop.schema}.lines`);
  expect((await shop.runJob({ read: 'origin', verify: true })).outcome).toBe('unproven');
});

it('a view is built from a load, audited down to its answer, and mended', async () => {
  const origin = await openOrigin(
    "create table orders (id int primary key, name text, total int); insert into orders values (1, 'a', 1), (2, 'a', 2), (3, 'b', 4)",
  );
  const view = await openView({
    keys: ['name'],
    sources: [
      {
        namespace: ORDERS,
        format: 'debezium',
        origin: 'postgresql.dw.postgres.orders',
        originSchema: origin.schema,
      },
    ],
    inputs: { orders: { source: sourceOf('orders') } },
    sql: 'select name, sum(total) as total from orders group by name',
  });
  const run = (job) => view.runJob({ read: 'origin', settleSeconds: 0, ...job });
  expect((await run({})).error).toBeUndefined();
  expect(await view.rows('name, total')).toEqual([
    ['a', '3'],
    ['b', '4'],
  ]);
  expect(found(await run({ verify: true }))).toEqual({ matching: 5 });

  await origin.run('delete from orders where id = 3; update orders set total = 7 where id = 1');
  await query(
    `insert into ${view.name} (name, total, ums_id_, ums_ts_, ums_active_) values ('z', 0, 1, '2020-01-01', 1)`,
  );
  expect(found(await run({ verify: true }))).toEqual({ matching: 3, differing: 1, extra: 2 });
  expect((await run({ repair: true })).verification.notChecked).toEqual([expect.stringContaining('inputs')]);
  expect(await view.rows('name, total')).toEqual([['a', '9']]);
  expect((await view.status()).diagnosis).toContain('An audit has found');
  await run({ verify: true });
  expect((await view.status()).diagnosis).not.toContain('An audit has found');
  expect(found(await view.runJob({ verify: true }))).toEqual({ matching: 1 });
});
