import { expect, it } from 'vitest';
import { openShop } from '../support/api.ts';
import { query, uniqueName } from '../support/database.ts';
import { ORDERS, ums } from '../support/messages.ts';

const named = (...changes) => ums('id:int, name:string', changes);
const ERASURES = '/projects/shop/erasures';

it('a Job and a trace read an origin only under its grant', async () => {
  const { ann, table, grant, grants, send } = await openShop();
  const origin = `postgresql.dw.postgres.${uniqueName()}`;
  await query(
    `create table ${origin.split('.')[3]} (id int primary key, name text); insert into ${origin.split('.')[3]} values (1, 'true')`,
  );
  await send(named(['i', 1, 1, 'streamed']));
  await ann.post('/projects/shop/sources', { namespace: ORDERS, origin });
  const audit = { name: 'audit', flow: 'orders', read: 'origin', verify: true, settleSeconds: 0 };
  const trace = async () =>
    (await ann.post('/projects/shop/trace', { source: ORDERS, key: { id: 1 } })).story;
  expect((await ann.call('POST', '/projects/shop/jobs', audit)).body.message).toContain(origin);
  expect((await trace()).origin).toMatchObject({
    state: 'unknown',
    reason: expect.stringContaining('no grant'),
  });

  await grant({ namespaces: [...grants.namespaces, origin] });
  await ann.post('/projects/shop/jobs', audit);
  expect(await trace()).toMatchObject({
    origin: { rows: [{ name: 'true' }] },
    flows: [{ namespace: expect.stringContaining(table), isEqual: false }],
  });
});

it('only an admin erases, after a plan, and the list says who and when', async () => {
  const { admin, ann, table, send } = await openShop();
  await send(named(['i', 1, 1, 'a'], ['i', 2, 2, 'b']));
  const body = { source: ORDERS, keys: [{ id: '1' }] };
  expect((await ann.call('POST', ERASURES, body)).status).toBe(403);
  expect(
    (await admin.call('POST', '/projects/shop/trace', { source: ORDERS, key: { id: '1' } })).status,
  ).toBe(403);
  expect(
    (await admin.call('POST', ERASURES, { ...body, keys: [{ id: '1' }, { name: 'b' }] })).body.message,
  ).toContain('the same columns');
  expect(await admin.post(ERASURES, body)).toMatchObject({
    state: 'planned',
    places: [{ rows: 1 }, { place: 'backup', rows: 1 }],
  });
  expect((await ann.get(ERASURES)).items).toEqual([]);

  expect((await admin.post(ERASURES, { ...body, confirm: true })).state).toBe('waiting');
  expect((await ann.get(ERASURES)).items[0].finishedAt).toBeUndefined();
  await expect
    .poll(async () => (await admin.post(ERASURES, { ...body, confirm: true })).state, {
      timeout: 30_000,
      interval: 500,
    })
    .toBe('done');
  expect(await query(`select id from ${table}`)).toEqual([['2']]);
  const { name } = await admin.get('/me');
  expect((await ann.get(ERASURES)).items).toEqual([
    {
      number: 1,
      by: name,
      at: expect.any(String),
      finishedAt: expect.any(String),
      source: ORDERS,
      columns: ['id'],
      keyCount: 1,
    },
  ]);
});
