import { expect, inject, it, onTestFinished, vi } from 'vitest';
import { LIMITS } from '../../shared/sql/limits.ts';
import { dumpObjects } from '../stored-formats/fixtures.ts';
import { startProxy } from '../stores/contract/proxy.ts';
import { postgresEvent } from '../support/changes.ts';
import { query, SYSTEM_COLUMNS, uniqueName } from '../support/database.ts';
import { changesOf, keyedInput, openView, sourceOf } from '../support/view.ts';

const orders = changesOf('orders', 'id:int, customer:int, amount:decimal');
const customers = changesOf('customers', 'id:int, tier:string');
const TOTALS = 'select customer as id, sum(amount) as total from orders group by customer';
const THREE = orders(['i', 1, 1, 1, '1'], ['i', 1, 2, 2, '20'], ['i', 1, 3, 2, '3']);
const WITH_TIER = {
  inputs: { orders: keyedInput('orders'), customers: keyedInput('customers') },
  sql: 'select c.id, tier, sum(amount) as total from orders o join customers c on c.id = o.customer group by c.id, tier',
};

async function expireBackup(objects) {
  for (const key of Object.keys(await dumpObjects(objects)))
    if (key.startsWith('backup/')) await objects.delete(key);
}

it('an edit needs no backup, deletes the rows that the new query lacks, and can be taken back', async () => {
  const { write, edit, keepViews, rows, status, schema } = await openView({ sql: TOTALS });
  await write(THREE);
  await edit({
    sql: 'select customer as id, count(*) as count from orders where amount > 2 group by customer',
  });
  expect(await write(orders(['i', 1, 4, 3, '1']))).toEqual({ orders: { written: 1 } });
  expect([await rows('id'), (await status()).health]).toEqual([[['1'], ['2'], ['3']], 'waiting']);
  await keepViews();
  expect([await rows('id, total, count'), (await status()).health]).toEqual([[['2', null, '2']], 'healthy']);

  await edit();
  await keepViews();
  expect(await rows('id, total')).toEqual([
    ['1', '1'],
    ['2', '23'],
    ['3', '1'],
  ]);
  expect(
    await query(
      `select count(distinct split_part(tablename, '_', 1)) from pg_tables where schemaname = '${schema}' and tablename like 'g%'`,
    ),
  ).toEqual([['1']]);
});

it('the old answer stays, and follows live changes, until a new input has its history', async () => {
  const { write, edit, keepViews, fillHistory, rows, status, drain } = await openView({ sql: TOTALS });
  await write(THREE, customers(['i', 1, 2, 'gold']));
  await edit(WITH_TIER);
  expect(await write(customers(['i', 1, 3, 'new']))).toEqual({ customers: { parked: 1 } });
  await drain();
  await write(orders(['i', 1, 4, 3, '5']));
  await keepViews();
  expect(await rows('id, total')).toEqual([
    ['1', '1'],
    ['2', '23'],
    ['3', '5'],
  ]);
  expect(await status()).toMatchObject({ health: 'warning', view: { rebuild: { stage: 'history' } } });
  await fillHistory();
  expect([await rows('id, tier, total'), (await status()).health]).toEqual([
    [
      ['2', 'gold', '23'],
      ['3', 'new', '5'],
    ],
    'healthy',
  ]);
});

it.each([
  ['lost', (schema) => `drop schema ${schema} cascade`],
  [
    'older',
    (schema) =>
      `update ${schema}.head set body = regexp_replace(body, '"version":"[0-9]+"', '"version":"1"')`,
  ],
])('a state that is %s is noticed, and a Job restores it', async (_, damage) => {
  const { write, rows, status, runJob, schema } = await openView({ sql: TOTALS });
  await write(THREE);
  await query(damage(schema));
  await write(orders(['i', 1, 4, 1, '5']));
  expect([await rows('id'), await status()]).toMatchObject([
    [['1'], ['2']],
    { health: 'warning', diagnosis: expect.stringContaining('Its state was lost') },
  ]);
  await runJob({});
  expect([await rows('total'), (await status()).health]).toEqual([[['6'], ['23']], 'healthy']);
});

