import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { hbase } from '../../shared/stores/hbase/connector.ts';
import { readHBaseLookup } from '../../shared/stores/hbase/lookup-query.ts';
import { REAL_URL, startHBase } from '../services/hbase.ts';
import { freePort } from '../services/servers.ts';
import { openStore } from './contract/fixture.ts';
import { storeContract } from './contract/suite.ts';
import { lookUp } from './look-up.ts';

let server = null;
beforeAll(async () => {
  server = await startHBase();
}, 600_000);
afterAll(() => server?.stop(), 600_000);

const store = {
  system: 'hbase',
  database: 'default',
  port: () => server.port,
  instance: (port) => ({ url: `http://127.0.0.1:${port}` }),
  maxConnections: 8,
  limits: { types: ['emptyString'], keys: ['empty'] },
  prepare: ({ name }) => server.create(name),
  refused: { fields: 'name:string', good: 'a', bad: 'a\ud800' },
  lookup: ({ name }, pairs) =>
    `select id:long as found, name from ${name}(cf) where (${pairs.map(([column]) => column)}) in (${pairs.map(([, field]) => `\${${field}}`)})`,
  read: async ({ name }) =>
    Object.values(await server.rows(name)).map((row) =>
      Object.fromEntries(Object.entries(row).filter(([, text]) => text !== '')),
    ),
};
const open = (sink = {}, options = {}) =>
  openStore({ ...store, sink }, { fields: 'id:long, name:string', ...options });
const hex = (digits) => Buffer.from(digits, 'hex');

storeContract(REAL_URL ? 'HBase' : 'HBase behind a double of its gateway', store);

test("binary cells are the original's, and lookups and verify read them", async () => {
  const samples = [
    ['i:int', '-2', 'fffffffe'],
    ['f:float', '1.5', '3fc00000'],
    ['d:double', '-2', 'c000000000000000'],
    ['price:decimal', '1.280', '000000020080'],
    ['debt:decimal', '-100', '000000009c'],
    ['ok:boolean', 'true', 'ff'],
    ['data:binary', 'AP8=', '00ff'],
    ['day:date', '1970-01-02', '0000000005265c00'],
    ['at:datetime', '1969-12-31 23:59:59.999000', 'ffffffffffffffff'],
    ['name:string', 'é', 'c3a9'],
    ['nothing:int', null, ''],
  ];
  const fields = samples.map(([field]) => field).join(', ');
  const filled = await open({ encoding: 'binary', rowKey: 'md5(id)' }, { fields: `id:long, ${fields}` });
  await filled.put(['i', 2n ** 53n + 1n, '1', ...samples.map(([, text]) => text)]);
  expect(await server.rows(filled.table.name, 'hex')).toMatchObject({
    c4ca4238a0b923820dcc509a6f75849b: {
      ...Object.fromEntries(samples.map(([field, , bytes]) => [field.split(':')[0], bytes])),
      ums_id_: '0020000000000001',
      ums_active_: '00000001',
    },
  });
  expect((await filled.runJob({ verify: true })).verification.keys).toMatchObject({ matching: 1 });
  const from = (family) => `select ${fields} from ${filled.table.name}(${family}) joinby md5(uid)`;
  const { found } = await lookUp(filled, from('cf, binary'), 'uid:int', [[1], [2]]);
  expect(found).toMatchObject([
    {
      i: -2,
      f: 1.5,
      d: -2,
      ok: true,
      day: '1970-01-02',
      at: '1969-12-31 23:59:59.999000',
      name: 'é',
      nothing: null,
    },
    { i: null },
  ]);
  expect([found[0].price, found[0].debt].map(String)).toEqual(['1.28', '-100']);
  expect((await lookUp(filled, from('cf'), 'uid:int', [[1]])).counts).toEqual({ parked: 1 });
});

test("it carries on from the original's binary rows", async () => {
  const { put, table } = await open(
    { encoding: 'binary', rowKey: "value(name)+'_'+reverse(id)" },
    { keys: ['id', 'name'] },
  );
  const cells = { id: hex('000000000000000c'), name: 'a', other: 'kept', ums_active_: hex('00000001') };
  await server.put(table.name, 'a _21', { ...cells, ums_id_: hex('0000000000000009') });
  expect(await put(['u', 8, '12', 'a '])).toEqual({ stale: 1 });
  expect(await put(['d', 10, '12', 'a '])).toEqual({ written: 1 });
  expect(await server.rows(table.name)).toMatchObject({
    'a _21': { other: 'kept', ums_active_: '\0\0\0\0' },
  });
});

