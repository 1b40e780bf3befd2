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

it.each([
  ["select min(id) as id, count(*) as n from orders group by window(at, '1 hour')", ['1 2', '3 1']],
  ["select min(id) as id, count(*) as n from orders group by session_window(at, '15 minutes')", ['1 3']],
  [
    'select * from orders match_recognize (order by at measures A.id as id, B.id as n pattern (A B))',
    ['1 2', '2 3'],
  ],
  ['select min(id) as id, spread(id) as n from orders', ['1 2']],
])('%s is previewed as a view and as a step', async (sql, wanted) => {
  const { admin, ann, view, grants, grant } = await openWithView();
  const javascript = 'return Math.max(...id) - Math.min(...id)';
  await admin.post('/udfs', {
    name: 'spread',
    parameters: 'id int',
    returns: 'int',
    aggregate: true,
    javascript,
  });
  const times = ['10:45', '10:55', '11:05'].map((time, index) => [
    'i',
    1,
    index + 1,
    `2024-03-05 ${time}:00`,
  ]);
  const messages = [changesOf('orders', 'id:int, at:datetime')(...times)];
  const sink = { ...view.sink, keys: ['id'] };
  const step = {
    name: 'step',
    source: sourceOf('orders'),
    steps: [{ sql }],
    sink: { ...sink, mode: 'append' },
  };
  const previewOf = async (flow) =>
    (await ann.call('POST', '/projects/shop/preview', { flow, messages })).body;
  const flows = [
    { ...view, sql: `select distinct id, n from (${sql})`, sink: { ...sink, keys: ['id', 'n'] } },
    step,
  ];

  for (const flow of sql.includes('spread') ? flows : [])
    expect(JSON.stringify(await previewOf(flow))).toMatch(/Unknown function \W+spread/);
  await grant({ namespaces: [...grants.namespaces, sink.namespace], udfs: ['spread'] });
  for (const flow of flows) {
    const { steps } = await previewOf(flow);
    expect(steps[0].tables[0].rows.map(([id, n]) => `${id} ${n}`).sort()).toEqual(wanted);
  }
});
