import { statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, inject, test, vi } from 'vitest';
import { FlowCatalog } from '../../shared/storage/flow-catalog.ts';
import { openApi, openShop, ordersFlow } from '../support/api.ts';
import { query, SYSTEM_COLUMNS } from '../support/database.ts';
import { ums } from '../support/messages.ts';

const FLOW = '/projects/shop/flows/orders';
const order = (id) => ums('id:int, qty:int', [['i', id, id, id * 10]]);
const selecting = (list) => ({ steps: [{ sql: `select ${list} from orders` }] });

test('of concurrent edits of one object one wins, and edits of different objects all do', async () => {
  const { ann, table } = await openShop();
  const { value, version } = await ann.get(FLOW);
  const numbers = [1, 2, 3, 4, 5, 6];
  const edit = (n) =>
    ann.call('PUT', FLOW, { ...value, ...selecting(`id, ${n} as n`) }, { 'If-Match': `"${version}"` });
  const add = (n) => ann.call('POST', '/projects/shop/flows', ordersFlow(table, { name: `f${n}` }));
  const [edits, adds] = await Promise.all([Promise.all(numbers.map(edit)), Promise.all(numbers.map(add))]);
  expect(edits.map(({ status }) => status).sort()).toEqual([200, 412, 412, 412, 412, 412]);
  expect(adds.map(({ status }) => status)).toEqual(numbers.map(() => 201));
  expect((await ann.get(FLOW)).value).toEqual(edits.find(({ status }) => status === 200).body.value);
  expect((await ann.call('PUT', FLOW, value)).status).toBe(428);
  expect((await add(1)).status).toBe(409);
  expect((await ann.get('/projects/shop/status')).items.flatMap(({ obstacles }) => obstacles)).toEqual([]);
});

test('a version is not used again when an object is deleted and made anew', async () => {
  const { admin } = await openApi();
  const { value, version } = await admin.post('/projects', { name: 'a' });
  await admin.remove('/projects/a');
  await admin.post('/projects', { name: 'a' });
  expect((await admin.call('PUT', '/projects/a', value, { 'If-Match': String(version) })).status).toBe(412);
});

test("a Flow cannot take the version table of another project's table", async () => {
  const { admin } = await openApi();
  await admin.post('/instances', { system: 'postgresql', name: 'dw', url: inject('postgresUrl') });
  const grants = { namespaces: ['kafka.local.shop.orders', 'postgresql.dw.postgres.*'] };
  const add = async (name) => {
    await admin.post('/projects', { name, grants });
    await admin.post(`/projects/${name}/members`, { name: 'ann' });
    const flow = ordersFlow(`orders_of_${name}`);
    return (await admin.as('ann')).call('POST', `/projects/${name}/flows`, {
      ...flow,
      sink: { ...flow.sink, versionTable: 'edp' },
    });
  };
  expect((await add('a')).status).toBe(201);
  expect(JSON.stringify((await add('b')).body)).toMatch(/its own versionTable/);
});

test('pages miss nothing while items come and go', async () => {
  const { admin } = await openApi();
  for (const name of ['b', 'ø', 'a', 'd', 'c']) await admin.post('/projects', { name });
  const first = await admin.get('/projects?limit=2');
  await admin.remove('/projects/a');
  const second = await admin.get(`/projects?limit=3&after=${first.next}`);
  expect([...first.items, ...second.items].map(({ name }) => name)).toEqual(['a', 'b', 'c', 'd', 'ø']);
  expect(second.next).toBeUndefined();
  expect((await admin.get('/projects/Ø')).name).toBe('ø');
});

test('revisions keep their authors, and a rollback restores logic but not state', async () => {
  const { admin, ann } = await openShop(selecting('id'));
  await admin.post('/projects/shop/members', { name: 'ci', role: 'app' });
  await (await admin.as('ci', 'app')).edit(FLOW, selecting('id, qty'), '?note=more');
  await ann.post(`${FLOW}/pause`);
  expect((await ann.post(`${FLOW}/rollback`, { revision: 1 })).value).toMatchObject({
    ...selecting('id'),
    paused: true,
  });
  const page = await ann.get(`${FLOW}/revisions?limit=3`);
  const all = [...page.items, ...(await ann.get(`${FLOW}/revisions?after=${page.next}`)).items];
  expect(all.map(({ revision, author, note }) => [revision, author, note])).toEqual([
    [4, 'ann', 'roll back to revision 1'],
    [3, 'ann', 'pause'],
    [2, 'ci', 'more'],
    [1, 'ann', undefined],
  ]);
  await ann.remove(FLOW);
  expect((await ann.call('GET', FLOW)).status).toBe(404);
  expect(await ann.post(`${FLOW}/rollback`, { revision: 2 })).toMatchObject({
    revision: 5,
    value: selecting('id, qty'),
  });
});

