import { expect, inject, it, vi } from 'vitest';
import { ErasureLog } from '../../shared/storage/erasure-log.ts';
import { canal, dms, json, maxwell, postgresEvent, sourceOf } from '../support/changes.ts';
import { query, uniqueName } from '../support/database.ts';
import { ORDERS, ums } from '../support/messages.ts';
import { change, openMirror } from '../support/mirror.ts';
import { keepVersions, newBucket } from '../support/objects.ts';
import { found, openAudited } from '../support/origin.ts';
import { BACKUP, openPlatform } from '../support/platform.ts';
import { eraseOn, eraseStep, foldersWith, hasText, traceOn } from '../support/rows.ts';
import { flowInto } from '../support/stream.ts';
import { changesOf, keyedInput, openView } from '../support/view.ts';

const NAME = 'Erased Name';
const named = (...changes) => ums('id:int, name:string', changes);
const ONE = [{ id: '1' }];

it('removes a key from the backup, letters, parked rows, reports and the sink, and leaves its neighbours where they were', async () => {
  const shop = await openPlatform({ columns: 'id int primary key, name varchar(11)' });
  await shop.send(named(['i', 1, 1, NAME], ['i', 2, 2, 'kept']));
  await shop.send(named(['u', 3, 1, `${NAME}, too long`], ['i', 4, 3, 'also far too long']));
  await query(`update ${shop.name} set name = ''`);
  const { runId } = await shop.runJob({ verify: true });
  await shop.edit({ paused: true });
  await shop.send(named(['u', 5, 1, NAME], ['u', 6, 2, 'parked']));
  const counts = {
    [`postgresql.dw.postgres.${shop.name}`]: 1,
    backup: 3,
    'dead letters': 1,
    'parked batches': 1,
    "Jobs' reports": 1,
  };

  const plan = await eraseOn(shop, ONE, { by: undefined });
  expect([plan.state, plan.rows]).toEqual(['planned', counts]);
  expect(await foldersWith(shop.objects, NAME)).toEqual(['backup', 'dead-letters', 'parked']);

  const erased = await eraseOn(shop, ONE);
  expect([erased.state, erased.rows, erased.unreached[0]]).toEqual([
    'done',
    counts,
    expect.stringContaining('Kafka'),
  ]);
  expect(await foldersWith(shop.objects, NAME)).toEqual([]);
  expect(
    (await shop.jobs.status({ project: 'shop', runId })).verification.examples.map(({ key }) => key.id),
  ).toEqual(['2', '3']);
  expect([(await shop.deadLetters())[0].rows, (await shop.parked())[0].rows]).toEqual([[1], [1]]);
  expect(
    (await traceOn(shop, { id: '2' })).changes.map(({ offset, position }) => [offset, position]),
  ).toEqual([
    [0, 1],
    [2, 1],
  ]);
  expect((await traceOn(shop, { id: '1' })).verdict).toContain('root erased this key');

  await shop.edit({});
  await shop.drain();
  await shop.redrive();
  await shop.runJob({ repair: true });
  expect(await shop.write(named(['u', 9, 1, NAME], ['i', 9, 4, 'new']))).toEqual({ written: 1, skipped: 1 });
  expect(await shop.rows('id, name')).toEqual([
    ['2', 'parked'],
    ['4', 'new'],
  ]);
  expect(await foldersWith(shop.objects, NAME)).toEqual([]);
});

it.each([
  ['int', 7, '007'],
  ['datetime', '2026-01-01 10:00:00', '2026-01-01T11:00:00+01:00'],
  ['string', 'b68a35a7-17ad-35b3-af2a-ae46edb4545b', 'B68A35A7-17AD-35B3-AF2A-AE46EDB4545B'],
])('finds a key of type %s in another spelling, everywhere', async (type, sent, given) => {
  const shop = await openPlatform();
  const message = ums(`id:${type}, name:string`, [['i', 1, sent, NAME]]);
  await shop.send(message);
  expect(Object.values((await eraseOn(shop, [{ id: given }], { by: undefined })).rows)).toEqual([1, 1]);
  expect((await eraseOn(shop, [{ id: given }])).number).toBe(1);
  await shop.send(message);
  expect([await shop.rows('id'), await foldersWith(shop.objects, NAME)]).toEqual([[], []]);
});

it('tells apart binary keys that are no text', async () => {
  const shop = await openPlatform();
  await shop.send(
    ums('id:binary, name:string', [
      ['i', 1, 'gA==', NAME],
      ['i', 2, 'gQ==', NAME],
    ]),
  );
  await eraseOn(shop, [{ id: 'gA==' }, { id: 'gQ==' }]);
  expect(await shop.rows('id')).toEqual([]);
});

