import { expect, it, vi } from 'vitest';
import { openShop } from '../support/api.ts';
import { query, uniqueName } from '../support/database.ts';
import { changesOf, keyedInput, sourceOf } from '../support/view.ts';

const orders = changesOf('orders', 'id:int, customer:int');
const SQL = 'select customer, count(*) as count from orders group by customer';

async function openWithView() {
  const [shop, name] = [await openShop(), uniqueName('v')];
  const view = {
    name,
    kind: 'view',
    inputs: { orders: keyedInput('orders') },
    sql: SQL,
    sink: { namespace: `postgresql.dw.postgres.${name}`, keys: ['customer'], createTable: true },
  };
  const allow = (...more) =>
    shop.grant({ namespaces: [...shop.grants.namespaces, view.sink.namespace, ...more] });
  await allow();
  return {
    ...shop,
    view,
    allow,
    path: `/projects/shop/flows/${name}`,
    rows: () => query(`select customer, count from ${name} where ums_active_ = 1 order by 1`),
  };
}

it('a view needs grants of its inputs, and of a state apart from its sink', async () => {
  const { ann, view } = await openWithView();
  const refusal = async (changes) =>
    (await ann.call('POST', '/projects/shop/flows', { ...view, ...changes })).body.message;
  expect(await refusal({ inputs: { ...view.inputs, customers: keyedInput('customers') } })).toContain(
    `needs "${sourceOf('customers')}"`,
  );
  expect(await refusal({ state: 'postgresql.dw.other' })).toContain('needs "postgresql.dw.other.*"');
});

it('a new view starts from the backup, is previewed, and shows its error rows', async () => {
  const { ann, send, view, path, rows } = await openWithView();
  await send(orders(['i', 1, 1, 7], ['i', 1, 2, null]));
  const misspelt = await ann.call('POST', '/projects/shop/flows', {
    ...view,
    sql: `${SQL} having max(amont) > 0`,
  });
  expect(misspelt.body.message).toContain('Unknown column "amont"');
  expect(
    await ann.post('/projects/shop/preview', {
      flow: view,
      messages: [orders(['i', 1, 5, 8], ['i', 1, 6, 8])],
    }),
  ).toMatchObject({
    steps: [{ tables: [{ rows: [['8', '2']] }] }],
    sink: { createTable: expect.stringContaining('create table'), totals: { send: 1 } },
  });

  await ann.post('/projects/shop/flows', view);
  await vi.waitFor(async () => expect(await rows()).toEqual([['7', '1']]), { timeout: 20_000 });
  await send(orders(['i', 1, 3, 7]));
  expect(await rows()).toEqual([['7', '2']]);
  expect(await ann.get(`${path}/status`)).toMatchObject({
    health: 'warning',
    view: { errorRows: 1, inputRows: 3 },
    tables: [{ table: 'orders' }],
  });
  expect((await ann.get(`${path}/error-rows`)).items).toMatchObject([
    { code: 'NULL_KEY', row: { count: '1' } },
  ]);
});

it('an edit that adds an input without a backup is refused, unless it is to start empty', async () => {
  const { ann, send, view, path, allow } = await openWithView();
  await allow(sourceOf('customers'), 'postgresql.dw.other.*');
  await ann.post('/projects/shop/flows', view);
  await send(orders(['i', 1, 1, 7]));
  const adding = (more) =>
    ann.edit(path, { inputs: { ...view.inputs, customers: keyedInput('customers', more) } });
  expect((await adding({})).body.message).toContain('set startEmpty: true');
  expect((await ann.edit(path, { state: 'postgresql.dw.other' })).body.message).toContain(
    'Its state cannot move',
  );
  expect((await adding({ startEmpty: true })).status).toBe(200);
});