test('a paused Flow parks, a started one catches up, and a stopped one does not read', async () => {
  const { ann, send, session, table } = await openShop();
  await ann.post(`${FLOW}/pause`);
  await send(order(1));
  expect(await ann.get(`${FLOW}/status`)).toMatchObject({ state: 'paused', parked: { rows: 1 } });
  expect((await ann.call('DELETE', FLOW)).body.message).toContain('has parked rows');
  await ann.post(`${FLOW}/start`);
  await session.catchUp();
  await ann.post(`${FLOW}/stop`);
  await send(order(2));
  expect(await query(`select id from ${table}`)).toEqual([['1']]);
  expect(await ann.get(`${FLOW}/status`)).toMatchObject({
    health: 'stopped',
    counts: { read: 1, written: 1, parked: 0 },
  });
  const { series } = await ann.get(`${FLOW}/metrics`);
  expect(series.find(({ metric }) => metric === 'Written').points.map(({ value }) => value)).toEqual([1]);
});

test('a moving Flow is on both Streams until the move is complete, and appends each row once', async () => {
  const { ann, send, session, table, runtime } = await openShop();
  await ann.edit(FLOW, { sink: { ...ordersFlow(table).sink, mode: 'append' } });
  const streams = () => runtime.flows.flatMap(({ flow }) => (flow.name === 'orders' ? flow.stream : []));
  await send(order(1));
  await ann.post(`${FLOW}/move`, { stream: 'fast' });
  expect((await ann.call('POST', `${FLOW}/move`, { stream: 'third' })).status).toBe(409);
  await session.catchUp();
  expect(streams()).toEqual(['fast', 'main']);
  expect((await ann.get(`${FLOW}/status`)).move).toMatchObject({
    from: 'main',
    to: 'fast',
    isComplete: false,
  });
  await send(order(2));
  await vi.waitFor(() => session.catchUp().then(() => expect(streams()).toEqual(['fast'])), {
    timeout: 20_000,
    interval: 300,
  });
  await send(order(3));
  expect(await query(`select id from ${table} order by 1`)).toEqual([['1'], ['2'], ['3']]);
});

test.each([
  [selecting('id,, qty'), ['steps', 0], /line 1/i],
  [selecting('nosuch(id)'), ['steps', 0], /nosuch/],
  [selecting('id, qyt'), ['steps', 0], /qyt.*qty/s],
  [selecting('qty'), ['sink', 'keys'], /"id"/],
  [{ onOutgae: 'park' }, ['onOutgae'], /onOutage/],
])('saving %j is refused', async (change, path, message) => {
  const { ann, send } = await openShop();
  await send(order(1));
  const { status, body } = await ann.edit(FLOW, change);
  expect(status).toBe(422);
  expect(body.problems[0].path.slice(0, path.length)).toEqual(path);
  expect(body.message).toMatch(message);
  expect((await ann.get(FLOW)).revision).toBe(1);
});

test("a Flow that does not fit its sink's table is saved only by force", async () => {
  const { ann, send, table } = await openShop({ paused: true });
  await query(`create table ${table} (id int primary key, qty int, ${SYSTEM_COLUMNS})`);
  await ann.post(`${FLOW}/start`);
  await send(order(1));
  const change = { sink: { ...ordersFlow(table).sink, keys: ['qty'] } };
  expect((await ann.edit(FLOW, change)).body.message).toMatch(/unique.*force/s);
  expect((await ann.edit(FLOW, change, '?force=true')).status).toBe(200);
});

test('a preview of recent messages shows what would change, and changes nothing', async () => {
  const { ann, admin, table } = await openShop();
  const now = new Date().toISOString().replace('T', ' ').slice(0, 19);
  const recent = (version) =>
    ums('id:int, qty:int', [['u', version, 1, 10]]).replace('2024-03-05 10:20:30', now);
  await admin.post('/local/messages', { topic: 'shop', messages: [recent(1)] });
  await ann.post(`${FLOW}/stop`);
  await admin.post('/local/messages', { topic: 'shop', messages: [recent(2)] });
  const { sink } = await ann.post('/projects/shop/preview', {
    flow: ordersFlow(table, selecting('id, qty + 1 as qty')),
  });
  expect(sink.changes).toMatchObject([{ effect: 'update', before: { qty: '10' }, after: { qty: '11' } }]);
  expect(await query(`select qty from ${table}`)).toEqual([['10']]);
});

test('a change that could not be published says so, and upkeep publishes it', async () => {
  const { ann, session, send, table } = await openShop();
  vi.spyOn(FlowCatalog.prototype, 'publish').mockRejectedValueOnce(new Error('throttled'));
  const { body } = await ann.edit(FLOW, selecting('id, -qty as qty'));
  expect(body.warnings[0].message).toContain('may not be in effect');
  expect(await ann.get(`${FLOW}/status`)).toMatchObject({
    health: 'warning',
    diagnosis: expect.stringContaining('not yet in effect'),
  });
  await session.control.upkeep();
  await send(order(1));
  expect(await query(`select qty from ${table}`)).toEqual([['-10']]);
});

