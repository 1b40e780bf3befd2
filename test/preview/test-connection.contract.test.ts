import { expect, inject, it, vi } from 'vitest';
import { connectionTestSchema, testConnection } from '../../shared/runners/preview/test-connection.ts';
import { connectWith } from '../../shared/stores/connections.ts';
import { NO_EXTENSIONS } from '../../shared/stores/extensions/host.ts';
import { freePort } from '../services/servers.ts';

const real = connectWith({ secrets: { read: async () => 'hunter2' }, extensions: NO_EXTENSIONS });

async function tested(system, url, connect = real, allowedMs = 20_000) {
  const result = await testConnection(
    { system, name: 'dw', url },
    undefined,
    connect,
    Date.now() + allowedMs,
  );
  expect(result.message).not.toContain('hunter2');
  return connectionTestSchema.parse(result);
}

const failure = (words) => ({ ok: false, message: expect.stringContaining(words) });

it('reaches Postgres', async () => {
  expect(await tested('postgresql', inject('postgresUrl'))).toMatchObject({
    ok: true,
    message: 'Connected to postgresql.dw.postgres.',
  });
});

it.each([
  ['postgresql', 'postgres://app@127.0.0.1', 'Cannot reach postgresql.dw'],
  ['postgresql', 'postgres://app:hunter2@127.0.0.1', 'Take the password out'],
  ['kafka', '127.0.0.1', 'Cannot reach kafka.dw'],
  ['kafka', 'app:hunter2@127.0.0.1', 'like host:9092'],
  ['abacus', '127.0.0.1', 'no connector'],
])('explains a failure of %s at %s', async (system, host, words) => {
  expect(await tested(system, `${host}:${await freePort()}`)).toMatchObject(failure(words));
});

it("keeps a driver's words to itself, and closes the store", async () => {
  const store = {
    ping: () => Promise.reject(new Error('bad password hunter2')),
    close: vi.fn(async () => {}),
  };
  expect(await tested('postgresql', 'unused', async () => store)).toMatchObject(failure('unexpected Error'));
  expect(store.close).toHaveBeenCalledOnce();
});

it('gives up at the deadline', async () => {
  expect(await tested('postgresql', 'unused', () => new Promise(() => {}), 30)).toMatchObject(
    failure('in time'),
  );
});
