import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { HttpClient } from '../../shared/stores/network/http-client.ts';

test('an error page that echoes the credential is kept without it', async () => {
  const server = createServer(({ headers }, reply) =>
    reply.writeHead(500).end(`boom ${headers.authorization}`),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = new URL(`http://127.0.0.1:${server.address().port}`);
  const client = new HttpClient({
    title: 'it',
    url,
    maxConnections: 1,
    timeoutMs: 30_000,
    maxReplyBytes: 1000,
  });
  onTestFinished(() => {
    client.close();
    server.close();
  });
  const { body } = await client.send({ method: 'GET', path: '/', headers: { authorization: 'Basic dTpw' } });
  expect(String(body)).toBe('boom (hidden)');
});