it('refuses a key of the wrong type, and warns of one that no message has', async () => {
  const shop = await openPlatform();
  await shop.send(named(['i', 1, 1, NAME]));
  await expect(eraseOn(shop, [{ id: 'one' }])).rejects.toThrow("not of that column's type, int");
  expect((await eraseOn(shop, [{ id: '2' }])).unreached[0]).toContain('No message in the backup');
});

const row = { id: NAME, name: 'x' };
const other = { id: 'kept', name: 'y' };
const text = { mysqlType: { id: 'varchar(20)', name: 'varchar(10)' } };
it.each([
  [
    'debezium',
    {},
    [
      { key: json({ id: NAME }), value: postgresEvent('c', 8, row) },
      { key: json({ id: NAME }) },
      postgresEvent('c', 16, other),
    ],
  ],
  [
    'connect',
    {},
    [
      { key: json({ id: NAME }), value: json(row) },
      { key: json({ id: NAME }) },
      { key: json({ id: 'kept' }), value: json(other) },
    ],
  ],
  ['canal', {}, [canal('INSERT', [row, other], { ...text, sql: `insert '${NAME}'` })]],
  [
    'maxwell',
    {},
    [{ key: json({ 'pk.id': NAME }), value: maxwell('insert', row) }, maxwell('insert', other)],
  ],
  ['dms', {}, [dms('insert', row), dms('insert', other)]],
])('remembers nothing of a key that is itself personal, with %s', async (format, source, messages) => {
  const shop = await openPlatform({ sources: sourceOf(format, source) });
  await shop.send(...messages);
  await eraseOn(shop, [{ id: NAME }]);
  await shop.send(...messages);
  await shop.runJob({ repair: true });
  expect([await shop.rows('id'), await foldersWith(shop.objects, NAME), await shop.deadLetters()]).toEqual([
    [['kept']],
    [],
    [],
  ]);
  expect(await new ErasureLog(shop.objects, 'shop').all()).toMatchObject([
    { by: 'root', at: '2026-01-01T00:00:00.000Z', keyCount: 1 },
  ]);
});

it('reaches a table by a renamed column, by a computed key, or by its changes, and says which it cannot', async () => {
  const [log, computed, blind] = [uniqueName(), uniqueName(), uniqueName()];
  const append = { mode: 'append', keys: [] };
  const shop = await openPlatform({
    sql: 'select id, name from orders',
    backups: [
      flowInto(log, { name: 'log', sql: 'select customer as who, name from orders', sink: append }),
      flowInto(computed, { name: 'computed', sql: "select concat('c', customer) as id, name from orders" }),
      flowInto(blind, { name: 'blind', sql: 'select name from orders', sink: append }),
      {
        name: 'hook',
        source: ORDERS,
        stopped: true,
        sink: { namespace: 'http.hook.api.orders', mode: 'append' },
      },
      BACKUP,
    ],
    instances: [{ system: 'http', name: 'hook', url: 'http://127.0.0.1:9' }],
  });
  const order = (...changes) => ums('id:int, customer:int, name:string', changes);
  await shop.send(
    order(['i', 1, 1, 7, NAME], ['i', 2, 2, 7, NAME], ['i', 3, 3, 8, 'kept'], ['u', 4, 2, 8, 'kept']),
  );

  const { unreached } = await eraseOn(shop, [{ customer: '7' }]);
  expect(await shop.rows('id')).toEqual([['2'], ['3']]);
  expect([await shop.rows('who', log), await shop.rows('id', computed)]).toEqual([[['8'], ['8']], [['c8']]]);
  expect(unreached).toEqual(
    expect.arrayContaining([expect.stringContaining(blind), expect.stringContaining('http.hook.api.orders')]),
  );
});

it('takes one table of a mirror, and a row that only the origin has brought, which no load or mend brings back', async () => {
  const mirror = await openMirror();
  await mirror.write(
    change('orders', 'c', 8, { id: 1, name: NAME }),
    change('customers', 'c', 16, { id: 1, name: 'kept' }),
  );
  await eraseOn(mirror, ONE);
  await mirror.runJob({ repair: true });
  expect([
    await mirror.live('orders'),
    await mirror.live('customers'),
    await foldersWith(mirror.objects, NAME),
  ]).toEqual([[], [['1']], []]);

  const shop = await openAudited();
  await shop.origin.run(`update orders set name = '${NAME}' where id = 1`);
  await shop.load();
  await eraseOn(shop, ONE);
  await shop.load();
  expect(found(await shop.mend())).toEqual({ matching: 2 });
  expect([await shop.rows('id'), await foldersWith(shop.objects, NAME)]).toEqual([[['2'], ['3']], []]);
});