it('a lost state is not rebuilt from a backup that has fewer keys', async () => {
  const { write, rows, status, runJob, schema, objects } = await openView({ sql: TOTALS });
  await write(THREE);
  await expireBackup(objects);
  await query(`drop schema ${schema} cascade`);
  await write(orders(['i', 1, 4, 1, '5']));
  await runJob({});
  expect([await rows('total'), (await status()).diagnosis]).toEqual([
    [['1'], ['23']],
    expect.stringContaining('with 3 keys, and the backup has only 1'),
  ]);
});

it('an edited input whose backup lacks some of its rows keeps the old answer, and the edit can be taken back', async () => {
  const { write, edit, fillHistory, rows, status, objects } = await openView({ sql: TOTALS });
  await fillHistory();
  await write(THREE);
  await expireBackup(objects);
  await write(orders(['i', 1, 4, 1, '5']));
  const withSteps = (more?) => ({
    inputs: {
      orders: keyedInput('orders', { steps: [{ sql: 'select * from orders where id > 1' }], ...more }),
    },
  });
  await edit(withSteps());
  await fillHistory();
  await write(orders(['i', 1, 5, 1, '1']));
  expect([await rows('total'), (await status()).diagnosis]).toEqual([
    [['6'], ['23']],
    expect.stringContaining('The backup lacks 3 of the rows'),
  ]);
  await edit();
  await fillHistory();
  expect([await rows('total'), (await status()).health]).toEqual([[['7'], ['23']], 'healthy']);
  await edit(withSteps({ startEmpty: true }));
  await fillHistory();
  expect([await rows('total'), (await status()).health]).toEqual([[['6']], 'healthy']);
});

it('a declared column that no message has, and changes without a key, are pointed out', async () => {
  const columns = { customer: 'int', amont: 'decimal', unused: 'int' };
  const misspelt = await openView({
    sql: TOTALS.replace('amount', 'amont'),
    inputs: { orders: keyedInput('orders', { columns }) },
  });
  await misspelt.write(THREE);
  expect(await misspelt.status()).toMatchObject({
    health: 'warning',
    diagnosis: expect.stringContaining('the column "amont"'),
  });

  const source = sourceOf('orders');
  const keyless = await openView({
    sql: TOTALS,
    inputs: { orders: { source } },
    sources: [{ namespace: source, format: 'debezium' }],
  });
  await keyless.write(postgresEvent('c', 1, { id: 1, customer: 1, amount: 2 }));
  expect((await keyless.status()).diagnosis).toContain('counts twice');
  await keyless.edit({ inputs: { orders: { source, keys: [] } } });
  await keyless.keepViews();
  expect([await keyless.rows('total'), (await keyless.status()).health]).toEqual([[['2']], 'healthy']);
});

it('an edit that cannot be bound, or that changes the keys of a filled table, leaves the table and says why', async () => {
  const { write, edit, keepViews, rows, status, name } = await openView({ sql: TOTALS });
  await write(THREE);
  await edit({ sql: TOTALS.replace('amount', 'amont') });
  await keepViews();
  await write(orders(['u', 2, 1, 1, '2']));
  expect([await rows('total'), (await status()).diagnosis]).toEqual([
    [['2'], ['23']],
    expect.stringContaining('Unknown column "amont"'),
  ]);

  await edit({
    sql: 'select amount, count(*) as count from orders group by amount',
    sink: { namespace: `postgresql.dw.postgres.${name}`, keys: ['amount'], createTable: true },
  });
  await keepViews();
  expect(await status()).toMatchObject({
    health: 'failing',
    diagnosis: expect.stringContaining("The sink's keys have changed"),
  });
  await query(`drop table ${name}`);
  await keepViews();
  expect([await rows('amount'), (await status()).health]).toEqual([[['2'], ['3'], ['20']], 'healthy']);
});

it('a large rebuild shows its progress, takes live changes meanwhile, and cuts over at once', {
  timeout: 180_000,
}, async () => {
  const clock = { nowMs: Date.now(), now: () => clock.nowMs, sleep: async () => {} };
  const { write, edit, keepViews, rows, status } = await openView({
    sql: 'select 1 as id, count(*) as total from orders where id < 5',
    ports: { clock },
  });
  await write(orders(...Array.from({ length: 21_000 }, (_, id) => ['i', 1, id, 1, '1'])));
  await edit({ sql: 'select 1 as id, count(*) as total from orders where id % 100 = 0' });
  // With this long it may build, but not begin a cutover.
  await keepViews(clock.nowMs + 15_000);
  await write(orders(['d', 2, 0, null, null]));
  expect([await rows('total'), (await status()).view.rebuild]).toMatchObject([
    [['4']],
    { stage: 'building', rowsRead: 21_000 },
  ]);
  await keepViews();
  expect(await rows('total')).toEqual([['209']]);
});

