import { once } from 'node:events';
import { createServer } from 'node:net';
import pg from 'pg';
import { expect, inject, it, onTestFinished } from 'vitest';
import { eventOf } from '../../shared/runners/stream/kafka-event.ts';
import { startPostgres, waitUntil } from '../services/servers.ts';
import { query, uniqueName } from '../support/database.ts';
import { recordOf, ums } from '../support/messages.ts';
import { flowInto, openFlow, openStream } from '../support/stream.ts';

const named = (...changes) => ums('id:int, name:string', changes);
const instanceAt = (url, more) => [{ system: 'postgresql', name: 'other', url, ...more }];

it('two writers that cross keys 1-500 and 500-1 fifty times leave the highest versions', async () => {
  const flow = await openFlow();
  const ids = Array.from({ length: 500 }, (_, index) => index + 1);
  const writer = async (order, parity) => {
    const handler = flow.newHandler();
    for (let round = 0; round < 50; round++) {
      const message = named(...order.map((id) => ['u', round * 2 + parity, id, `writer ${parity}`]));
      const { flows } = await handler(eventOf([recordOf(message, round)]));
      expect(flows[0].setAside).toEqual([]);
    }
  };
  await Promise.all([writer(ids, 0), writer(ids.toReversed(), 1)]);
  expect(await flow.rows('count(*), min(ums_id_), min(name)')).toEqual([['500', '99', 'writer 1']]);
});

it('a deadlock with another program is retried, never dead-lettered', async () => {
  const flow = await openFlow();
  await flow.write(named(['i', 1, 1, 'a'], ['i', 1, 2, 'a']));
  const rival = new pg.Client(inject('postgresUrl'));
  await rival.connect();
  onTestFinished(() => rival.end());
  // The rival waits longer before looking for a deadlock, so the Flow is the one that Postgres cancels.
  await rival.query(
    `begin; set local deadlock_timeout = '30s'; update ${flow.name} set name = 'rival' where id = 2`,
  );

  const writing = flow.write(named(['u', 2, 1, 'b'], ['u', 2, 2, 'b']));
  const waiting = `select from pg_stat_activity where wait_event_type = 'Lock' and query like '%${flow.name}%'`;
  await waitUntil('the Flow waits for the rival', async () => (await query(waiting)).length > 0);
  await rival.query(`update ${flow.name} set name = 'rival' where id = 1; commit`);

  expect(await writing).toEqual({ written: 2 });
  expect(await flow.rows('name')).toEqual([['b'], ['b']]);
});

it('a rotated password is an outage until the secret follows', async () => {
  await query("create role with_password superuser login password 'hunter1'");
  const secrets = { dw: 'hunter1' };
  const url = inject('postgresUrl').replace('postgres@', 'with_password@');
  const flow = await openFlow({
    instances: instanceAt(url, { password: { secret: 'dw' } }),
    instance: 'other',
    ports: { secrets },
  });
  expect(await flow.write(named(['i', 1, 1, 'a']))).toEqual({ written: 1 });

  await query(`alter role with_password password 'second';
    select pg_terminate_backend(pid, 5000) from pg_stat_activity where usename = 'with_password'`);
  expect(await flow.write(named(['u', 2, 1, 'b']))).toEqual({ parked: 1 });
  expect((await flow.parked())[0].reason).toContain('password authentication failed');
  expect(JSON.stringify([flow.logs, await flow.parked()])).not.toContain('hunter1');

  secrets.dw = 'second';
  await waitUntil('it signs in again', async () => (await flow.write(named(['u', 2, 1, 'b']))).written);
});

it('parks while the server is down, and carries on with the same handler when it is back', async () => {
  const server = await startPostgres();
  onTestFinished(() => server.stop());
  const flow = await openFlow({ instances: instanceAt(server.url), instance: 'other' });
  await flow.write(named(['i', 1, 1, 'a']));

  await server.crash();
  expect(await flow.write(named(['i', 2, 2, 'b']))).toEqual({ parked: 1 });
  await server.start();

  await waitUntil('it writes again', async () => (await flow.write(named(['i', 3, 3, 'c']))).written);
  expect(await flow.deadLetters()).toEqual([]);
});

it('a server that never answers costs its Flows one timeout, and other Flows nothing', async () => {
  const sockets = [];
  const silent = createServer((socket) => sockets.push(socket)).listen(0, '127.0.0.1');
  await once(silent, 'listening');
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    silent.close();
  });
  const instances = instanceAt(`postgres://app@127.0.0.1:${silent.address().port}`);
  const flows = [
    flowInto('anything', { name: 'stuck', instance: 'other' }),
    flowInto(uniqueName(), { name: 'fine' }),
  ];
  const stream = await openStream({ instances, flows });

  for (const version of [1, 2]) {
    expect(await stream.send(named(['i', version, 1, 'a']))).toMatchObject({
      stuck: { parked: 1 },
      fine: { written: 1 },
    });
  }
  expect(sockets).toHaveLength(1);
});

it('a missing database names the fix', async () => {
  const flow = await openFlow({ sink: { namespace: 'postgresql.dw.nowhere.orders' } });
  expect(await flow.write(named(['i', 1, 1, 'a']))).toEqual({ parked: 1 });
  expect((await flow.parked())[0].reason).toContain('Create the database');
});
