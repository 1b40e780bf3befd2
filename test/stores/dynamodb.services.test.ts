import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import {
  CreateTableCommand,
  PutItemCommand,
  paginateScan,
  waitUntilTableExists,
} from '@aws-sdk/client-dynamodb';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { dynamodb } from '../../shared/stores/dynamodb/connector.ts';
import { startDynalite, startMotoDynamo } from '../services/dynamodb.ts';
import { openStore } from './contract/fixture.ts';
import { storeContract } from './contract/suite.ts';
import { lookUp } from './look-up.ts';

const FIELDS = 'id:long, name:string';
const servers = {};
beforeAll(async () => {
  [servers.dynalite, servers.moto] = await Promise.all([startDynalite(), startMotoDynamo()]);
});
afterAll(() => Promise.all(Object.values(servers).map((server) => server.stop())));

const textOf = ({ S, N, B, BOOL }) => S ?? N ?? (B ? Buffer.from(B).toString('base64') : String(BOOL));

const storeOn = (server) => ({
  system: 'dynamodb',
  database: 'default',
  port: () => servers[server].port,
  instance: (port) => ({ url: `http://127.0.0.1:${port}` }),
  maxConnections: 16,
  limits: { keys: ['empty'] },
  refused: { fields: 'name:string', good: 'a', bad: 'a'.repeat(410 * 1024) },
  lookup: ({ name }, pairs) =>
    `select id:long as found, name from ${name} where (${pairs.map(([column]) => column)}) in (${pairs.map(([, field]) => `\${${field}}`)})`,
  async prepare({ name, keys }) {
    const { client } = servers[server];
    await client.send(
      new CreateTableCommand({
        TableName: name,
        BillingMode: 'PAY_PER_REQUEST',
        AttributeDefinitions: keys.map((key) => ({
          AttributeName: key,
          AttributeType: key === 'id' ? 'N' : 'S',
        })),
        KeySchema: keys.map((key, index) => ({ AttributeName: key, KeyType: index ? 'RANGE' : 'HASH' })),
      }),
    );
    await waitUntilTableExists(
      { client, minDelay: 0.02, maxDelay: 0.2, maxWaitTime: 30 },
      { TableName: name },
    );
  },
  async read({ name }) {
    const items = [];
    for await (const page of paginateScan({ client: servers[server].client }, { TableName: name }))
      items.push(...page.Items);
    return items.map((item) =>
      Object.fromEntries(Object.entries(item).map(([key, own]) => [key, textOf(own)])),
    );
  },
});
const store = storeOn('dynalite');

storeContract('DynamoDB', store);

describe('the guard on moto', () => {
  test.each([
    [9n, 10n],
    [2n ** 53n, 2n ** 53n + 1n],
    [2n ** 63n - 2n, 2n ** 63n - 1n],
  ])('version %s loses to %s', async (older, newer) => {
    const { put, read } = await openStore(storeOn('moto'), { fields: FIELDS });
    await put(['i', older, '1', 'older'], ['i', newer, '2', 'newer']);
    expect(await put(['u', newer, '1', 'newer'], ['u', older, '2', 'older'])).toEqual({
      written: 1,
      stale: 1,
    });
    expect(await put(['u', newer, '1', 'equal'])).toEqual({ stale: 1 });
    expect(await read('name')).toEqual([['newer'], ['newer']]);
  });

  test('a delete with only its key stays deleted, and a repair overwrites an equal version', async () => {
    const { put, read, runJob } = await openStore(storeOn('moto'), { fields: FIELDS });
    await put(['i', 1, '1', 'a'], ['i', 1, '3', 'c']);
    await put(['d', 3, '1', null], ['d', 3, '2', null]);
    expect(await put(['u', 2, '1', 'late'], ['i', 1, '2', 'late'])).toEqual({ stale: 2 });
    await runJob({
      steps: [{ sql: 'select id, upper(name) as name from orders where id = 3' }],
      repair: true,
    });
    expect(await read('id', 'name', 'ums_active_')).toEqual([
      ['1', 'a', '0'],
      ['2', null, '0'],
      ['3', 'C', '1'],
    ]);
  });
});

