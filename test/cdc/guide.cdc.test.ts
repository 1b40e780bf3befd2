import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { packagePath } from '../../shared/core/package-path.ts';
import { startKafka } from '../services/kafka-broker.ts';
import { startPostgres } from '../services/servers.ts';
import { save, startWormhole, wormhole } from '../support/cli.ts';
import { temporaryFolder } from '../support/objects.ts';
import { startConnect } from './connect.ts';
import { exampleConnector, postgresAt } from './databases.ts';

const SHOP = `
  create table signals (id varchar(42) primary key, type varchar(32) not null, data varchar(2048));
  create table keyless as select 1 as n;
  create table orders (id int primary key, n int, twice int generated always as (2 * n) stored, scores float8[], tags text[])
    partition by range (id);
  create table low partition of orders for values from (0) to (10);
  create table high partition of orders for values from (10) to (20);
  insert into orders (id, n, scores) select id, 1, array(select random() from generate_series(1, 1536)) from unnest(array[1, 2, 11]) id`;

const WAIT = { timeout: 180_000, interval: 500 };

it("the guide's files follow a partitioned table, leave other tables alone, and warn of what Debezium does not send", async () => {
  const [folder, [kafka, server]] = [
    temporaryFolder(),
    await Promise.all([startKafka(), startPostgres({ settings: ['fsync=off', 'wal_level=logical'] })]),
  ];
  onTestFinished(() => Promise.all([kafka.stop(), server.stop()]));
  const [sink, source] = ['postgres', 'shop'].map((database) => postgresAt(`${server.url}/${database}`));
  await sink.run('create database shop');
  await source.run(SHOP);
  const connect = await startConnect(kafka.brokers, folder);
  onTestFinished(() => connect.kill());
  await connect.configure('shop', {
    ...exampleConnector('postgres'),
    'database.port': new URL(server.url).port,
  });
  const manifest = readFileSync(packagePath('examples/cdc/wormhole.yaml'), 'utf8')
    .replace('127.0.0.1:9092', kafka.brokers)
    .replace('postgres://postgres@127.0.0.1:5433', server.url);
  const data = ['--data', join(folder, 'data')];
  await startWormhole([
    'dev',
    save(folder, 'wormhole.yaml', manifest),
    '--kafka',
    '--port',
    '0',
    ...data,
  ]).prints('Ready.');
  const expectCopy = async () =>
    expect
      .poll(() => sink.rows('select id, n from orders where ums_active_ = 1 order by id'), WAIT)
      .toEqual(await source.rows('select id, n from orders order by id'));
  await expectCopy();

  expect(await source.run('update keyless set n = 2')).toBe(1);
  await source.run(
    'insert into orders values (12, 5); delete from orders where id = 2; update orders set n = 7 where id = 11',
  );
  await expectCopy();
  const cautions = async () => {
    const status = JSON.parse(
      (await wormhole(['api', 'GET', '/projects/shop/flows/orders/status', '--json', ...data])).stdout,
    );
    return status.cautions.map(({ code, reason }) => `${code} ${/"(.*?)"/.exec(reason)?.[1]}`).sort();
  };
  await expect.poll(cautions, WAIT).toEqual(['MAYBE_UNSENT_ARRAY scores', 'NOT_STREAMED twice']);
});
