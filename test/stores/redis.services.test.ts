import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { redis } from '../../shared/stores/redis/connector.ts';
import { startRedis } from '../services/redis.ts';
import { openStore } from './contract/fixture.ts';
import { storeContract } from './contract/suite.ts';
import { lookUp } from './look-up.ts';
import { redisStore } from './redis-store.ts';

let server = null;
beforeAll(async () => {
  server = await startRedis();
});
afterAll(() => server.stop());

const store = {
  ...redisStore(() => server.client),
  port: () => server.port,
  instance: (port) => ({ url: `redis://127.0.0.1:${port}` }),
  maxConnections: 1,
};
const open = (sink = {}, options = {}) =>
  openStore({ ...store, sink }, { fields: 'id:long, name:string', ...options });

storeContract('Redis', store);

test("it carries on from the original's hashes, and marks a delete with -1", async () => {
  const { put, table } = await open();
  const name = `shop_${table.name}_1`;
  await server.client.hset(name, { id: '1', name: 'old', other: 'kept', ums_id_: '9', ums_active_: '1' });
  expect(await put(['u', 8, '1', 'late'])).toEqual({ stale: 1 });
  expect(await put(['d', 10, '1', 'gone'])).toEqual({ written: 1 });
  expect(await server.client.hgetall(name)).toMatchObject({ name: 'gone', other: 'kept', ums_active_: '-1' });
});

test('negative versions are in order', async () => {
  const { put } = await open();
  const outcomes = [];
  for (const version of [-10, -11, -9, -100, 0, -1])
    outcomes.push(...Object.keys(await put(['u', version, '1', 'a'])));
  expect(outcomes).toEqual(['written', 'stale', 'written', 'stale', 'written', 'stale']);
});

test("in the original's spelling, a key never overwrites another that joins the same way", async () => {
  const { put, read } = await open(
    { keySpelling: 'original' },
    { fields: 'a:string, b:string', keys: ['a', 'b'] },
  );
  await put(['i', 1, 'a_b', 'c']);
  expect(await put(['i', 2, 'a', 'b_c'])).toEqual({ deadLettered: 1 });
  expect(await read('a', 'b')).toEqual([['a_b', 'c']]);
});

test('a key of another type parks its row alone', async () => {
  const { put, table } = await open();
  await server.client.set(`shop_${table.name}_2`, 'mine');
  expect(await put(['i', 1, '1', 'a'], ['i', 1, '2', 'b'])).toEqual({ written: 1, parked: 1 });
  expect(await server.client.get(`shop_${table.name}_2`)).toBe('mine');
});

test('an expiry is set with the write, and warned of', async () => {
  const { put, table } = await open({ expireSeconds: 600, keyPrefix: false, listKeys: false });
  await put(['i', 1, '4711', 'a']);
  expect(await server.client.ttl('4711')).toBeGreaterThan(500);
  expect(await server.client.exists(`shop_${table.name}`)).toBe(0);
  expect(redis.sinkWarnings({ expireSeconds: 600 })).toMatchObject([{ path: ['expireSeconds'] }]);
  expect(redis.sinkWarnings({})).toEqual([]);
});

test('a full server is an outage', async () => {
  const { put } = await open();
  await server.client.config('SET', 'maxmemory', '1');
  onTestFinished(() => server.client.config('SET', 'maxmemory', '0'));
  expect(await put(['i', 1, '1', 'a'])).toEqual({ parked: 1 });
});

test('a rotated password needs no restart, and a database that is not there is no success', async () => {
  let password = 'old';
  const ports = { secrets: { read: async () => password } };
  const instanceOf = (path) => ({
    name: 'a',
    url: `redis://app@127.0.0.1:${server.port}${path}`,
    password: { secret: 's' },
  });
  await server.client.acl('SETUSER', 'app', 'on', '>new', '+@all', '~*');
  const connected = await redis.connect(instanceOf('/1'), 'shop', ports);
  onTestFinished(() => connected.close());
  await expect(connected.ping()).rejects.toMatchObject({ code: 'REDIS_WRONGPASS', storeDown: true });
  password = 'new';
  await connected.ping();
  await expect((await redis.connect(instanceOf('/99'), 'shop', ports)).ping()).rejects.toMatchObject({
    code: 'REDIS_ERR',
  });
});

test('joinby reads strings, JSON and hashes', async () => {
  const filled = await open();
  await server.client.mset({ eu_1: 'gold', 'j:1': '{"n":9007199254740993,"a":{"city":"Oslo"}}', 'j:2': '{' });
  await server.client.hset('h:1', { tier: 'tin' });
  const run = (sql) =>
    lookUp(filled, sql, 'region:string, uid:long', [
      ['eu', '1'],
      ['eu', '2'],
    ]);
  expect(
    (await run("select tier:string as t from default(simple) joinby (region+'_'+uid)")).found,
  ).toMatchObject([{ t: 'gold' }, { t: null }]);
  expect(await run("select n:long, a.city from default(json) joinby ('j:'+uid)")).toMatchObject({
    counts: { written: 1, deadLettered: 1 },
    found: [{ n: 9007199254740993n, city: 'Oslo' }],
  });
  expect((await run("select tier from default(hash) joinby 'h:'+uid")).found).toMatchObject([
    { tier: 'tin' },
    { tier: null },
  ]);
  expect((await run("select tier from default(simple) joinby 'h:'+uid")).counts).toEqual({
    written: 1,
    deadLettered: 1,
  });
});

test('a lookup can leave out deleted rows', async () => {
  const filled = await open();
  await filled.put(['i', 1, '1', 'live'], ['d', 1, '2', 'gone']);
  const sql = `select name from ${filled.table.name} where id = \${uid} and ums_active_ = 1`;
  expect((await lookUp(filled, sql, 'uid:long', [['1'], ['2']])).found).toMatchObject([
    { name: 'live' },
    { name: null },
  ]);
});

test('what it cannot use is refused without connecting', () => {
  expect(() => redis.checkInstance({ url: 'redis://cache.example' })).toThrow('rediss://');
  expect(() => redis.checkInstance({ url: 'rediss://a:b@cache.example' })).toThrow('password');
  for (const [rest, fix] of [
    ['a,b', 'cluster=true'],
    ['a/1?cluster=true', 'database 0'],
    ['a?cluster=1', 'true or false'],
    ['a?cluster=true&sentinel=b', 'no sentinels'],
    ['a?replicas=all', '0 to 9'],
  ])
    expect(() => redis.checkInstance({ url: `rediss://${rest}` })).toThrow(fix);
  expect(() => redis.lookupKeys('select a from default(simple) joinby md5(uid)')).toThrow('joinby');
  expect(() => redis.lookupKeys('select a from customers')).toThrow('whole key');
});
