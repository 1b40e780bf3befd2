import { describe, expect, it, vi } from 'vitest';
import { Decoder } from '../../shared/formats/decoder.ts';
import { eventOf } from '../../shared/runners/stream/kafka-event.ts';
import { noteErasing } from '../../shared/storage/erasure-log.ts';
import { readSignals } from '../../shared/storage/signal-log.ts';
import { freePort } from '../services/servers.ts';
import { query, uniqueName } from '../support/database.ts';
import { ORDERS, recordOf, ums } from '../support/messages.ts';
import { flowInto, openFlow, openStream } from '../support/stream.ts';

const USERS = 'kafka.local.shop.users';
const order = (id, options) => ums('id:int, name:string', [['i', id, id, 'Ann']], options);
const flowNamed = (name, options) => flowInto(uniqueName(), { name, ...options });
const downInstance = async () => ({
  system: 'postgresql',
  name: 'down',
  url: `postgres://app@127.0.0.1:${await freePort()}`,
});

describe('routing', () => {
  it('runs many namespaces and Flows in one invocation, decoding each message once', async () => {
    const flows = [
      flowNamed('a'),
      flowNamed('b', { sql: 'select id from orders where id > 1' }),
      flowNamed('c', { source: USERS }),
    ];
    const stream = await openStream({ flows });
    const decode = vi.spyOn(Decoder.prototype, 'decode');

    const result = await stream.send(
      order(1),
      order(2),
      order(3, { namespace: USERS }),
      order(4, { namespace: 'kafka.local.shop.other' }),
    );

    expect(result).toMatchObject({ a: { written: 2 }, b: { written: 1, filtered: 1 }, c: { written: 1 } });
    expect(result.report.unmatched).toEqual([
      { address: 'data_increment_data.kafka.local.shop.other.*.*.*', rows: 1 },
    ]);
    expect(decode).toHaveBeenCalledTimes(3);
    decode.mockRestore();
  });

  it('believes the key over the body, and the body over a business key', async () => {
    const stream = await openStream({ flows: [flowNamed('orders'), flowNamed('users', { source: USERS })] });
    const result = await stream.send(
      { key: `data_increment_data.${USERS}.*.*.*...x7`, value: order(1) },
      { key: `data_increment_data.${USERS}.1.0.0`, value: 'broken' },
      { key: '42', value: order(2) },
    );
    expect([result.orders, result.users]).toEqual([{ written: 1 }, { written: 1, deadLettered: 1 }]);
  });

  it('gives each Flow the protocols that it consumes', async () => {
    const stream = await openStream({
      flows: [flowNamed('live', { protocols: ['increment'] }), flowNamed('all')],
    });
    const protocols = [
      'data_increment_data',
      'data_initial_data',
      'data_batch_data',
      'feedback_directive',
      'data_incremental',
    ];
    const result = await stream.send(...protocols.map((protocol, id) => order(id, { protocol })));

    expect([result.live, result.all]).toEqual([
      { written: 1, deadLettered: 1 },
      { written: 3, deadLettered: 1 },
    ]);
    expect(result.report.unmatched).toHaveLength(1);
  });

  it('does not guess between the sources on a topic, nor blame those on another', async () => {
    const flows = [
      flowNamed('orders'),
      flowNamed('users', { source: USERS }),
      flowNamed('far', { source: 'kafka.local.far.x' }),
    ];
    const stream = await openStream({ flows });
    await stream.send(order(1, { namespace: '' }));
    expect((await stream.deadLetters()).map(({ flow, code }) => [flow, code])).toEqual([
      ['orders', 'NO_NAMESPACE'],
      ['users', 'NO_NAMESPACE'],
    ]);
  });

  it('records the latest heartbeat and termination of each namespace, and stops nothing', async () => {
    const flow = await openFlow();
    const signal = (protocol, time, timestamp) => ({
      key: `${protocol}.${ORDERS}.4.0.*.17|ok`,
      value: JSON.stringify({
        schema: { fields: [{ name: 'ums_ts_', type: 'datetime' }] },
        payload: [{ tuple: [time] }],
      }),
      timestamp,
    });
    await flow.send(
      signal('data_increment_heartbeat', '2024-01-02', 2000),
      signal('data_batch_termination', '2024-01-03', 3000),
    );
    expect(await flow.write(signal('data_increment_heartbeat', '2024-01-01', 1000), order(1))).toEqual({
      written: 1,
    });

    expect(await readSignals(flow.table, 'main')).toEqual([
      { kind: 'heartbeat', namespace: ORDERS, eventTime: '2024-01-02 00:00:00.000000', timestamp: 2000 },
      { kind: 'termination', namespace: ORDERS, eventTime: '2024-01-03 00:00:00.000000', timestamp: 3000 },
    ]);
  });
});

describe('events', () => {
  it.each([
    { eventSource: 'aws:kafka', eventSourceArn: 'arn:aws:kafka:us-east-1:111122223333:cluster/c/1' },
    { eventSource: 'SelfManagedKafka', bootstrapServers: 'b1:9092' },
  ])('reads a $eventSource event, with its signed header bytes', async (envelope) => {
    const flow = await openFlow();
    const record = (partition, text) => ({
      topic: 'shop',
      partition,
      offset: 15,
      timestamp: 1,
      value: btoa(text),
      headers: [{ h: [104, -61, -85] }],
    });

    await flow.handler({
      ...envelope,
      records: { 'shop-0': [record(0, order(1))], 'shop-3': [record(3, '{')] },
    });

    expect(await flow.rows('id')).toEqual([['1']]);
    expect((await flow.deadLetters())[0].record).toMatchObject({
      partition: 3,
      headers: [{ name: 'h', value: Buffer.from('hë') }],
    });
  });

  it('refuses any other event', async () => {
    await expect((await openFlow()).handler({ Records: [] })).rejects.toThrow('not a Kafka event');
  });

  it('leaves records in Kafka until the Stream has had a Flow', async () => {
    await expect((await openStream()).send(order(1))).rejects.toThrow('no Flows yet');
  });

  it('leaves records in Kafka once its last Flow is gone', async () => {
    const flow = await openFlow();
    await flow.publish({ flows: [] });
    await expect(flow.send(order(1))).rejects.toThrow('wait in Kafka');
  });
});

