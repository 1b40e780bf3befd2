import { expect, inject, it } from 'vitest';
import { ControlPlane } from '../../shared/control/control-plane.ts';
import { topicObstacles } from '../../shared/control/topic-obstacles.ts';
import { Outage } from '../../shared/core/errors.ts';
import { tablesSchema } from '../../shared/spec/mirror.ts';
import { readFoundTopics } from '../../shared/storage/found-topics.ts';
import { writeMappingStates } from '../../shared/storage/mapping-states.ts';
import { openApi, openShop } from '../support/api.ts';
import { query, uniqueName } from '../support/database.ts';
import { change, SHOP, WIDE_SOURCE } from '../support/mirror.ts';

const MIRROR = '/projects/shop/flows/mirror';
const messagesOf = ({ warnings }) => warnings.map(({ message }) => message);

function manifestOf(flow = {}, more = {}) {
  return {
    project: 'shop',
    instances: [
      { system: 'postgresql', name: 'dw', url: inject('postgresUrl') },
      { system: 'kafka', name: 'local', url: '127.0.0.1:1' },
    ],
    sources: [WIDE_SOURCE],
    flows: [
      {
        name: 'mirror',
        source: SHOP,
        sink: { namespace: 'postgresql.dw.postgres.*', createTable: true },
        ...flow,
      },
      { name: 'backup', kind: 'backup', source: SHOP },
    ],
    jobs: [{ name: 'verify', flow: 'mirror', verify: true }],
    ...more,
  };
}

it('serves the status, dead letters, preview and runs of each table', async () => {
  const { admin, runtime } = await openApi();
  const [good, bad] = [uniqueName(), uniqueName()];
  const steps = { [bad]: [{ sql: "select id, raise_error('no') as n from increment" }], typo: [] };
  expect(messagesOf(await admin.post('/apply', manifestOf({ tables: { steps } })))).toEqual([]);
  for (const { topic, ...message } of [good, bad].map((table) => change(table, 'c', 1, { id: 1 })))
    expect((await admin.post('/local/messages', { topic, messages: [message] })).streams).toEqual(['main']);

  const status = await admin.get(`${MIRROR}/status`);
  expect(status).toMatchObject({
    health: 'warning',
    diagnosis: expect.stringContaining(bad),
    notices: [expect.stringContaining('typo')],
  });
  expect(Object.fromEntries(status.tables.map(({ table, health }) => [table, health]))).toEqual({
    [good]: 'healthy',
    [bad]: 'warning',
  });
  const { items } = await admin.get(`${MIRROR}/dead-letters`);
  expect(await admin.get(`${MIRROR}/dead-letters/${encodeURIComponent(items[0].id)}`)).toMatchObject({
    table: bad,
  });
  expect(await admin.post(`${MIRROR}/dead-letters/discard?table=${good}`, { all: true })).toEqual({
    rows: 0,
  });
  expect(
    (await admin.post(`${MIRROR}/dead-letters/redrive?table=${bad}`, { all: true })).counts.deadLettered,
  ).toBe(1);
  expect((await admin.post('/projects/shop/preview', { flow: 'mirror', table: good })).tables).toMatchObject([
    { table: good, counts: { stale: 1 } },
  ]);

  const { runId } = await admin.post(`/projects/shop/jobs/verify/run?table=${good}`);
  await runtime.launcher.idle();
  expect((await admin.get(`/projects/shop/runs/${runId}`)).tables).toMatchObject([
    { table: good, keys: { matching: 1 } },
  ]);
  expect(await query(`select id from ${good}`)).toEqual([['1']]);

  await admin.post(`${MIRROR}/dead-letters/discard`, { all: true });
  await admin.remove('/projects/shop/jobs/verify');
  await admin.remove(MIRROR);
  await admin.post('/apply', manifestOf());
  expect((await admin.get(`${MIRROR}/status`)).tables).toEqual([]);
});

it.each([
  ['namespaces', ['kafka.local.shop.*', 'postgresql.dw.postgres.orders'], 'postgresql.dw.postgres.*'],
  ['topics', ['shop.public.*'], 'shop.*'],
  ['topics', ['shop.*'], 'legacy'],
  ['namespaces', ['kafka.local.shop.*', 'postgresql.dw.postgres.*'], 'postgresql.dw.crm.*'],
])('refuses a mirror when the %s %j leave out %s', async (list, granted, lacking) => {
  const { admin } = await openApi();
  const lookup = { from: 'postgresql.dw.crm', sql: 'select 1 as one' };
  const sources = [WIDE_SOURCE, { namespace: 'kafka.local.shop.old', topic: 'legacy' }];
  await admin.post('/apply', manifestOf({ tables: { steps: { orders: [{ lookup }] } } }, { sources }));
  const { grants } = (await admin.get('/projects/shop')).value;
  expect(await admin.edit('/projects/shop', { grants: { ...grants, [list]: granted } })).toMatchObject({
    status: 403,
    body: { message: expect.stringContaining(`"${lacking}"`) },
  });
});

