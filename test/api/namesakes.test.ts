import { expect, it } from 'vitest';
import { openShop, ordersFlow } from '../support/api.ts';
import { ums } from '../support/messages.ts';
import { keysUnder } from '../support/objects.ts';

const FLOWS = '/projects/shop/flows';
const BAD = ums('id:int', [['i', 1, 'x']]);
const inheritance = async (client) => {
  const { counts, deadLetters, parked } = await client.get(`${FLOWS}/orders/status`);
  return [counts.read, deadLetters.rows, parked.rows];
};

it('a Flow that is rolled back has its dead letters, and a new one of its name has none', async () => {
  const { ann, send, table, runtime } = await openShop();
  await send(BAD);
  await ann.remove(`${FLOWS}/orders`);
  await ann.post(`${FLOWS}/orders/rollback`, { revision: 1 });
  expect(await inheritance(ann)).toEqual([0, 1, 0]);

  await ann.remove(`${FLOWS}/orders`);
  await ann.post(FLOWS, ordersFlow(table));
  expect(await inheritance(ann)).toEqual([0, 0, 0]);
  expect(await keysUnder(runtime.objects, 'dead-letters/')).toEqual([expect.stringContaining('/.deleted-')]);
});

it('a new project gets nothing that a deleted one of its name had set aside', async () => {
  const { admin, ann, send, table, grants, runtime } = await openShop({ paused: true });
  await send(BAD, ums('id:int', [['i', 1, 1]]));
  await ann.post('/projects/shop/jobs', { name: 'fill', flow: 'orders' });
  await ann.post('/projects/shop/jobs/fill/run');
  await runtime.launcher.idle();
  await ann.remove('/projects/shop/jobs/fill');
  for (const path of [`${FLOWS}/orders?force=true`, `${FLOWS}/backup`]) await ann.remove(path);
  await admin.remove('/projects/shop');

  await admin.post('/projects', { name: 'shop', grants });
  await admin.post('/projects/shop/members', { name: 'ann' });
  await ann.post(FLOWS, ordersFlow(table));
  expect(await inheritance(ann)).toEqual([0, 0, 0]);
  expect((await ann.get('/projects/shop/runs')).items).toEqual([]);
  expect(await keysUnder(runtime.objects, 'dead-letters/shop/')).toContainEqual(
    expect.stringContaining('/parked/orders/'),
  );
});