test('a slow publisher cannot put back an earlier state', async () => {
  const { runtime } = await openShop();
  const catalog = new FlowCatalog(runtime.ports.table);
  const list = await catalog.currentList('main');
  await catalog.publish('shop', [], 1);
  expect(await catalog.currentList('main')).toBe(list);
});

test('a password is stored apart, used, and never returned', async () => {
  const { admin, folder, runtime } = await openApi();
  const instance = {
    system: 'postgresql',
    name: 'dw',
    url: inject('postgresUrl'),
    password: { secret: 'dw' },
  };
  for (const url of [
    'postgres://app:hunter2@db',
    'postgres://app@db?password=hunter2',
    'postgres://app:hun/ter2@db',
  ]) {
    const { status, body } = await admin.call('POST', '/instances', { ...instance, url });
    expect([status, JSON.stringify(body).includes('ter2')]).toEqual([422, false]);
  }
  await admin.post('/instances', instance);
  expect(await admin.put('/secrets/dw', { password: 'hunter2' })).toEqual({ name: 'dw' });
  expect((await admin.call('PUT', '/secrets/dw', '{"password": hunter2')).body.message).not.toContain(
    'hunter2',
  );
  expect((await admin.call('GET', '/secrets/dw')).status).toBe(404);
  expect(await runtime.secrets.read('dw')).toBe('hunter2');
  expect(statSync(join(folder, 'secrets.json')).mode & 0o077).toBe(0);
  expect(await admin.post('/instances/postgresql.dw/test')).toMatchObject({ ok: true });
});

test("an admin's manifest cannot redirect an instance that another project has", async () => {
  const { admin } = await openShop();
  const manifest = {
    project: 'bank',
    instances: [{ system: 'postgresql', name: 'dw', url: 'postgres://a@127.0.0.1:1' }],
  };
  expect((await admin.call('POST', '/apply', manifest)).body.message).toContain('project "shop" has too');
  expect((await admin.get('/projects')).items).toHaveLength(1);
});

test('an apply makes only the changes that its dry run showed', async () => {
  const { ann, table } = await openShop();
  const manifest = { project: 'shop', flows: [ordersFlow(table)] };
  const { plan, changes } = await ann.post('/apply?dryRun=true', manifest);
  expect(changes.map(({ name, after }) => [name, after])).toEqual([['backup', undefined]]);
  await ann.post('/projects/shop/flows', ordersFlow(table, { name: 'new' }));
  expect((await ann.call('POST', `/apply?plan=${plan}`, manifest)).status).toBe(412);
});

test('a schedule is set, listed and removed, in the scheduler too', async () => {
  const { ann, session } = await openShop();
  const [set, remove] = ['set', 'remove'].map((name) => vi.spyOn(session.control.ports.scheduler, name));
  const { version } = await ann.post('/projects/shop/jobs', { name: 'check', flow: 'orders', verify: true });
  const schedule = { expression: 'cron(0 3 * * ? *)', window: 'yesterday', timeZone: 'UTC' };
  await ann.put('/projects/shop/jobs/check/schedule', schedule, { 'If-Match': String(version) });
  expect((await ann.get('/projects/shop/schedules')).items).toMatchObject([{ name: 'check', schedule }]);
  expect((await ann.call('DELETE', FLOW)).body.message).toContain('Job "shop/check"');
  await ann.remove('/projects/shop/jobs/check/schedule');
  expect([set.mock.calls, remove.mock.calls]).toEqual([[['shop', 'check', schedule]], [['shop', 'check']]]);
});

test("a topic's messages wait while no Flow of the Stream reads it", async () => {
  const { ann, admin, send, session, table, grant, grants } = await openShop();
  await grant({ namespaces: [...grants.namespaces, 'kafka.local.other.*'] });
  await ann.edit('/projects/shop/flows/backup', { source: 'kafka.local.other.*' });
  await ann.post(`${FLOW}/stop`);
  expect(await send(order(1))).toEqual({ sent: 1, streams: [] });
  await admin.post('/local/messages', { topic: 'other', messages: ['{}'] });
  await ann.post(`${FLOW}/start`);
  await session.catchUp();
  expect(await query(`select id from ${table}`)).toEqual([['1']]);
});

test('a Flow that gets nothing is shown the keys that its neighbours read', async () => {
  const { ann, send } = await openShop({ protocols: ['initial'] });
  await send(order(1), '{broken');
  await ann.post(`${FLOW}/dead-letters/discard`, { all: true });
  expect((await ann.get(`${FLOW}/status`)).diagnosis).toContain(
    'data_increment_data.kafka.local.shop.orders',
  );
});
