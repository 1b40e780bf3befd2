import { afterAll, expect, onTestFinished, test } from 'vitest';
import { sinkSchema } from '../../shared/control/manifest/sink-schema.ts';
import { eventOf } from '../../shared/runners/stream/kafka-event.ts';
import { http } from '../../shared/stores/http/connector.ts';
import { HttpClient } from '../../shared/stores/network/http-client.ts';
import { loopbackTls, startReceiver } from '../services/http.ts';
import { recordOf, TIME } from '../support/messages.ts';
import { openStore } from './contract/fixture.ts';
import { storeContract } from './contract/suite.ts';

const refuseBad = ({ body }) => (body.includes('"bad"') ? [422, {}, 'no such name'] : [200]);
const receiver = await startReceiver(refuseBad);
afterAll(() => receiver.stop());

const store = {
  system: 'http',
  database: 'api',
  port: () => receiver.port,
  instance: (port) => ({ url: `http://127.0.0.1:${port}/v1` }),
  sink: { batchSize: 100 },
  maxConnections: 8,
  refused: { fields: 'name:string', good: 'good', bad: 'bad' },
  read: async ({ name }) =>
    receiver.requests
      .filter(({ url, status }) => url === `/v1/api/${name}` && status === 200)
      .flatMap(({ body }) => JSON.parse(body))
      .map((row) => ({ ...row, ums_active_: row.ums_op_ === 'd' ? '0' : '1' })),
};
storeContract('HTTP', store);

async function open(sink, answer = refuseBad, { fields = 'id:long, name:string', ...more } = {}) {
  const own = await startReceiver(answer);
  onTestFinished(() => own.stop());
  const settings = { ...store, port: () => own.port, sink: { concurrency: 1, ...sink }, ...more };
  return {
    ...(await openStore(settings, { fields, mode: 'append', name: 'orders' })),
    requests: own.requests,
  };
}
const named = (...names) => names.map((name, index) => ['i', index + 1, String(index + 1), name]);

test.each(['post', 'put', 'patch', 'delete'])('%s sends one row, as strings', async (method) => {
  const { put, requests } = await open({ method, urlParams: '${id}', headers: { 'X-Team': 'a' } });
  expect(await put(['u', 7, '1', null])).toEqual({ written: 1 });
  expect(requests).toMatchObject([
    { method: method.toUpperCase(), url: '/v1/api/orders/1', headers: { 'x-team': 'a' } },
  ]);
  expect(JSON.parse(requests[0].body)).toEqual({
    id: '1',
    name: null,
    ums_id_: '7',
    ums_ts_: TIME,
    ums_op_: 'u',
  });
});

test.each(['post', 'get'])('%s sends a form', async (method) => {
  const { put, requests } = await open({ method, body: 'form' });
  await put(...named('a&id=2 +é'));
  const form = new URLSearchParams(method === 'get' ? requests[0].url.split('?')[1] : requests[0].body);
  expect([form.getAll('id'), form.get('name')]).toEqual([['1'], 'a&id=2 +é']);
});

test('typed, nested JSON keeps every digit', async () => {
  const schema = {
    fields: [
      {
        name: 'order',
        type: 'jsonobject',
        sub_fields: [
          { name: 'id', type: 'long' },
          { name: 'price', type: 'decimal' },
        ],
      },
    ],
  };
  const { put, requests } = await open({ values: 'typed', schema }, refuseBad, {
    fields: 'id:long, price:decimal',
  });
  await put(['i', 1, '9007199254740993', '0.10']);
  expect(requests[0].body).toBe('{"order":{"id":9007199254740993,"price":0.10}}');
});

test('no value changes the host, climbs the path or adds to the query', async () => {
  const { put, requests } = await open({ urlParams: '${name}?q=${name}' });
  const refused = ['..', '.', '../x', 'a\\..', '..;x', '/', '', null];
  const escaped = ['//x', '%2e%2e', 'a?b#c&d', '@x', 'a\r\nb'];
  expect(await put(...named(...refused, ...escaped))).toEqual({ written: 5, deadLettered: 8 });
  expect(requests.map(({ url }) => url)).toEqual(
    ['%2F%2Fx', '%252e%252e', 'a%3Fb%23c%26d', '%40x', 'a%0D%0Ab'].map(
      (text) => `/v1/api/orders/${text}?q=${text}`,
    ),
  );
});