test('a row in the other encoding is parked, and not taken for newer', async () => {
  const { put, table } = await open({ encoding: 'binary' });
  await server.put(table.name, '1', { ums_id_: '10000000', ums_active_: '1' });
  expect(await put(['u', 10_000_001, '1', 'a'], ['i', 1, '2', 'b'])).toEqual({ parked: 1, written: 1 });
  await server.put(table.name, '3', { ums_id_: '10000000' });
  expect(await put(['u', 10_000_001, '3', 'a'])).toEqual({ parked: 1 });
});

test('an empty key is a dead letter, whatever onEmpty says', async () => {
  const { put } = await open({ rowKey: 'md5(id)', onEmpty: 'space' }, { fields: 'id:string, name:string' });
  expect(await put(['i', 1, '', 'a'], ['i', 1, ' ', ''])).toEqual({ deadLettered: 1, written: 1 });
});

test('a lookup by a cell that the row lacks parks, and one of untyped binary cells is refused', async () => {
  const filled = await open();
  await filled.put(['i', 1, '1', 'a']);
  const sql = `select name from ${filled.table.name}(cf) where (absent) in (\${uid})`;
  expect((await lookUp(filled, sql, 'uid:long', [['1']])).counts).toEqual({ parked: 1 });
  expect(() => readHBaseLookup('select n from t(cf, binary) joinby value(uid)')).toThrow('its type');
});

test.each([
  ['text', 'utf8', '1709634030000'],
  ['binary', 'hex', 1_709_634_030_000n.toString(16).padStart(16, '0')],
])('among text cells, ums_ts_ is epoch milliseconds as %s', async (timeEncoding, shown, expected) => {
  const { put, table } = await open({ timeEncoding });
  await put(['i', 1, '1', 'a']);
  expect((await server.rows(table.name, shown))[1].ums_ts_).toBe(expected);
});

test('a value is changed only if a setting says so', async () => {
  const fields = 'id:long, name:string, at:datetime';
  const rows = [
    ['i', 1, '1', '', null],
    ['i', 1, '2', 'a', '1970-01-01 00:00:00.001999'],
  ];
  expect(await (await open({ encoding: 'binary' }, { fields })).put(...rows)).toEqual({ deadLettered: 2 });
  const { put, table } = await open(
    { encoding: 'binary', onEmpty: 'space', subMilliseconds: 'truncate' },
    { fields },
  );
  await put(...rows);
  expect(await server.rows(table.name, 'hex')).toMatchObject({
    1: { name: '20' },
    2: { at: '0000000000000001' },
  });
});

test('two keys with one row key never overwrite each other', async () => {
  const { put, read } = await open(
    { rowKey: "value(a)+'_'+value(b)" },
    { fields: 'a:string, b:string', keys: ['a', 'b'] },
  );
  expect(await put(['i', 1, 'a_b', 'c'], ['i', 2, 'a', 'b_c'])).toEqual({ written: 1, deadLettered: 1 });
  expect(await read('a')).toHaveLength(1);
});

test("keys that look like the gateway's syntax, or fill a URL, are found again", async () => {
  const long = Array.from({ length: 5 }, (_, index) => `${'订'.repeat(332)}${index}${index % 2 ? '*' : ''}`);
  const keys = [
    'a',
    'a*',
    'a*b',
    '*',
    'a,b',
    '/a/b',
    'a+b',
    'a b',
    '%41',
    '%',
    '..',
    'schema',
    '\0\x01',
    ...long,
  ];
  const filled = await open({}, { fields: 'id:string, n:int' });
  const rows = keys.map((key, index) => ['i', 1, key, index]);
  expect(await filled.put(...rows, ['i', 1, 'x'.repeat(1001), 0])).toEqual({
    written: keys.length,
    deadLettered: 1,
  });
  expect(await filled.put(...rows)).toEqual({ stale: keys.length });
  const sql = `select n:int from ${filled.table.name}(cf) joinby value(uid)`;
  const { found } = await lookUp(
    filled,
    sql,
    'uid:string',
    [...keys, '/*', ''].map((key) => [key]),
  );
  expect(found.map(({ n }) => n)).toEqual([...keys.keys(), null, null]);
});

