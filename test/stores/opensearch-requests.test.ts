import { createHash, createHmac } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { sendBulk } from '../../shared/stores/opensearch/bulk.ts';
import { Client } from '../../shared/stores/opensearch/client.ts';
import { itemFailure } from '../../shared/stores/opensearch/errors.ts';
import { readAddress } from '../../shared/stores/opensearch/settings.ts';

async function standIn(answer, instanceOf, secrets) {
  const requests = [];
  const server = createServer(async (request, response) => {
    requests.push({
      method: request.method,
      url: request.url,
      headers: request.headers,
      body: await text(request),
    });
    const { status = 200, headers, body = {} } = answer(request);
    response.writeHead(status, headers).end(JSON.stringify(body));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const client = new Client(
    { system: 'es', name: 'a', ...instanceOf(`127.0.0.1:${server.address().port}`) },
    secrets,
  );
  onTestFinished(() => {
    client.close();
    server.close();
  });
  return { client, requests };
}

/** Works the signature out from the bytes that arrived. */
function signatureOf({ method, url, headers, body }) {
  const hash = (data) => createHash('sha256').update(data).digest('hex');
  const [, scope, signed] = /Credential=testtest\/(\S+), SignedHeaders=(\S+),/.exec(headers.authorization);
  const [path, query = ''] = url.split('?');
  const lines = signed.split(';').map((name) => `${name}:${headers[name]}\n`);
  const canonical = [method, path.replaceAll('%', '%25'), query, lines.join(''), signed, hash(body)].join(
    '\n',
  );
  const toSign = ['AWS4-HMAC-SHA256', headers['x-amz-date'], scope, hash(canonical)].join('\n');
  return [...scope.split('/'), toSign]
    .reduce((key, part) => createHmac('sha256', key).update(part).digest(), 'AWS4testtest')
    .toString('hex');
}

const signing = (host) => ({ url: `http://${host}?awsRegion=eu-west-1` });

test('SigV4 covers the host, path, query and body', async () => {
  const { client, requests } = await standIn(() => ({}), signing);
  await client.send({
    method: 'POST',
    path: ['订单', '_bulk'],
    query: { refresh: 'true' },
    body: '{"a":"é"}\n',
  });
  const [request] = requests;
  expect(request.headers.authorization).toMatch(/\/eu-west-1\/es\/aws4_request, SignedHeaders=\S*host/);
  expect(request.headers.authorization.split('Signature=')[1]).toBe(signatureOf(request));
});

test('a redirect is not followed', async () => {
  const { client, requests } = await standIn(
    () => ({ status: 307, headers: { location: '/other' } }),
    signing,
  );
  await expect(client.send({ method: 'GET', path: [] })).rejects.toMatchObject({ code: 'OPENSEARCH_307' });
  expect(requests).toHaveLength(1);
});

test('basic sign-in follows a rotated password, and gives up on a wrong one', async () => {
  let [expected, secret] = ['one', 'one'];
  const { client } = await standIn(
    ({ headers }) => ({ status: headers.authorization === `Basic ${btoa(`a@b:${expected}`)}` ? 200 : 401 }),
    (host) => ({ url: `http://a%40b@${host}`, password: { secret: 'a' } }),
    { read: async () => secret },
  );
  const ping = () => client.send({ method: 'GET', path: [] });
  await ping();
  [expected, secret] = ['two', 'two'];
  await ping();
  expected = 'three';
  await expect(ping()).rejects.toMatchObject({ code: 'OPENSEARCH_401', storeDown: true });
});

test('an API key is sent as Elasticsearch wants it, and follows a rotation', async () => {
  let key = 'b25l';
  const { client, requests } = await standIn(
    ({ headers }) => ({ status: headers.authorization === `ApiKey ${key}` ? 200 : 401 }),
    (host) => ({ url: `http://${host}?signIn=apiKey`, password: { secret: 'a' } }),
    { read: async () => `${key}\n` },
  );
  await client.send({ method: 'GET', path: [] });
  key = 'dHdv';
  await client.send({ method: 'GET', path: [] });
  expect(requests.map(({ url, headers }) => `${url} ${headers.authorization}`)).toEqual([
    '/ ApiKey b25l',
    '/ ApiKey b25l',
    '/ ApiKey dHdv',
  ]);
});

test.each([
  ['https://host?signIn=apiKey', undefined, 'name the secret'],
  ['https://host?signIn=key', { secret: 'a' }, 'write ?signIn=apiKey'],
  ['https://user@host?signIn=apiKey', { secret: 'a' }, 'one way only'],
  ['https://host?signIn=apiKey&awsRegion=eu-west-1', { secret: 'a' }, 'one way only'],
])('the URL %s is refused', (url, password, fix) => {
  expect(() => readAddress({ system: 'es', name: 'a', url, password })).toThrow(fix);
});

test('overload is an outage, and so is a reply that leaves documents out', async () => {
  const item = { status: 429, error: { type: 'rejected_execution_exception' } };
  const { client } = await standIn(
    () => ({ body: { items: [{ index: item }] } }),
    (host) => ({ url: `http://${host}` }),
  );
  const [{ status, error }] = await sendBulk(client, 'a', ['{}\n{}\n'], false);
  expect(itemFailure(status, error, [])).toMatchObject({ name: 'Outage', transient: true });
  await expect(sendBulk(client, 'a', ['{}\n{}\n', '{}\n{}\n'], false)).rejects.toMatchObject({
    code: 'BAD_REPLY',
  });
});