test('a row keeps its key in another batch, and an equal row elsewhere has its own', async () => {
  const { message, handler, requests } = await open({});
  const [first, second] = [0, 1].map((offset) => recordOf(message(...named('a')), offset));
  await handler(eventOf([first, second]));
  await handler(eventOf([second]));
  const keys = requests.map(({ headers }) => headers['idempotency-key']);
  expect([keys[0] === keys[1], keys[1] === keys[2]]).toEqual([false, true]);
});

test('a short Retry-After is waited for, and the key stays', async () => {
  const { put, requests } = await open({}, (_, count) =>
    count === 1 ? [429, { 'retry-after': '1' }] : [204],
  );
  expect(await put(...named('a'))).toEqual({ written: 1 });
  expect(requests[1].atMs - requests[0].atMs).toBeGreaterThan(950);
  expect(requests[1].headers['idempotency-key']).toBe(requests[0].headers['idempotency-key']);
});

test.each([() => '120', () => new Date(Date.now() + 120_000).toUTCString()])(
  'a long one parks what is unsent (%#)',
  async (after) => {
    const { put, requests } = await open({}, (_, count) =>
      count === 2 ? [503, { 'retry-after': after() }] : [200],
    );
    expect(await put(...named('a', 'b', 'c'))).toEqual({ written: 1, parked: 2 });
    expect(await put(...named('d'))).toEqual({ parked: 1 });
    expect(requests).toHaveLength(2);
  },
);

test.each([
  [207, 'parked'],
  [307, 'parked'],
  [404, 'parked'],
  [500, 'parked'],
  [409, 'stale'],
  [400, 'deadLettered'],
])('status %i leaves its row %s, and nothing is followed', async (status, outcome) => {
  const answer = (_, count) => (count === 1 ? [status, { location: '/elsewhere' }] : [201]);
  const { put, requests } = await open({ staleStatuses: [409] }, answer);
  expect(await put(...named('a', 'b'))).toEqual({ written: 1, [outcome]: 1 });
  expect(requests.map(({ url }) => url)).toEqual(['/v1/api/orders', '/v1/api/orders']);
});

test.each([
  ['', '', { authorization: 'Bearer s3cret' }],
  ['ann@', '', { authorization: `Basic ${btoa('ann:s3cret')}` }],
  ['', '?secretHeader=X-Api-Key', { 'x-api-key': 's3cret' }],
])('signs in by a secret (%#)', async (user, query, headers) => {
  const instance = (port) => ({
    url: `http://${user}127.0.0.1:${port}${query}`,
    password: { secret: 'key' },
  });
  const { put, requests, logs } = await open({}, () => [401], { instance, secrets: { key: 's3cret' } });
  expect(await put(...named('a', 'b'))).toEqual({ parked: 2 });
  expect(requests).toMatchObject([{ url: '/api/orders', headers }]);
  expect(JSON.stringify(logs)).not.toContain('s3cret');
});

test.each([
  { urlParams: '../users' },
  { urlParams: '%2E%2e/users' },
  { urlParams: '${id' },
  { headers: { Host: 'x' } },
  { headers: { a: 'b\r\nc: d' } },
  { method: 'get' },
  { body: 'form', batchSize: 2 },
])('refuses the settings %j', (sink) => {
  const { error } = sinkSchema.safeParse({ namespace: 'http.a.b.c', ...sink });
  expect(error.issues[0].path[0]).toBe(Object.keys(sink).at(-1));
});

test('refuses to send a secret unencrypted', () => {
  const instance = { url: 'http://api.example', password: { secret: 'key' } };
  expect(() => http.checkInstance(instance)).toThrow('unencrypted');
});

test('the client trusts only a given CA, cuts a long reply and gives up on a silent server', async () => {
  const tls = loopbackTls();
  const server = await startReceiver(({ url }) => url === '/long' && [200, {}, 'abcdef'], tls);
  onTestFinished(() => server.stop());
  const options = {
    title: 'it',
    url: new URL(`https://127.0.0.1:${server.port}`),
    maxConnections: 1,
    timeoutMs: 5000,
    maxReplyBytes: 3,
  };
  const [trusting, long] = [
    new HttpClient({ ...options, certificateAuthority: tls.cert }),
    { method: 'GET', path: '/long' },
  ];

  await expect(new HttpClient(options).send(long)).rejects.toMatchObject({ code: 'TLS_FAILED' });
  expect(await trusting.send(long)).toMatchObject({ body: Buffer.from('abc'), isCut: true });
  await expect(trusting.send({ method: 'GET', path: '/', timeoutMs: 100 })).rejects.toMatchObject({
    code: 'TIMEOUT',
  });
});
