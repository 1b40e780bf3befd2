import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { eventOf } from '../../shared/runners/stream/kafka-event.ts';
import { postgres } from '../../shared/stores/postgres/connector.ts';
import { makeCertificate } from '../services/certificate.ts';
import { PGBOUNCER_PASSWORD, startPgBouncer } from '../services/pgbouncer.ts';
import { startPostgres } from '../services/servers.ts';
import { ORDERS, recordOf } from '../support/messages.ts';
import { openStore } from './contract/fixture.ts';
import { storeContract } from './contract/suite.ts';
import { postgresStore } from './postgres-store.ts';

let bouncer = null;
beforeAll(async () => {
  bouncer = await startPgBouncer(postgresStore.port());
});
afterAll(() => bouncer.stop());

const store = {
  ...postgresStore,
  port: () => bouncer.port,
  instance: (port) => ({
    url: `postgres://postgres@127.0.0.1:${port}?sslmode=verify-full`,
    password: { secret: 'pooled' },
    certificateAuthority: bouncer.certificate,
  }),
  secrets: { pooled: PGBOUNCER_PASSWORD },
};

storeContract('Postgres behind PgBouncer, with TLS', store);

test("a view keeps its state through the pool's two connections, with racing writers", async () => {
  const { message, newHandler, read } = await openStore(store, {
    fields: 'id:long, name:string',
    inputs: { orders: { source: ORDERS, keys: ['id'] } },
    sql: 'select id % 2 as id, cast(count(*) as string) as name from orders group by id % 2',
  });
  const write = (id) => newHandler()(eventOf([recordOf(message(['i', 1, String(id), 'a']), id)]));
  await Promise.all([1, 2, 3, 4, 5].map(write));
  expect(await read('id', 'name')).toEqual([
    ['0', '2'],
    ['1', '3'],
  ]);
});

async function ping(instance, database = 'postgres', password = PGBOUNCER_PASSWORD) {
  const named = { system: 'postgresql', name: 'a', ...instance };
  const opened = await postgres.connect(named, database, { secrets: { read: async () => password } });
  onTestFinished(() => opened.close());
  return opened.ping();
}

test("the pool's own refusals are named", async () => {
  const instance = store.instance(bouncer.port);
  await expect(ping(instance, 'postgres', 'wrong')).rejects.toThrow(/authentication failed/);
  await expect(ping(instance, 'nowhere')).rejects.toThrow(/nowhere.*does not exist/);
  await expect(ping({ ...instance, url: instance.url.replace('verify-full', 'disable') })).rejects.toThrow(
    'SSL required',
  );
});

test("Postgres's own TLS is checked by verify-full, and only used by require", async () => {
  const tls = await makeCertificate();
  const server = await startPostgres({ tls });
  onTestFinished(() => server.stop());
  const withMode = (mode, certificateAuthority, url = server.url) =>
    ping({ url: `${url}?sslmode=${mode}`, certificateAuthority });
  await withMode('verify-full', tls.certificate);
  await withMode('require');
  await expect(withMode('verify-full', bouncer.certificate)).rejects.toThrow(/certificateAuthority/);
  await expect(
    withMode('verify-full', tls.certificate, server.url.replace('127.0.0.1', 'localhost')),
  ).rejects.toThrow(/does not match/);
});
