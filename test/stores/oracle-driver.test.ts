import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:tls';
import { expect, onTestFinished, test } from 'vitest';
import { oracle } from '../../shared/stores/oracle/connector.ts';
import { freePort } from '../services/servers.ts';
import { ums } from '../support/messages.ts';
import { openFlow } from '../support/stream.ts';

const instanceAt = (url) => ({ system: 'oracle', name: 'store', url, password: { secret: 'oracle' } });

test('with the real driver, a Flow to an unreachable server is valid and parks its rows', async () => {
  const { write, logs } = await openFlow({
    instances: [instanceAt(`oracle://shop@127.0.0.1:${await freePort()}/test`)],
    sink: { namespace: 'oracle.store.shop.orders', keys: ['id'] },
    ports: { secrets: { oracle: 'private' } },
  });
  expect(await write(ums('id:long', [['i', 1, '1']]))).toEqual({ parked: 1 });
  expect(JSON.stringify(logs)).toContain('NJS-503');
  expect(JSON.stringify(logs)).not.toContain('private');
});

test("the real driver speaks over TLS only if it trusts the server's certificate", async () => {
  const request =
    'req -x509 -newkey rsa:2048 -nodes -keyout - -subj /CN=localhost -addext subjectAltName=DNS:localhost,IP:127.0.0.1';
  const pem = String(execFileSync('openssl', request.split(' '), { stdio: ['ignore', 'pipe', 'ignore'] }));
  let heard = '';
  const server = createServer({ key: pem, cert: pem }, (socket) => {
    socket.on('error', () => {});
    socket.once('data', (packet) => {
      heard += packet;
      socket.destroy();
    });
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  const instance = instanceAt(`oracle://shop@127.0.0.1:${server.address().port}/test?sslmode=verify-full`);
  const ping = async (certificateAuthority) =>
    (
      await oracle.connect({ ...instance, certificateAuthority }, 'shop', {
        secrets: { read: async () => 'a' },
      })
    ).ping();

  await expect(ping(undefined)).rejects.toThrow(/certificateAuthority/);
  expect(heard).toBe('');
  await expect(ping(pem.slice(pem.indexOf('-----BEGIN CERTIFICATE')))).rejects.toMatchObject({
    storeDown: true,
  });
  expect(heard).not.toBe('');
});

test.each([
  'oracle://shop@127.0.0.1',
  'oracle://127.0.0.1/test',
  'oracle://shop@127.0.0.1/test)(SERVER=pooled',
  'oracle://shop:secret@127.0.0.1/test',
  'oracle://shop@127.0.0.1/test?sslmode=require',
])('the URL %s is refused', (url) => {
  expect(() => oracle.checkInstance(instanceAt(url))).toThrow(/URL|sslmode/);
});

test('a lookup has no parameters of its own, though its text may have colons', () => {
  expect(() => oracle.lookupKeys('select a from t where b = :b')).toThrow(/parameters/);
  expect(oracle.lookupKeys("select q'[it's :a]', 'HH24:MI' from t where b = ${x}")).toMatchObject([
    { field: 'x' },
  ]);
});