it("removes the rows from a view's state, its answer and the deleted rows of its sink", async () => {
  const view = await openView({
    keys: ['name'],
    inputs: { orders: keyedInput('orders'), customers: keyedInput('customers') },
    sql: 'select c.name, sum(o.total) as total from orders o join customers c on c.id = o.customer group by c.name',
  });
  const [customers, orders] = [
    changesOf('customers', 'id:int, name:string'),
    changesOf('orders', 'id:int, customer:int, total:int'),
  ];
  await view.fillHistory();
  await view.write(
    customers(['i', 1, 1, NAME], ['i', 1, 2, 'kept']),
    orders(['i', 1, 1, 1, 5], ['i', 1, 2, 2, 6], ['i', 1, 3, 3, 7]),
  );
  await view.fillHistory();
  const state = async () => {
    const tables = await query(`select tablename from pg_tables where schemaname = '${view.schema}'`);
    return JSON.stringify(
      await Promise.all(tables.map(([table]) => query(`select * from ${view.schema}.${table}`))),
    );
  };
  expect(await state()).toContain(NAME);

  const source = 'kafka.local.shop.customers';
  expect((await eraseOn(view, ONE, { source })).rows).toMatchObject({
    [`input "customers" of view "${view.name}"`]: 1,
  });
  expect(await state()).not.toContain(NAME);
  expect(await query(`select name, total from ${view.name}`)).toEqual([['kept', '6']]);
  await eraseOn(view, [{ customer: '2' }]);
  await view.runJob({});
  expect([await query(`select name from ${view.name}`), (await view.status()).health]).toEqual([
    [],
    'healthy',
  ]);
});

it('waits for batches and runs that began before it, and has a stopped run begin again', async () => {
  const shop = await openPlatform();
  await shop.send(named(['i', 1, 1, NAME], ['i', 2, 2, 'kept']));
  const launch = vi.spyOn(shop.launcher, 'launch').mockResolvedValueOnce();
  const address = await shop.jobs.start(shop.define({ snapshot: true }));
  await shop.jobHandler.plan({ start: { ...address, attempt: 1 }, execution: 'local', after: 'none' });
  await shop.jobHandler.work({ run: address, phase: 'read', unit: 0 }, Number.POSITIVE_INFINITY);
  launch.mockRestore();
  expect(await foldersWith(shop.objects, NAME)).toContain('job-work');

  const slow = { minOverlapMs: 60_000 };
  expect((await eraseStep(shop, ONE, slow)).waitingFor).toContain(address.runId);
  await shop.jobs.stop(address);
  expect(await eraseStep(shop, ONE, slow)).toMatchObject({ state: 'waiting', number: 1 });
  shop.clock.nowMs += 60_000;
  expect(await eraseOn(shop, ONE, slow)).toMatchObject({ state: 'done', number: 1 });
  expect(await foldersWith(shop.objects, NAME)).toEqual([]);
  await shop.jobs.resume(address);
  expect([(await shop.outcome(address)).state, await shop.rows('id')]).toEqual(['done', [['2']]]);
});

it('goes on after a failure, and is not done while a sink is down', async () => {
  const shop = await openPlatform();
  for (const version of [1, 2, 3]) await shop.send(named(['u', version, 1, NAME]));
  const { use } = shop.ports.connections;
  const down = vi.spyOn(shop.ports.connections, 'use').mockRejectedValue(new Error('down'));
  await expect(eraseOn(shop, ONE)).rejects.toThrow();
  down.mockImplementation(use);
  expect(await eraseOn(shop, ONE)).toMatchObject({ state: 'done', number: 1, rows: { backup: 3 } });
  expect(await shop.rows('id')).toEqual([]);
});

it('names the unreadable messages that may have the key, and empties them when told to', async () => {
  const shop = await openPlatform();
  await shop.send(named(['i', 1, 2, 'kept']), `{"id": 4711, "name": "${NAME}"`, '{"id": 2');
  expect((await eraseOn(shop, [{ id: '4711' }])).unreached).toContainEqual(
    expect.stringContaining('--unreadable'),
  );
  await eraseOn(shop, [{ id: '4711' }], { takesUnreadable: true });
  expect([await foldersWith(shop.objects, NAME), (await shop.deadLetters()).length]).toEqual([[], 1]);
});

