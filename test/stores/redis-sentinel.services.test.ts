import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { makeCertificate } from '../services/certificate.ts';
import { inStep, REDIS_PASSWORD, startRedis } from '../services/redis.ts';
import { freePort, waitUntil } from '../services/servers.ts';
import { openStore } from './contract/fixture.ts';
import { startProxy } from './contract/proxy.ts';
import { storeContract } from './contract/suite.ts';
import { redisStore } from './redis-store.ts';

let [tls, primary, sentinel, deadPort] = [null, null, null, 0];
beforeAll(async () => {
  [tls, deadPort] = [await makeCertificate(), await freePort()];
  primary = await startRedis({ tls, password: REDIS_PASSWORD });
  sentinel = await startRedis({ tls, isSentinel: true });
});
afterAll(() => Promise.all([primary.stop(), sentinel.stop()]));

async function monitor({ client }, port) {
  await client.call('sentinel', 'monitor', `at${port}`, '127.0.0.1', port, 1);
  await client.call('sentinel', 'set', `at${port}`, 'auth-pass', REDIS_PASSWORD);
}

const store = {
  ...redisStore(() => primary.client),
  /** The sentinel takes each test's proxy for a primary. */
  async network() {
    const proxy = await startProxy(primary.port);
    await monitor(sentinel, proxy.port);
    onTestFinished(() => sentinel.client.call('sentinel', 'remove', `at${proxy.port}`));
    return proxy;
  },
  instance: (port, { port: sentinelPort } = sentinel, more = '') => ({
    url: `rediss://127.0.0.1:${deadPort},127.0.0.1:${sentinelPort}?sentinel=at${port}${more}`,
    password: { secret: 'redis' },
    certificateAuthority: tls.certificate,
  }),
  secrets: { redis: REDIS_PASSWORD },
  // Ours, and the sentinel's two, which it opens again for the password.
  maxConnections: 5,
};

storeContract('Redis behind Sentinel', store);

/** A primary, its replica, and a sentinel that asks for the password too. */
async function openPair(more) {
  const secured = { tls, password: REDIS_PASSWORD };
  const first = await startRedis(secured);
  const replica = await startRedis({ ...secured, lines: [`replicaof 127.0.0.1 ${first.port}`] });
  const watcher = await startRedis({ tls, password: REDIS_PASSWORD, isSentinel: true });
  onTestFinished(() => Promise.all([first, replica, watcher].map((own) => own.stop())));
  await inStep(replica);
  await monitor(watcher, first.port);
  const own = {
    ...store,
    ...redisStore(() => replica.client),
    network: () => ({ port: first.port, stop() {} }),
    instance: (port) => store.instance(port, watcher, more),
  };
  return { ...(await openStore(own, { fields: 'id:long, name:string' })), first, replica, watcher };
}

test('after a failover, rows reach the new primary although the old one still takes writes', async () => {
  const { put, read, first, replica, watcher } = await openPair();
  const ask = (command) => watcher.client.call('sentinel', command, `at${first.port}`);
  await put(['i', 1, '1', 'a']);
  await waitUntil('the failover begins', () => ask('failover'));
  await waitUntil(
    'the replica is the primary',
    async () => Number((await ask('get-master-addr-by-name'))[1]) === replica.port,
  );
  expect((await first.client.role())[0]).toBe('master');
  expect(await put(['i', 2, '2', 'b'])).toEqual({ written: 1 });
  expect(await read('name')).toEqual([['a'], ['b']]);
});

test('with replicas=1, a row stays parked until the replica has it', async () => {
  const { put, read, drain, clock, first, replica } = await openPair('&replicas=1');
  expect(await put(['i', 1, '1', 'a'])).toEqual({ written: 1 });
  // The link stays up, and the replica applies nothing.
  await replica.client.call('client', 'pause', 60_000, 'write');
  expect(await put(['i', 2, '2', 'b'])).toEqual({ parked: 1 });
  clock.nowMs += 600_000;
  expect(await put(['i', 2, '2', 'b'])).toEqual({ parked: 1 });
  await replica.client.call('client', 'unpause');
  clock.nowMs += 600_000;
  expect(await drain()).toEqual({ stale: 2 });
  await first.stop();
  expect(await read('name')).toEqual([['a'], ['b']]);
});

test('a primary that the sentinels do not know is named', async () => {
  const { put, parked } = await openStore(
    { ...store, instance: () => store.instance(1) },
    { fields: 'id:long' },
  );
  expect(await put(['i', 1, '1'])).toEqual({ parked: 1 });
  expect((await parked())[0].reason).toContain('no primary "at1"');
});