it('a table that is dropped is filled again, and the rows of an earlier owner go or are reported', async () => {
  const name = uniqueName('v');
  await query(`create table ${name} (id int primary key, total numeric, ${SYSTEM_COLUMNS});
    insert into ${name} values (8, 1, 5, '2024-01-01', 1), (1, 9, ${2n ** 60n}, '2024-01-01', 1)`);
  const { write, rows, errorRows } = await openView({ name, sql: TOTALS });
  await write(THREE);
  expect([await rows('id'), await errorRows()]).toMatchObject([[['1'], ['2']], [{ code: 'FOREIGN_ROW' }]]);
  await query(`drop table ${name}`);
  await write(orders(['i', 1, 4, 3, '5']));
  expect([await rows('id, total'), await errorRows()]).toEqual([
    [
      ['1', '1'],
      ['2', '23'],
      ['3', '5'],
    ],
    [],
  ]);
});

it.each(['state', 'sink'])(
  'rows are parked while the database of its %s is down, and nothing is lost',
  async (part) => {
    const [name, proxy] = [uniqueName('v'), await startProxy(Number(new URL(inject('postgresUrl')).port))];
    onTestFinished(() => proxy.stop());
    const { write, drain, rows, status } = await openView({
      name,
      sql: TOTALS,
      instances: [{ system: 'postgresql', name: 'far', url: `postgres://postgres@127.0.0.1:${proxy.port}` }],
      state: `postgresql.${part === 'state' ? 'far' : 'dw'}.postgres`,
      sink: { namespace: `postgresql.${part === 'state' ? 'dw' : 'far'}.postgres.${name}` },
    });
    await write(THREE);
    proxy.goDown();
    expect(await write(orders(['d', 2, 1, null, null]))).toEqual({ orders: { parked: 1 } });
    expect(await status()).toMatchObject({
      health: 'failing',
      view: { outboxSince: part === 'sink' ? expect.any(String) : null },
    });
    proxy.isDown = false;
    await vi.waitFor(async () => expect([await drain(), await rows('id')].at(1)).toEqual([['2']]), {
      timeout: 30_000,
      interval: 500,
    });
  },
);

it('a change that reaches too many rows is parked alone, and names its join', async () => {
  const { write, rows, parked } = await openView(WITH_TIER);
  await write(THREE, customers(['i', 1, 1, 'a'], ['i', 1, 2, 'b']));
  const usual = LIMITS.viewFanOut;
  onTestFinished(() => void Object.assign(LIMITS, { viewFanOut: usual }));
  Object.assign(LIMITS, { viewFanOut: 3 });
  expect(await write(customers(['u', 2, 1, 'c'], ['u', 2, 2, 'd']))).toEqual({
    customers: { written: 1, parked: 1 },
  });
  expect([await rows('tier'), (await parked())[0].reason]).toEqual([
    [['b'], ['c']],
    expect.stringContaining('The join at line 1'),
  ]);
});

it('a verify finds the rows that differ from the batch answer over the backup, and a Job mends them', async () => {
  const { write, runJob, name } = await openView(WITH_TIER);
  await write(
    THREE,
    orders(['i', 1, 4, 3, '5']),
    customers(['i', 1, 1, 'a'], ['i', 1, 2, 'b'], ['i', 1, 3, 'c']),
  );
  const verify = async () => (await runJob({ verify: true })).verification;
  expect((await verify()).keys).toMatchObject({ matching: 3, missing: 0, differing: 0 });
  await query(`delete from ${name} where id = 1; update ${name} set total = 0 where id = 2`);
  expect((await verify()).examples).toEqual([
    { finding: 'missing', key: { id: '1' } },
    { finding: 'differing', key: { id: '2' }, columns: ['total'] },
  ]);
  await runJob({});
  expect((await verify()).keys).toMatchObject({ matching: 3, missing: 0, differing: 0 });
});