test('a lookup can leave out deleted rows', async () => {
  const filled = await open({ encoding: 'binary' });
  await filled.put(['i', 1, '1', 'a'], ['d', 1, '2', 'b']);
  const sql = `select name:string from ${filled.table.name}(cf, binary) where (id) in (\${uid}) and ums_active_ = 1`;
  expect((await lookUp(filled, sql, 'uid:long', [['1'], ['2']])).found).toMatchObject([
    { name: 'a' },
    { name: null },
  ]);
});

describe('a lookup with "where"', () => {
  const fields = 'a:long, b:long, name:string';
  const rows = [
    ['i', 1, '1', '2', 'first'],
    ['i', 1, '2', '1', 'second'],
    ['i', 1, '30', '4', 'third'],
  ];
  const query = ({ table }, encoding, where) =>
    `select name:string from ${table.name}(cf, ${encoding}) where ${where}`;
  const BOTH = '(a, b) in (${x}, ${y})';

  test.each([
    ['hashed row keys', { rowKey: 'md5(a)+md5(b)' }, BOTH, ['1', '2']],
    ['hashed row keys and binary cells', { rowKey: 'md5(a)+md5(b)', encoding: 'binary' }, BOTH, ['1', '2']],
    ['keys in another order', {}, '(b, a) in (${x}, ${y})', ['4', '30']],
    ["keys in another order that spell another row's key", {}, '(b, a) in (${x}, ${y})', ['2', '1']],
    ['a part of the key', {}, '(a) in (${x})', ['1', '2']],
    ['a column outside the key', {}, '(a, ums_id_) in (${x}, ${y})', ['30', '1']],
    ['a column that no row has', {}, '(a, absent) in (${x}, ${y})', ['8', '9'], 'BAD_NAME'],
  ])('is no miss with %s', async (_, sink, where, key, code = 'WRONG_ROW_KEY') => {
    const filled = await open(sink, { fields, keys: ['a', 'b'] });
    await filled.put(...rows);
    const sql = query(filled, sink.encoding ?? 'text', where);
    const { counts, logs } = await lookUp(filled, sql, 'x:int, y:int', [key]);
    expect(counts).toEqual({ parked: 1 });
    expect(JSON.stringify(logs)).toContain(code);
  });

  test.each(['text', 'binary'])('finds %s cells by keys of other types, and misses', async (encoding) => {
    const filled = await open({ encoding }, { fields, keys: ['a', 'b'] });
    const names = async () => {
      const keys = [
        ['30', 4],
        ['30', 5],
      ];
      const { found } = await lookUp(filled, query(filled, encoding, BOTH), 'x:string, y:int', keys);
      return found.map(({ name }) => name);
    };
    expect(await names()).toEqual([null, null]);
    await filled.put(...rows);
    await server.put(filled.table.name, '0', { note: 'a row of another kind' });
    expect(await names()).toEqual(['third', null]);
  });

  test('is no miss if the key is spelt otherwise than a value of its type', async () => {
    const filled = await open();
    await server.put(filled.table.name, '1.50', { price: '1.50', name: 'a' });
    const { counts, logs } = await lookUp(filled, query(filled, 'text', '(price) in (${x})'), 'x:decimal', [
      ['1.50'],
    ]);
    expect(counts).toEqual({ parked: 1 });
    expect(JSON.stringify(logs)).toContain('WRONG_ROW_KEY');
  });

  test('finds a binary key cell among text cells', async () => {
    const filled = await open();
    await server.put(filled.table.name, '255', { a: hex('00000000000000ff'), name: 'mixed' });
    const { found } = await lookUp(filled, query(filled, 'text', '(a) in (${x})'), 'x:int', [[255], [256]]);
    expect(found.map(({ name }) => name)).toEqual(['mixed', null]);
  });

  test("finds the original's joined and padded keys", async () => {
    const filled = await open();
    await server.put(filled.table.name, 'a_b_c', { a: 'a_b', b: 'c', name: 'joined' });
    await server.put(filled.table.name, 'd _e', { a: 'd', b: 'e', name: 'padded' });
    const { found } = await lookUp(filled, query(filled, 'text', BOTH), 'x:string, y:string', [
      ['a_b', 'c'],
      ['a', 'b_c'],
      ['d ', 'e'],
    ]);
    expect(found.map(({ name }) => name)).toEqual(['joined', null, 'padded']);
  });
});

