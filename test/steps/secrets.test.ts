import { createHash } from 'node:crypto';
import { expect, it, vi } from 'vitest';
import { reviewManifest } from '../../shared/control/manifest/review.ts';
import { manifestSchema } from '../../shared/control/manifest/schema.ts';
import { openShop, ordersFlow } from '../support/api.ts';
import { query } from '../support/database.ts';
import { ums } from '../support/messages.ts';

const SALT = 'pepper-5f2c';
const MASKING = [{ sql: "select id, sha2(concat(secret('salt'), email), 256) as email from orders" }];
const MESSAGE = ums('id:int, email:string', [['i', 1, '1', 'a@b']]);

async function problemsOf(sql, udfs = []) {
  const instances = [{ system: 'postgresql', name: 'dw', url: 'embedded' }];
  const flows = [ordersFlow('t', { steps: [{ sql: `select id, ${sql} as masked from orders` }] })];
  return (
    await reviewManifest(manifestSchema.parse({ project: 'shop', instances, udfs, flows }))
  ).problems.map(({ message }) => message);
}

it('masks with a salt that needs a grant, and that no answer, log or stored object has', async () => {
  const { ann, admin, grant, send, table, runtime } = await openShop();
  const path = '/projects/shop/flows/orders';
  const draft = { flow: ordersFlow(table, { steps: MASKING }), messages: [MESSAGE] };
  expect(await ann.edit(path, { steps: MASKING })).toMatchObject({
    status: 403,
    body: { message: expect.stringContaining('grants.secrets') },
  });
  expect((await ann.call('POST', '/projects/shop/preview', draft)).status).toBe(403);
  await grant({ secrets: ['salt'] });
  expect((await ann.edit(path, { steps: MASKING })).status).toBe(200);

  await send(MESSAGE);
  expect(await ann.get(`${path}/status`)).toMatchObject({
    parked: { rows: 1 },
    lastError: { code: 'NO_SECRET' },
  });
  await admin.put('/secrets/salt', { password: SALT });
  await runtime.recovery.run({ report() {} });
  const digest = createHash('sha256').update(`${SALT}a@b`).digest('hex');
  expect(await query(`select email from ${table}`)).toEqual([[digest]]);

  const shown = [
    await ann.post('/projects/shop/preview', draft),
    await ann.get('/projects/shop/manifest'),
    await ann.get(`${path}/status`),
  ];
  const printed = [console.log, console.error].flatMap((spy) => vi.mocked(spy).mock.calls);
  expect(JSON.stringify(shown)).toContain(digest);
  expect(JSON.stringify([shown, printed])).not.toContain(SALT);
});

const text = (name, more) => ({ name, parameters: 'a string', returns: 'string', ...more });

it.each([
  ["secret('salt')"],
  ["upper(secret('salt'))"],
  ["sha2(substr(secret('salt'), 1, 1), 256)"],
  ["md5(concat(email, cast(secret('salt') as int)))"],
  ["sha2(email, secret('salt'))"],
  ["crc32(secret('salt'))"],
  ["md5(secret('sa' || 'lt'))"],
  ["md5(secret('salt'))", [text('md5', { sql: 'a' })]],
  ["md5(concat(secret('salt')))", [text('concat', { javascript: 'return a' })]],
  ['leak(email)', [text('leak', { sql: "concat(a, secret('salt'))" })]],
])('refuses %s, which could show it', async (sql, udfs) => {
  expect(await problemsOf(sql, udfs)).toEqual([
    expect.stringMatching(/may only be hashed|name out in quotes/),
  ]);
});

it.each([
  ["md5(email || secret('salt'))"],
  ['sha1(concat_ws(\':\', secret("salt"), lower(email)))'],
  ['masked(email)', [text('masked', { sql: "sha2(concat(secret('salt'), a), 256)" })]],
  ["secret('salt')", [text('secret', { sql: 'upper(a)' })]],
])('takes %s', async (sql, udfs) => {
  expect(await problemsOf(sql, udfs)).toEqual([]);
});

it('reads no secret whose name is hidden from the grants', async () => {
  const { ann, admin, table } = await openShop();
  await admin.put('/secrets/salt', { password: SALT });
  const flow = ordersFlow(table, {
    steps: [{ sql: "select id, md5(secret/**/('salt')) as hash from orders" }],
  });
  const { errors, counts } = await ann.post('/projects/shop/preview', { flow, messages: [MESSAGE] });
  expect([errors[0].message, counts.written]).toEqual([expect.stringContaining('name out in quotes'), 0]);
});