test('a number that DynamoDB cannot hold exactly is a dead letter', async () => {
  const { put, read } = await openStore(store, { fields: 'id:long, price:decimal, ratio:double' });
  const rows = [
    ['9'.repeat(38), '0'],
    ['9'.repeat(39), '0'],
    ['1', 'NaN'],
    ['1', '1e200'],
  ];
  expect(await put(...rows.map((row, id) => ['i', 1, String(id), ...row]))).toEqual({
    written: 1,
    deadLettered: 3,
  });
  expect(await read('id')).toEqual([['0']]);
});

test('a missing table, or one with another key, parks rows', async () => {
  for (const prepare of [() => {}, ({ name }) => store.prepare({ name, keys: ['other'] })]) {
    const { put } = await openStore(store, { fields: FIELDS, prepare });
    expect(await put(['i', 1, '1', 'a'])).toEqual({ parked: 1 });
  }
});

test("a lookup reads others' maps and sets", async () => {
  const filled = await openStore(store, { fields: FIELDS });
  const Item = {
    id: { N: '1' },
    address: { M: { city: { S: 'Oslo' } } },
    codes: { NS: ['9007199254740993'] },
  };
  await servers.dynalite.client.send(new PutItemCommand({ TableName: filled.table.name, Item }));
  const sql = `select address.city, codes from ${filled.table.name} where id = \${uid}`;
  expect((await lookUp(filled, sql, 'uid:string', [['1'], ['x']])).found).toMatchObject([
    { city: 'Oslo', codes: '[9007199254740993]' },
    { city: null },
  ]);
});

test('a throttled write is parked, and keys left unanswered are asked for again', async () => {
  const server = createServer(async (request, response) => {
    const { RequestItems } = JSON.parse(await text(request));
    const [first, ...rest] = RequestItems?.busy.Keys ?? [];
    const reply = {
      DescribeTable: {
        Table: {
          KeySchema: [{ AttributeName: 'id', KeyType: 'HASH' }],
          AttributeDefinitions: [{ AttributeName: 'id', AttributeType: 'N' }],
        },
      },
      BatchGetItem: { Responses: { busy: [first] }, UnprocessedKeys: { busy: { Keys: rest } } },
    }[request.headers['x-amz-target'].split('.')[1]];
    response
      .writeHead(reply ? 200 : 400)
      .end(JSON.stringify(reply ?? { __type: 'a#ProvisionedThroughputExceededException' }));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  const busy = await openStore(
    { ...store, port: () => server.address().port },
    { fields: FIELDS, name: 'busy', prepare() {} },
  );
  expect(await busy.put(['i', 1, '1', 'a'])).toEqual({ parked: 1 });
  const { found } = await lookUp(busy, 'select id:long as found from busy where id = ${uid}', 'uid:long', [
    ['1'],
    ['2'],
  ]);
  expect(found).toMatchObject([{ found: 1n }, { found: 2n }]);
});

test("neither a sink nor a lookup can name the platform's own table, or one of another database", async () => {
  const filled = await openStore(store, { fields: FIELDS });
  const { name } = filled.table;
  await filled.put(['i', 1, '1', 'a']);
  vi.stubEnv('WORMHOLE_TABLE', name);
  onTestFinished(() => vi.unstubAllEnvs());
  expect(dynamodb.namespaceProblem({ database: 'default', table: name })).toMatch("platform's own");
  expect(
    dynamodb.namespaceProblem({ database: 'default', table: `arn:aws:dynamodb:r:1:table/${name}` }),
  ).toMatch('letters');
  expect(await filled.put(['u', 2, '1', 'b'])).toEqual({ parked: 1 });
  expect(
    (await lookUp(filled, `select name from ${name} where id = \${uid}`, 'uid:long', [['1']])).counts,
  ).toEqual({ parked: 1 });
  expect(() => dynamodb.lookupKeys('select a from other.orders where id = ${uid}')).toThrow('only the table');
});

test("only DynamoDB's endpoints pass the check of an instance, which does not connect", () => {
  expect(() => dynamodb.checkInstance({ url: 'https://dynamodb.eu-west-1.amazonaws.com' })).not.toThrow();
  for (const url of ['https://store.example', 'https://dynamodb.eu-west-1.amazonaws.com.example'])
    expect(() => dynamodb.checkInstance({ url })).toThrow('own endpoint');
});