it('says when it is saved, and in its status, that a Flow has no backup', async () => {
  const { ann } = await openShop();
  const notices = async () => (await ann.get('/projects/shop/flows/orders/status')).notices;
  expect(await notices()).toEqual([]);
  expect(messagesOf(await ann.post('/projects/shop/flows/backup/stop'))).toEqual([
    expect.stringContaining('No backup covers'),
  ]);
  expect(await notices()).toEqual([expect.stringContaining('No backup covers')]);
});

it('keeps a wildcard backup from a topic that is not granted, and says so', async () => {
  const { ann, grant } = await openShop();
  await grant({ namespaces: ['kafka.local.shop.*', 'postgresql.dw.postgres.*'] });
  await ann.edit('/projects/shop/flows/backup', { source: SHOP });
  const saved = await ann.post('/projects/shop/sources', {
    namespace: 'kafka.local.shop.pay',
    topic: 'payroll',
    format: 'json',
  });
  expect(messagesOf(saved)).toEqual([expect.stringContaining('"payroll"')]);
  expect(await ann.get('/projects/shop/flows/backup/status')).toMatchObject({
    health: 'warning',
    diagnosis: expect.stringContaining('"payroll"'),
  });
  expect((await ann.get('/streams')).items[0].topics.map(({ topic }) => topic)).toEqual(['shop']);
});

it('on a deployment finds new topics, keeps them while Kafka is down, and names what is not read', async () => {
  const { admin, session, runtime } = await openApi();
  const [cluster, woken] = [{ topics: ['crm.users'] }, []];
  const ports = {
    ...session.control.ports,
    deployment: { streams: ['main'] },
    onPublished: async () => void woken.push(1),
    async listTopics(instance) {
      if (cluster.isDown) throw new Outage('STORE_UNREACHABLE', 'No route.');
      return instance && cluster.topics;
    },
  };
  Object.assign(session.control.ports, { listTopics: ports.listTopics });
  const control = new ControlPlane(ports);
  const [found, obstacles] = [
    async () => (await readFoundTopics(ports.table, 'main')).topics,
    () => topicObstacles(runtime.flows[0], ports),
  ];
  expect(messagesOf(await admin.post('/apply', manifestOf()))).toEqual(
    Array(2).fill(expect.stringContaining('no topic that matches shop.*')),
  );
  expect(await admin.get(`${MIRROR}/status`)).toMatchObject({
    health: 'warning',
    diagnosis: expect.stringContaining('no topic that matches'),
  });

  cluster.topics.push('shop.b', 'shop.a');
  await control.upkeep();
  await control.upkeep();
  expect([await found(), woken]).toEqual([['shop.a', 'shop.b'], [1]]);
  await writeMappingStates(
    ports.table,
    'main',
    [
      { topic: 'shop.a', state: 'Enabled' },
      { topic: 'shop.b', state: 'Refused' },
    ],
    1,
  );
  expect(await obstacles()).toEqual([expect.stringMatching(/"shop.b" is not read.*maxConcurrency/)]);

  cluster.isDown = true;
  await control.upkeep();
  expect(await found()).toEqual(['shop.a', 'shop.b']);
  expect((await obstacles())[0]).toMatch(/cannot be found. No route/);
});

it('cautions when an edit takes in a table whose rows were left out', async () => {
  const { admin } = await openApi();
  await admin.post('/apply', manifestOf({ tables: { exclude: ['late'] } }));
  const { topic, ...message } = change('late', 'c', 1, { id: 1 });
  await admin.post('/local/messages', { topic, messages: [message] });
  await admin.post('/apply', manifestOf({ tables: { exclude: ['late', 'other'] } }));
  expect((await admin.get(`${MIRROR}/status`)).cautions).toEqual([]);

  await admin.post('/apply', manifestOf({ tables: { exclude: ['other'] } }));
  expect(await admin.get(`${MIRROR}/status`)).toMatchObject({
    health: 'warning',
    cautions: [{ code: 'LACKS_EARLIER_ROWS' }],
  });
});

it.each([
  ['after rows were read', 1, {}, ['LACKS_EARLIER_ROWS']],
  ['before any', 0, {}, []],
  ['with startFrom', 1, { startFrom: '2026-01-01' }, []],
])('judges a Flow that joins a topic %s', async (_when, rows, more, codes) => {
  const [{ admin }, table] = [await openApi(), uniqueName()];
  const manifest = manifestOf();
  await admin.post('/apply', manifest);
  const { topic, ...message } = change(table, 'c', 1, { id: 1 });
  if (rows > 0) await admin.post('/local/messages', { topic, messages: [message] });
  const sink = { namespace: `postgresql.dw.postgres.${uniqueName()}`, keys: ['id'], createTable: true };
  const late = { name: 'late', source: `kafka.local.shop.${table}`, sink, ...more };
  await admin.post('/apply', { ...manifest, flows: [...manifest.flows, late] });
  const { cautions } = await admin.get('/projects/shop/flows/late/status');
  expect(cautions.map(({ code }) => code)).toEqual(codes);
});

it("refuses a rename that would switch off a table's steps", () => {
  const tables = { steps: { customers: [{ sql: 'select 1' }] }, rename: { 'public.customers': 'clients' } };
  expect(tablesSchema.safeParse(tables).error.message).toContain('do not apply to');
  expect(
    tablesSchema.safeParse({ ...tables, steps: { ...tables.steps, 'public.customers': [] } }).success,
  ).toBe(true);
});
