import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, inject, test } from 'vitest';
import { packagePath } from '../../shared/core/package-path.ts';
import { clientOf, ordersFlow } from '../support/api.ts';
import { startWormhole } from '../support/cli.ts';
import { query, uniqueName } from '../support/database.ts';
import { ums } from '../support/messages.ts';
import { temporaryFolder } from '../support/objects.ts';

const FLOW = '/projects/shop/flows/orders';
const times = (factor) => ({ steps: [{ sql: `select id, id * ${factor} as amount from orders` }] });

async function startEmpty(folder) {
  const dev = startWormhole(['dev', '--empty', '--data', folder, '--port', '0']);
  await dev.prints('Ready.');
  const [, url, token] = /API: (\S+)\/api\nToken: (\S+)/.exec(dev.output.stdout);
  return { dev, admin: clientOf(url, token) };
}

test('an empty runtime fills a table through the API alone, and an edit and a rollback lose no row', async () => {
  const [folder, table] = [temporaryFolder(), uniqueName()];
  const { dev, admin } = await startEmpty(folder);
  await admin.post('/instances', { system: 'postgresql', name: 'dw', url: inject('postgresUrl') });
  await admin.post('/projects', {
    name: 'shop',
    grants: { namespaces: ['kafka.local.shop.*', 'postgresql.dw.postgres.*'] },
  });
  await admin.post('/projects/shop/members', { name: 'ann' });
  const ann = await admin.as('ann');

  let sent = 0;
  const sendOne = (client = admin) =>
    client.post('/local/messages', { topic: 'shop', messages: [ums('id:int', [['i', ++sent, sent]])] });
  // This one has to wait for the first Flow.
  await sendOne();
  await ann.post('/projects/shop/flows', ordersFlow(table, times(1)));
  let isSending = true;
  const traffic = (async () => {
    while (isSending) await sendOne();
  })();
  const someTraffic = () => {
    const goal = sent + 10;
    return expect.poll(() => sent).toBeGreaterThan(goal);
  };
  await someTraffic();
  expect((await ann.edit(FLOW, times(2))).status).toBe(200);
  await someTraffic();
  await ann.post(`${FLOW}/rollback`, { revision: 1 });
  await someTraffic();
  isSending = false;
  await traffic;

  const factors = (await query(`select amount / id from ${table} order by id`)).join('');
  expect(factors).toMatch(/^1{10,}2{10,}1{10,}$/);
  expect(factors).toHaveLength(sent);
  expect(await ann.get(`${FLOW}/status`)).toMatchObject({
    health: 'healthy',
    revision: 3,
    counts: { read: sent, written: sent },
  });

  dev.child.kill('SIGTERM');
  expect((await dev.finished).status).toBe(0);
  const restarted = await startEmpty(folder);
  expect(restarted.admin.token).not.toBe(admin.token);
  await sendOne(restarted.admin);
  expect(await query(`select count(*) from ${table}`)).toEqual([[String(sent)]]);
});

test('the example script fills its table', async () => {
  const folder = temporaryFolder();
  const dev = startWormhole(['dev', '--empty', '--data', folder, '--port', '0', '--postgres-port', '0']);
  await dev.prints('Ready.');
  const [, WORMHOLE_URL, WORMHOLE_TOKEN] = /API: (\S+)\nToken: (\S+)/.exec(dev.output.stdout);
  const env = { ...process.env, WORMHOLE_URL, WORMHOLE_TOKEN, npm_config_offline: 'true' };
  const { stdout } = await promisify(execFile)('sh', ['examples/api/first-flow.sh'], {
    env,
    cwd: packagePath('.'),
  });
  expect(stdout).toMatch(/demo\/names +1 +1 /);
  await dev.prints('ADA');
});
