import { expect, test } from 'vitest';
import { openShop } from '../support/api.ts';
import { ORDERS } from '../support/messages.ts';
import { replayRegistry, written } from '../support/registry.ts';

const { records, answers } = written('avro');
const messages = [{ value: { base64: records[0].value.toString('base64') } }];
const SOURCE = { namespace: ORDERS, format: 'json', registry: 'schemas' };

async function open() {
  const [shop, registry] = [await openShop(), await replayRegistry({ ...answers, '/subjects': [] })];
  await shop.admin.post('/instances', registry.instance);
  const grantRegistry = () => shop.grant({ namespaces: [...shop.grants.namespaces, 'registry.schemas.*.*'] });
  return { ...shop, registry, grantRegistry };
}

test('a project reads with a registry only under a grant', async () => {
  const { ann, admin, registry, grantRegistry } = await open();
  const refusals = [
    await ann.call('POST', '/projects/shop/sources', SOURCE),
    await ann.call('POST', '/projects/shop/infer', { messages, registry: 'schemas' }),
  ];
  for (const { body } of refusals) expect(body.message).toContain('registry.schemas');
  expect(registry.requests).toEqual([]);

  await grantRegistry();
  await ann.post('/projects/shop/sources', SOURCE);
  expect(await ann.post('/projects/shop/infer', { messages, registry: 'schemas' })).toEqual({
    format: 'json',
  });
  expect(await admin.post('/instances/registry.schemas/test')).toMatchObject({ ok: true });
  expect((await admin.call('DELETE', '/instances/registry.schemas')).status).toBeGreaterThanOrEqual(400);
});

test('a dead letter and a preview show the message decoded', async () => {
  const { ann, send, grantRegistry } = await open();
  await grantRegistry();
  await ann.post('/projects/shop/sources', SOURCE);
  const flow = (await ann.get('/projects/shop/flows/orders')).value;
  const { source } = await ann.post('/projects/shop/preview', { flow, messages });
  expect(source[0].rows[0]).toEqual(
    expect.arrayContaining(['9223372036854775807', '-12345678901234567890.0001']),
  );

  await ann.edit('/projects/shop/flows/orders', { sink: { ...flow.sink, keys: ['note'] } });
  await send(...messages);
  const letters = () => ann.get('/projects/shop/flows/orders/dead-letters').then(({ items }) => items);
  await expect.poll(letters).toHaveLength(1);
  const { decoded } = await ann.get(`/projects/shop/flows/orders/dead-letters/${(await letters())[0].id}`);
  expect(decoded.value).toBe(
    '{"id":9223372036854775807,"amount":-12345678901234567890.0001,"note":null,"paid_at":"2026-03-01 09:00:00.000001"}',
  );
});

test('a preview has the cautions that the Flow would draw', async () => {
  const { ann } = await open();
  await ann.post('/projects/shop/sources', { namespace: ORDERS, format: 'connect' });
  const flow = (await ann.get('/projects/shop/flows/orders')).value;
  const { cautions } = await ann.post('/projects/shop/preview', {
    flow,
    messages: ['{"id":1,"total":"B88="}'],
  });
  expect(cautions).toMatchObject([{ code: 'MAYBE_BASE64', reason: expect.stringContaining('"total"') }]);
});