it.runIf(inject('s3Endpoint'))("deletes S3's old versions that have the key, and no others", async () => {
  const { objects, ...bucket } = await newBucket();
  await keepVersions(bucket);
  const shop = await openPlatform({ paused: true, ports: { objects } });
  await shop.send(named(['i', 1, 1, NAME]));
  await shop.send(named(['i', 2, 2, 'kept']));
  await shop.edit({ paused: false });
  await shop.drain();
  await shop.runJob({ verify: true });
  const oldWith = async (wanted) => {
    const folders = [];
    for await (const { key, get } of objects.oldVersions(''))
      if (hasText(key, await get(), wanted)) folders.push(key.split('/')[0]);
    return folders;
  };
  expect(await oldWith(NAME)).toEqual(['job-work', 'parked']);
  await eraseOn(shop, ONE);
  expect([await oldWith(NAME), await oldWith('kept')]).toEqual([[], ['parked']]);
});

it.each(['i', 'd'])(
  "removes a sink's other key where nothing else of the row is kept, after an %s",
  async (last) => {
    const versionTable = uniqueName();
    const changes = [
      ['i', 1, 1, NAME],
      ['i', 2, 2, 'kept'],
      [last, 3, 1, NAME],
    ];
    const shop = await openPlatform({ sink: { keys: ['name'], versionTable } });
    await shop.send(named(...changes));
    await eraseOn(shop, ONE);
    expect([await shop.rows('name'), await shop.rows('name', versionTable)]).toEqual([
      [['kept']],
      [['kept']],
    ]);

    const view = await openView({
      inputs: { orders: keyedInput('orders', { keys: ['name'] }) },
      sql: 'select 1 as id, count(*) as n from orders',
    });
    await view.write(changesOf('orders', 'id:int, name:string')(...changes));
    await eraseOn(view, ONE);
    expect(await query(`select id from ${view.schema}.input1_rows`)).toEqual([
      [expect.stringContaining('kept')],
    ]);
  },
);

it("leaves another person's row whose key the steps would make of the erased column alone", async () => {
  const shop = await openPlatform({
    sql: "select coalesce(name, 'none') as name from orders",
    sink: { keys: ['name'] },
  });
  await shop.send(named(['i', 1, 1, NAME], ['i', 2, 2, null]));
  await eraseOn(shop, ONE);
  expect(await shop.rows('name')).toEqual([['none']]);
});

it('finds a row that was written before the table had the erased column, and says where it had only the backup to go by', async () => {
  const shop = await openPlatform({ sql: 'select id from orders', sink: { evolve: true } });
  await shop.send(named(['i', 1, 1, NAME], ['i', 2, 2, 'kept']));
  const plan = await eraseOn(shop, [{ name: NAME }], { by: undefined });
  expect(plan.unreached).toContainEqual(expect.stringContaining('older than the backup'));

  await shop.edit({ sql: 'select id, name from orders' });
  await shop.send(named(['i', 3, 3, NAME]));
  const { unreached } = await eraseOn(shop, [{ name: NAME }]);
  expect([await shop.rows('id'), unreached.join()]).toEqual([
    [['2']],
    expect.not.stringContaining('older than'),
  ]);
});

it('is traced as unfinished until it is done', async () => {
  const shop = await openPlatform();
  await shop.send(named(['i', 1, 1, NAME]));
  await eraseStep(shop, ONE);
  expect((await traceOn(shop, ONE[0])).verdict).toContain('has not finished');
});

it('says when the Flow can no longer work out where a stored change went', async () => {
  const shop = await openPlatform({ sql: 'select name from orders', sink: { keys: ['name'] } });
  await shop.send(named(['i', 1, 1, NAME]));
  await shop.edit({ sql: 'select surname as name from orders' });
  expect((await eraseOn(shop, ONE)).unreached).toContainEqual(expect.stringContaining('cannot process'));
});

it("says that a column other than the source's key may have changed", async () => {
  const shop = await openMirror();
  await shop.write(change('orders', 'c', 1, { id: 1, customer: 42 }));
  const notesFor = async (key) =>
    (await eraseOn(shop, [key], { by: undefined, source: ORDERS })).unreached.join();
  expect(await notesFor({ customer: '42' })).toContain('Erase such a row by id too.');
  expect(await notesFor({ id: '1' })).not.toContain('has ever changed');
});

it('takes no unreadable message for having a short key within a longer number', async () => {
  const shop = await openPlatform();
  await shop.send(named(['i', 1, 42, NAME]));
  const broken = (text) => ({ ...ums('id:int', []), value: `{"broken":${text}` });
  await shop.send(broken(14250), broken(42));
  await eraseOn(shop, [{ id: '42' }], { takesUnreadable: true });
  expect([await foldersWith(shop.objects, ':14250'), await foldersWith(shop.objects, '"broken":42')]).toEqual(
    [['backup', 'dead-letters'], []],
  );
});