test('a cell that is too large fails its row alone', async () => {
  const { put } = await open();
  expect(await put(['i', 1, '1', 'a'], ['i', 1, '2', 'b'.repeat(10 * 2 ** 20)])).toEqual({
    written: 1,
    deadLettered: 1,
  });
});

test('a missing table or family parks rows, and is no miss', async () => {
  const filled = await open({ columnFamily: 'other' });
  expect(await filled.put(['i', 1, '1', 'a'])).toEqual({ parked: 1 });
  expect(await (await open({}, { prepare() {} })).put(['i', 1, '1', 'a'])).toEqual({ parked: 1 });
  for (const from of [`${filled.table.name}(other)`, 'absent(cf)']) {
    const { counts } = await lookUp(filled, `select name from ${from} joinby value(uid)`, 'uid:int', [[1]]);
    expect(counts).toEqual({ parked: 1 });
  }
});

test('a Flow to an unreachable HBase validates, and parks its rows', async () => {
  const port = await freePort();
  const { put, manifest, logs } = await openStore(
    { ...store, sink: { rowKey: 'md5(id)' }, network: () => ({ port, stop() {} }) },
    { fields: 'id:long, name:string', prepare() {} },
  );
  expect(manifest().flows[0].sink.namespace).toMatch(/^hbase\./);
  expect(await put(['i', 1, '1', 'a'], ['i', 2, '2', 'b'])).toEqual({ parked: 2 });
  expect(JSON.stringify(logs)).toContain('UNREACHABLE');
});

describe.skipIf(REAL_URL)('with faults that only the double can stage', () => {
  function intercept(answer) {
    server.double.intercept = answer;
    onTestFinished(() => {
      server.double.intercept = undefined;
    });
  }

  async function connect(url = `http://127.0.0.1:${server.port}`, settings = {}, secrets = {}) {
    const connected = await hbase.connect({ name: 'a', url, ...settings }, 'default', { secrets });
    onTestFinished(() => connected.close());
    return connected;
  }

  const fetchFrom = (connected, { name }, count) =>
    connected.lookup({ sql: `select name from ${name}(cf) joinby value(uid)`, timeoutMs: 20_000 }).fetch({
      keyTypes: [{ kind: 'int' }],
      keys: Array.from({ length: count }, (_, index) => [index]),
    });

  test.each([
    ['9', { stale: 1 }, 'rival'],
    ['3', { written: 1 }, 'own'],
  ])('version %s arrives between the read and the first put', async (version, counts, name) => {
    const { put, read, table } = await open();
    intercept(async ({ url }) => {
      if (!url.endsWith('check=put')) return;
      server.double.intercept = undefined;
      await server.put(table.name, '1', { name: 'rival', ums_id_: version });
    });
    expect(await put(['i', 5, '1', 'own'])).toEqual(counts);
    expect(await read('name')).toEqual([[name]]);
  });

  test('gets are batched', async () => {
    const { table } = await open();
    server.double.requests.length = 0;
    expect((await fetchFrom(await connect(), table, 250)).matches).toHaveLength(250);
    expect(server.double.requests.filter((line) => line.includes('/multiget?'))).toHaveLength(3);
  });

  test("a disabled table, or a proxy's own page, is no miss", async () => {
    const [{ table }, connected] = [await open(), await connect()];
    await server.disable(table.name);
    await expect(fetchFrom(connected, table, 1)).rejects.toMatchObject({ code: 'HBASE_503' });
    for (const status of [200, 404]) {
      intercept(() => [status, '<html>']);
      await expect(fetchFrom(connected, table, 1)).rejects.toMatchObject({ code: `HBASE_${status}` });
    }
  });

  test('a rotated password needs no restart', async () => {
    let password = 'old';
    intercept(({ url, headers }) => [
      url === '/knox/version/cluster' && headers.authorization === `Basic ${btoa('app:new')}` ? 200 : 401,
    ]);
    const url = `http://app@127.0.0.1:${server.port}/knox/`;
    const connected = await connect(url, { password: { secret: 's' } }, { read: async () => password });
    await expect(connected.ping()).rejects.toMatchObject({ code: 'HBASE_401', storeDown: true });
    password = 'new';
    await expect(connected.ping()).resolves.toBeUndefined();
  });
});
