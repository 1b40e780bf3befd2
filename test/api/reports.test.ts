import { describe, expect, inject, test, vi } from 'vitest';
import { openShop } from '../support/api.ts';
import { query, uniqueName } from '../support/database.ts';
import { ORDERS, ums } from '../support/messages.ts';
import { serveView } from '../support/served-view.ts';

/** What the API says of Flows and runs has to be so. */

const [PROJECT, FLOW] = ['/projects/shop', '/projects/shop/flows/orders'];
const order = (id, qty = 1) => ums('id:int, qty:int', [['i', id, id, qty]]);
const grantWarehouse = (admin) =>
  admin.edit(PROJECT, { grants: { namespaces: ['kafka.local.shop.*', 'postgresql.dw.postgres.*'] } });
const BASKET = '{"id": 1, "tags": [{"tag": "new"}], "items": [{"sku": "a"}, {"sku": "b"}]}';

describe('a preview', () => {
  test('ranks a pasted message above the stored rows where ids are offsets, unless it has its own', async () => {
    const { ann, send } = await openShop();
    await ann.post(`${PROJECT}/sources`, { namespace: ORDERS, format: 'json' });
    await send('{"id": 2, "qty": 1}', '{"id": 1, "qty": 1}');
    const effectOf = async (message) =>
      (await ann.post(`${PROJECT}/preview`, { flow: 'orders', messages: [message] })).sink.changes;
    expect(await effectOf('{"id": 1, "qty": 5}')).toMatchObject([{ effect: 'update', after: { qty: '5' } }]);
    expect(await effectOf({ value: '{"id": 1, "qty": 5}', offset: 1 })).toMatchObject([{ effect: 'stale' }]);
  });

  test.each([
    ['a schema', (inferred) => [inferred, []]],
    [
      'SQL',
      () => [
        { format: 'json' },
        [
          {
            sql: "select id, explode(from_json(items, 'array<struct<sku: string>>').sku) as sku from orders",
          },
        ],
      ],
    ],
  ])(
    'warns of keys that drop the rows which %s makes of an array, and so does the status',
    async (_, settingsOf) => {
      const { ann, send, table } = await openShop();
      const { arrays, ...inferred } = await ann.post(`${PROJECT}/infer`, {
        messages: [BASKET],
        rowsFrom: 'items',
      });
      expect(arrays).toEqual(['tags', 'items']);
      const [source, steps] = settingsOf(inferred);
      await ann.post(`${PROJECT}/sources`, { namespace: ORDERS, ...source });
      await ann.edit(FLOW, { steps });
      const { value } = await ann.get(FLOW);
      const codesOf = async (keys, message) => {
        const { cautions, errors } = await ann.post(`${PROJECT}/preview`, {
          flow: { ...value, sink: { ...value.sink, keys } },
          messages: [message],
        });
        return [...errors, ...cautions].map(({ code }) => code);
      };
      expect(await codesOf(['id'], BASKET)).toEqual(['SHARED_KEY']);
      expect(await codesOf(['id'], BASKET.replace(', {"sku": "b"}', ''))).toEqual(['SHARED_KEY']);
      expect(await codesOf(['id', 'sku'], BASKET)).toEqual([]);
      await send(BASKET);
      expect(await query(`select sku from ${table}`)).toEqual([['b']]);
      expect(await ann.get(`${FLOW}/status`)).toMatchObject({
        health: 'warning',
        cautions: [{ code: 'SHARED_KEY' }],
      });
    },
  );
});

test('in an outage, the status has its cause, the wait and the next try, and a retry does not wait for that', async () => {
  const { admin, ann, send, session, table, runtime } = await openShop();
  const [url, status] = [inject('postgresUrl'), () => ann.get(`${FLOW}/status`)];
  await admin.edit('/instances/postgresql.dw', { url: 'postgres://postgres@127.0.0.1:1' });
  const earlierMs = Date.now() - 480_000;
  vi.spyOn(runtime.ports.clock, 'now').mockReturnValueOnce(earlierMs);
  expect((await send(order(1))).flows).toContainEqual(
    expect.objectContaining({ flow: 'orders', counts: expect.objectContaining({ parked: 1 }) }),
  );
  const { lastError } = await status();
  expect((await send('{broken')).flows.find(({ flow }) => flow === 'orders')).toMatchObject({
    counts: { deadLettered: 1 },
    reasons: [expect.any(String)],
  });
  await session.catchUp();
  const down = await status();
  expect(down).toMatchObject({
    lastError: { code: lastError.code },
    waitingSince: new Date(earlierMs).toISOString(),
    nextTryAt: expect.any(String),
  });
  expect(down.diagnosis).toContain(lastError.reason.slice(0, 30));
  const { series } = await ann.get(`${FLOW}/metrics`);
  expect(series.find(({ metric }) => metric === 'EventTimeLag').points.at(-1).value).toBeGreaterThanOrEqual(
    480_000,
  );

  expect((await ann.post(`${FLOW}/retry`)).counts).toMatchObject({ read: 1, parked: 1 });
  await admin.edit('/instances/postgresql.dw', { url });
  await ann.post(`${FLOW}/retry`);
  expect(await query(`select id from ${table}`)).toEqual([['1']]);
  expect(await status()).toMatchObject({ parked: { rows: 0 }, waitingSince: null, nextTryAt: null });
});

