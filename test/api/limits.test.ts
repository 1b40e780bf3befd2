import { once } from 'node:events';
import { request } from 'node:http';
import { expect, it } from 'vitest';
import { openApi } from '../support/api.ts';

/** Sends this much and never ends the request, so only a server that does not wait for the end can answer. */
async function statusOf(url, headers, bytes = 0) {
  const sending = request(url, { method: bytes ? 'POST' : 'GET', headers }).on('error', () => {});
  sending.write(Buffer.alloc(bytes, ' '));
  sending.flushHeaders();
  const [{ statusCode }] = await once(sending, 'response');
  sending.destroy();
  return statusCode;
}

it('refuses a large body without reading it all', async () => {
  const { url, admin } = await openApi();
  const signedIn = { Authorization: `Bearer ${admin.token}` };
  expect(await statusOf(`${url}/api/projects`, { ...signedIn, 'Content-Length': 400_000_000 }, 1)).toBe(413);
  expect(await statusOf(`${url}/api/projects`, signedIn, 4_100_000)).toBe(413);
});

it('answers only to the names of the loopback address', async () => {
  const { url } = await openApi();
  const hosts = ['localhost:8080', '127.0.0.1', 'elsewhere.example', '127.0.0.1.example'];
  const statuses = hosts.map((Host) => statusOf(`${url}/api/openapi.json`, { Host }));
  expect(await Promise.all(statuses)).toEqual([200, 200, 403, 403]);
});
