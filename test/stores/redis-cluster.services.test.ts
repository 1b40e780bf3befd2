import { Cluster } from 'ioredis';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { redis } from '../../shared/stores/redis/connector.ts';
import { makeCertificate } from '../services/certificate.ts';
import { inStep, REDIS_PASSWORD, startRedis, startRedisCluster } from '../services/redis.ts';
import { waitUntil } from '../services/servers.ts';
import { found } from '../support/origin.ts';
import { openStore } from './contract/fixture.ts';
import { startProxy } from './contract/proxy.ts';
import { storeContract } from './contract/suite.ts';
import { redisStore } from './redis-store.ts';

const proxies = new Map();
let [tls, nodes, client] = [null, [], null];
beforeAll(async () => {
  tls = await makeCertificate();
  nodes = await startRedisCluster(tls, async ({ port }) => {
    proxies.set(port, await startProxy(port));
    return proxies.get(port).port;
  });
  const natMap = Object.fromEntries(
    [...proxies].map(([port, proxy]) => [`127.0.0.1:${proxy.port}`, { host: '127.0.0.1', port }]),
  );
  const redisOptions = { password: REDIS_PASSWORD, tls: { ca: tls.certificate }, protocol: 2 };
  client = new Cluster([{ host: '127.0.0.1', port: nodes[1].port }], { natMap, redisOptions });
});
afterAll(async () => {
  client.disconnect();
  await Promise.all([...nodes, ...proxies.values()].map((own) => own.stop()));
});

/** The nodes tell clients the ports of their proxies, so those stay for all the tests. */
function network() {
  const all = [...proxies.values()];
  const setDown = (isDown) => all.map((proxy) => Object.assign(proxy, { isDown }));
  for (const proxy of all) proxy.mostOpen = 0;
  return {
    port: proxies.get(nodes[1].port).port,
    set isDown(isDown) {
      setDown(isDown);
    },
    get mostOpen() {
      return Math.max(...all.map(({ mostOpen }) => mostOpen));
    },
    forget: () => all.map((proxy) => proxy.forget()),
    goDown: () => all.map((proxy) => proxy.goDown()),
    stop: () => setDown(false),
  };
}

const store = {
  ...redisStore(() => client),
  network,
  instance: (port) => ({
    url: `rediss://127.0.0.1:${port}?cluster=true`,
    password: { secret: 'redis' },
    certificateAuthority: tls.certificate,
  }),
  secrets: { redis: REDIS_PASSWORD },
  // To each node: one for rows, one while it asks for the slots, and the replica's.
  maxConnections: 3,
};

storeContract('Redis Cluster', store);

const open = (sink) => openStore({ ...store, sink }, { fields: 'id:long, name:string' });
const rows = (version) => Array.from({ length: 60 }, (_, id) => ['u', version, String(id), `v${version}`]);

test('without a set, a verify lists the keys of every primary', async () => {
  const { put, runJob, table } = await open({ listKeys: false });
  await put(...rows(1).slice(50));
  for (const [, , id] of rows(1).slice(0, 50))
    await client.hset(`shop_${table.name}_${id}`, { id, ums_id_: '1', ums_active_: '1' });
  expect(found(await runJob({ verify: true }))).toMatchObject({ matching: 10, extra: 50 });
});

test('a row lands while its slot moves to another node, and afterwards', async () => {
  const { put, read, table } = await open();
  await put(...rows(1));
  const [, source, target] = nodes;
  const [name] = await source.client.keys(`shop_${table.name}_*`);
  const slot = await source.client.cluster('KEYSLOT', name);
  await target.client.cluster('SETSLOT', slot, 'IMPORTING', source.id);
  await source.client.cluster('SETSLOT', slot, 'MIGRATING', target.id);
  const names = await source.client.cluster('GETKEYSINSLOT', slot, 100);
  await source.client.call(
    'migrate',
    '127.0.0.1',
    target.port,
    '',
    0,
    5000,
    'AUTH',
    REDIS_PASSWORD,
    'KEYS',
    ...names,
  );
  expect(await put(...rows(1))).toEqual({ stale: 60 });
  expect(await put(...rows(2))).toEqual({ written: 60 });
  for (const node of [target, source, nodes[0]])
    await node.client.cluster('SETSLOT', slot, 'NODE', target.id);
  expect(await put(...rows(3))).toEqual({ written: 60 });
  expect(await read('name')).toEqual(rows(3).map(() => ['v3']));
});

test('a wrong mode, password or certificate is named', async () => {
  const ping = async (changes, password = REDIS_PASSWORD) => {
    const instance = { name: 'a', ...store.instance(nodes[1].port), ...changes };
    const opened = await redis.connect(instance, 'shop', { secrets: { read: async () => password } });
    onTestFinished(() => opened.close());
    return opened.ping();
  };
  const single = await startRedis();
  onTestFinished(() => single.stop());
  await ping({});
  await expect(ping({}, 'wrong')).rejects.toMatchObject({ code: 'REDIS_WRONGPASS' });
  await expect(ping({ certificateAuthority: undefined })).rejects.toThrow('SELF_SIGNED');
  await expect(
    ping({ url: `redis://127.0.0.1:${single.port}?cluster=true`, password: undefined }),
  ).rejects.toThrow('no cluster');
  const instance = (port) => ({ ...store.instance(port), url: `rediss://127.0.0.1:${port}` });
  const { put, parked } = await openStore({ ...store, instance }, { fields: 'id:long, name:string' });
  expect(await put(...rows(1))).toEqual({ parked: 60 });
  expect((await parked())[0].reason).toContain('cluster=true');
});

test('rows wait while a primary is dead, and land once its replica has taken over', async () => {
  const { put, read, drain, clock } = await open();
  const [primary, , , replica] = nodes;
  await put(...rows(1));
  await inStep(replica);
  await waitUntil(
    'the replica has the rows',
    async () => (await replica.client.dbsize()) === (await primary.client.dbsize()),
  );
  await primary.stop();
  expect(await put(...rows(2))).toEqual({ parked: 60 });
  await waitUntil('the replica has taken over', async () => {
    clock.nowMs += 600_000;
    return (await put(...rows(0))).stale === 60;
  });
  await drain();
  expect(await read('name')).toEqual(rows(2).map(() => ['v2']));
});