describe('Flows', () => {
  it('applies an edit to the very next batch', async () => {
    const flow = await openFlow({ sql: 'select id, 1 as revision from orders' });
    await flow.write(order(1));
    await flow.publish({ flows: [flowInto(flow.name, { sql: 'select id, 2 as revision from orders' })] });
    await flow.write(order(2));
    expect(await flow.rows('id, revision')).toEqual([
      ['1', '1'],
      ['2', '2'],
    ]);
  });

  it('chains steps, then picks and renames result fields', async () => {
    const sql = ['select *, id * 2 as twice from orders', 'select id, name, twice + 1 as Odd from orders'];
    const flow = await openFlow({ sql, resultFields: 'id:Order_Id, odd', sink: { keys: 'ORDER_ID' } });
    await flow.write(order(3));
    expect(await flow.rows(`row_to_json(${flow.name})::text`)).toEqual([
      ['{"order_id":3,"odd":7,"ums_id_":3,"ums_ts_":"2024-03-05T10:20:30","ums_active_":1}'],
    ]);
  });

  it('withholds ums_uid_ unless asked', async () => {
    const [without, kept] = [
      await openFlow(),
      await openFlow({ sql: 'select id from orders', sink: { keepUid: true } }),
    ];
    for (const flow of [without, kept]) await flow.write(ums('ums_uid_:string, id:int', [['i', 1, 'u1', 1]]));
    expect(await kept.rows('ums_uid_')).toEqual([['u1']]);
    await expect(without.rows('ums_uid_')).rejects.toThrow('does not exist');
  });

  it('lets neither a dead database nor a broken query hurt another Flow', async () => {
    const flows = [
      flowNamed('down', { instance: 'down' }),
      flowNamed('typo', { sql: 'select id, nmae from orders' }),
      flowNamed('fine'),
    ];
    const stream = await openStream({ instances: [await downInstance()], flows });

    expect(await stream.send(order(1))).toMatchObject({
      down: { parked: 1 },
      typo: { parked: 1 },
      fine: { written: 1 },
    });
    expect((await stream.parked()).map(({ reason }) => reason)).toEqual([
      expect.stringContaining('Cannot reach postgresql.down.postgres'),
      'Step 1: Line 1, column 12: Unknown column "nmae". Did you mean "name"?',
    ]);
  });

  it('throws for onOutage: block, after the other Flows have finished', async () => {
    const table = uniqueName();
    const flows = [
      flowNamed('strict', { instance: 'down', onOutage: 'block' }),
      flowInto(table, { name: 'fine' }),
    ];
    const stream = await openStream({ instances: [await downInstance()], flows });

    await expect(stream.send(order(1))).rejects.toThrow('holds up its Stream');
    expect([await stream.parked(), await query(`select id from ${table}`)]).toEqual([[], [['1']]]);
  });
});

describe('S3', () => {
  const objects = { put: () => Promise.reject(new Error('S3 is down')) };

  it('leaves its first batch in Kafka if it cannot know what has been erased, and later does without', async () => {
    const down = () => Promise.reject(new Error('S3 is down'));
    const own = { get: down, put: down };
    const flow = await openFlow({ ports: { objects: own } });
    await noteErasing(flow.table, 'shop');
    await expect(flow.write(order(1))).rejects.toThrow('S3 did not say');
    own.get = async () => undefined;
    await flow.write(order(1));
    own.get = down;
    expect(await flow.write(order(2))).toEqual({ written: 1 });
  });

  it('throws if rows can be neither written nor parked', async () => {
    const flow = await openFlow({ instances: [await downInstance()], instance: 'down', ports: { objects } });
    await expect(flow.write(order(1))).rejects.toThrow('under parked/: S3 is down');
  });

  it('throws if a dead letter cannot be stored, but does not need S3 otherwise', async () => {
    const flow = await openFlow({ ports: { objects } });
    expect(await flow.write(order(1))).toEqual({ written: 1 });
    await expect(flow.write('{')).rejects.toThrow('under dead-letters/');
  });

  it('stores the dead letters of a redelivered batch once', async () => {
    const flow = await openFlow();
    const event = eventOf([recordOf('{')]);
    await flow.handler(event);
    await flow.handler(event);
    expect(await flow.deadLetters()).toHaveLength(1);
  });
});

it("keeps rows' values out of the log", async () => {
  const flow = await openFlow({ columns: "id int primary key, card uuid, name text check (name = '')" });
  await query(`
    create function ${flow.name}_fail() returns trigger language plpgsql as 'begin raise ''no %'', new.name; end';
    create trigger fail before insert on ${flow.name} for each row when (new.id = 9) execute function ${flow.name}_fail()`);
  const message = (...values) => ums('id:int, card:string, name:string', [['i', 1, ...values]]);

  await flow.write(
    '{"private',
    'private',
    message('private', null, ''),
    message(1, 'private', ''),
    message(2, null, 'private'),
  );
  await flow.write(message(9, null, 'private'));

  expect(flow.logs.filter(({ reason }) => reason).length).toBeGreaterThanOrEqual(5);
  expect(JSON.stringify(flow.logs)).not.toContain('private');
  expect((await flow.parked())[0].detail).toBe('no private');
});