test('a count of parked rows says that it is short until it is whole', async () => {
  const { ann, send } = await openShop({ paused: true });
  for (let id = 0; id < 27; id++) await send(order(id));
  expect((await ann.get(`${FLOW}/status`)).parked).toEqual({ rows: 25, isLowerBound: true });
  expect((await ann.get(`${FLOW}/status`)).parked).toEqual({ rows: 27, isLowerBound: false });
});

test('runs are listed newest first, with how they ended and how far they are', async () => {
  const { ann, send, table, runtime } = await openShop({
    steps: [{ sql: 'select id, cast(qty * qty as int) as qty from orders' }],
  });
  await send(order(1), order(2), order(3), order(4));
  const run = async (name, settings) => {
    await ann.post(`${PROJECT}/jobs`, { name, flow: 'orders', settleSeconds: 0, ...settings });
    const { runId } = await ann.post(`${PROJECT}/jobs/${name}/run`);
    return () => ann.get(`${PROJECT}/runs/${runId}`);
  };
  const outcomeOf = async (name, settings) => {
    const status = await run(name, settings);
    await runtime.launcher.idle();
    return (await status()).outcome;
  };
  expect(await outcomeOf('z', { verify: true })).toBe('clean');
  await query(`delete from ${table}`);
  expect(await outcomeOf('y', { verify: true })).toBe('differs');

  const slow = await run('a', { rowsPerSecond: 1.5, concurrency: 1 });
  await expect
    .poll(slow)
    .toSatisfy(({ state, progress, counts }) => state === 'running' && progress > 0 && counts.written > 0);
  await runtime.launcher.idle();
  await send(order(5, 2_000_000_000));
  expect(await outcomeOf('m', { verify: true })).toBe('rowsFailed');

  const first = await ann.get(`${PROJECT}/runs?limit=3`);
  const rest = await ann.get(`${PROJECT}/runs?after=${first.next}`);
  expect([...first.items, ...rest.items].map(({ job }) => job)).toEqual(['m', 'a', 'y', 'z']);
});

test("a view gives its answer and its plan, and a draft's preview finds its keys", async () => {
  const { admin, view } = await serveView();
  const route = `${PROJECT}/flows/${view.name}`;
  expect(await admin.get(`${route}/answer`)).toMatchObject({
    keys: ['id'],
    rows: [['1', 'gold', '3']],
    isWhole: true,
  });
  expect(JSON.stringify((await admin.get(`${route}/plan`)).plan)).toMatch(/join/i);

  const flow = {
    kind: 'view',
    inputs: view.inputs,
    sql: 'select tier, count(*) as size from customers group by tier',
  };
  const customers = [
    ums(
      'id:int, tier:string',
      [
        ['i', 1, 1, 'gold'],
        ['i', 2, 2, 'gold'],
      ],
      { namespace: view.inputs.customers.source },
    ),
  ];
  const shown = await admin.post(`${PROJECT}/preview`, { flow, inputs: { customers, orders: [order(1)] } });
  expect(shown).toMatchObject({
    errors: [],
    view: { keys: ['tier'] },
    steps: [{ tables: [{ rows: [['gold', '2']] }] }],
  });
  const misspelt = await admin.post(`${PROJECT}/preview`, {
    flow: { ...flow, sql: 'select teir from customers' },
  });
  expect(misspelt.errors).toMatchObject([{ line: 1, message: expect.stringContaining('tier') }]);
});

test('a view takes a table that has rows only by force, and its preview tries the rows on the table', async () => {
  const { admin, view } = await serveView();
  const table = uniqueName();
  await grantWarehouse(admin);
  await query(
    `create table ${table} (id int primary key, tier int, ums_id_ bigint, ums_ts_ timestamp, ums_active_ int)`,
  );
  const flow = {
    name: 'tiers',
    kind: 'view',
    inputs: { customers: view.inputs.customers },
    sql: 'select id, tier from customers',
    sink: { namespace: `postgresql.dw.postgres.${table}`, keys: ['id'] },
  };
  const customers = [
    ums('id:int, tier:string', [['i', 1, 1, 'gold']], { namespace: view.inputs.customers.source }),
  ];
  const { errors } = await admin.post(`${PROJECT}/preview`, { flow, inputs: { customers } });
  expect(errors).toMatchObject([{ message: expect.stringContaining('would refuse a row') }]);

  await query(`insert into ${table} values (7, 1, 1, now(), 1)`);
  expect((await admin.call('POST', `${PROJECT}/flows`, flow)).body.problems).toMatchObject([
    { message: expect.stringContaining('This table has rows'), canForce: true },
  ]);
  await query(`update ${table} set ums_active_ = 0`);
  await admin.post(`${PROJECT}/flows`, flow);
  await query(`update ${table} set ums_active_ = 1`);
  await admin.edit(`${PROJECT}/flows/tiers`, { sql: 'select id, 1 as tier from customers' });
});

test('a new Flow waits, and suspects no misspelling, if its key came before it began', async () => {
  const { admin, view, send } = await serveView();
  await grantWarehouse(admin);
  const [name, { sink }] = ['late', view];
  await send(order(1));
  await admin.post(`${PROJECT}/flows`, {
    name,
    source: view.inputs.customers.source,
    sink: { ...sink, namespace: `${sink.namespace}_late` },
  });
  expect(await admin.get(`${PROJECT}/flows/late/status`)).toMatchObject({ health: 'waiting', unmatched: [] });
});
