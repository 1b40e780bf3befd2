import { afterAll, beforeAll, describe, expect, inject, onTestFinished, test } from 'vitest';
import { namespaceOf } from '../../shared/core/namespace.ts';
import { knownColumns } from '../../shared/runners/monitoring/schemas.ts';
import { Recovery } from '../../shared/runners/recovery/recovery.ts';
import { openCluster } from '../services/kafka.ts';
import { KAFKA_USER } from '../services/kafka-broker.ts';
import { openApi } from '../support/api.ts';
import { postgresEvent } from '../support/changes.ts';
import { uniqueName } from '../support/database.ts';
import { createTopic, secureInstance } from '../support/kafka.ts';
import { ORDERS, TIME, ums } from '../support/messages.ts';
import { openPlatform } from '../support/platform.ts';
import { seededRandom } from '../support/random.ts';
import { checkedCounts, openFlow, openStream } from '../support/stream.ts';
import { openStore } from './contract/fixture.ts';
import { storeContract } from './contract/suite.ts';

let cluster: Awaited<ReturnType<typeof openCluster>>;
beforeAll(async () => {
  cluster = await openCluster(inject('kafka').brokers);
});
afterAll(() => cluster.close());

const store = {
  system: 'kafka',
  database: (name) => name,
  network: () => cluster.network(),
  instance: (port) => ({ url: `127.0.0.1:${port}` }),
  sink: {},
  prepare: ({ name }) => createTopic(name),
  maxConnections: 3,
  refused: { fields: 'name:string', good: 'a', bad: 'x'.repeat(1_100_000) },
  read: async ({ name }) =>
    (await cluster.records(name)).flatMap(({ value }) => {
      const { schema, payload } = JSON.parse(value);
      return payload.map(({ tuple }) => {
        const row = Object.fromEntries(schema.fields.map((field, index) => [field.name, tuple[index]]));
        return { ...row, ums_active_: row.ums_op_ === 'd' ? '0' : '1' };
      });
    }),
};

storeContract('Kafka', store);

async function open(sink = {}, { fields = 'id:long, name:string', ...options } = {}) {
  const flow = await openStore({ ...store, sink }, { fields, mode: 'append', ...options });
  return {
    ...flow,
    records: () => cluster.records(flow.table.name),
    output: `${flow.address}.${flow.table.name}`,
  };
}

const asInput = ({ headers: _, ...record }) => record;

describe('the sink', () => {
  test("a row stays on one partition, in order, and a Job's copy of it too", async () => {
    const { put, records, runJob, output } = await open();
    const ids = Array.from({ length: 12 }, (_, id) => String(id));
    await put(...ids.map((id) => ['i', 1, id, 'a']));
    await put(...ids.map((id) => ['u', 2, id, 'b']));
    expect((await runJob({})).outcomes).toEqual({ written: 24 });
    const all = await records();
    expect(new Set(all.map(({ partition }) => partition)).size).toBeGreaterThan(1);
    for (const id of ids) {
      const own = all.filter(({ key }) => String(key).endsWith(`...${id}`));
      expect(new Set(own.map(({ partition }) => partition)).size).toBe(1);
      expect(
        own.map(({ key, value }) => [
          String(key),
          JSON.parse(value).protocol.type,
          JSON.parse(value).payload.map(({ tuple }) => tuple[1]),
        ]),
      ).toEqual(
        [
          ['data_increment_data', ['a']],
          ['data_increment_data', ['b']],
          ['data_batch_data', ['a', 'b']],
        ].map(([protocol, names]) => [`${protocol}.${output}.*.*.*...${id}`, protocol, names]),
      );
    }
  });

  test('without keys, rows share messages of batchSize', async () => {
    const { put, records } = await open({ batchSize: 2 }, { keys: [] });
    await put(...[1, 2, 3, 4, 5].map((id) => ['i', id, String(id), 'a']));
    expect((await records()).map(({ value }) => JSON.parse(value).payload.length).sort()).toEqual([1, 2, 2]);
  });

  test('flat JSON has every digit, and no system field unless asked', async () => {
    const { put, records, output } = await open({ format: 'flattenJson' });
    await put(['i', 1, '9007199254740993', null]);
    expect((await records()).map(({ value }) => String(value))).toEqual([
      '{"id":9007199254740993,"name":null}',
    ]);
    const next = await openFlow({
      source: output,
      sources: [{ namespace: output, format: 'json', columns: { name: 'string' } }],
    });
    await next.write(...(await records()).map(asInput));
    expect(await next.rows('id, name')).toEqual([['9007199254740993', null]]);
  });

  const field = (name, type) => ({ name, type });
  const system = [field('ums_id_', 'long'), field('ums_ts_', 'datetime'), field('ums_op_', 'string')];
  const leaves = [field('price', 'decimal'), field('at', 'datetime')];
  const flat = { fields: [...system, field('id', 'long'), ...leaves] };
  const deep = {
    fields: [...system, field('id', 'long'), { ...field('sale', 'jsonobject'), sub_fields: leaves }],
  };

  test.each([
    ['UMS', {}, {}],
    ['UMS of an upsert', { mode: 'upsert' }, {}],
    ['flat JSON', { format: 'json', preserveSystemField: true }, { format: 'json', schema: flat }],
    ['nested JSON', { schema: deep }, { format: 'json', schema: deep }],
    ['nested JSON of an upsert', { schema: deep, mode: 'upsert' }, { format: 'json', schema: deep }],
  ])('%s is valid input to the next Flow', async (_, sink, source) => {
    const { put, records, output } = await open(sink, { fields: 'id:long, price:decimal, at:datetime' });
    const [big, price, at] = [
      '9007199254740993',
      '12345678901234567890.123456789',
      '2024-03-10 02:30:00.123456',
    ];
    await put(['i', 1, big, '1', at], ['i', 2, '2', '5', at]);
    await put(['u', big, big, price, at], ['d', 3, '2', null, null]);
    const next = await openFlow({ source: output, sources: [{ namespace: output, ...source }] });
    expect(await next.write(...(await records()).map(asInput))).toEqual({ written: 2, stale: 2 });
    expect(await next.rows('id, price, at, ums_id_, ums_active_')).toEqual([
      ['2', '5', at, '3', '0'],
      [big, price, at, big, '1'],
    ]);
  });

  test('a schema that names a missing column parks the rows', async () => {
    const { put, records } = await open({ schema: { fields: [field('nam', 'string')] } });
    expect(await put(['i', 1, '1', 'a'])).toEqual({ parked: 1 });
    expect(await records()).toEqual([]);
  });

  test.each(['none', 'gzip', 'snappy', 'lz4'])(
    "Kafka's own reader takes what it writes as %s",
    async (compression) => {
      // To store a batch in another codec, the broker has to read it.
      const prepare = ({ name }) => createTopic(name, { 'compression.type': 'uncompressed' });
      const { put, records } = await open({ compression, format: 'json' }, { prepare });
      const text = Array.from({ length: 20_000 }, (_, index) => `row ${index % 977},`).join('');
      const random = seededRandom(1);
      const name =
        text + Array.from({ length: 140_000 }, () => random.below(36).toString(36)).join('') + text;
      expect(await put(['i', 1, '1', name])).toEqual({ written: 1 });
      expect((await records()).map(({ value }) => JSON.parse(value).name)).toEqual([name]);
    },
  );

  test('a record that the topic refuses as too large fails alone', async () => {
    const prepare = ({ name }) => createTopic(name, { 'max.message.bytes': 5000 });
    const { put, records, deadLetters } = await open({}, { prepare, keys: [] });
    expect(await put(['i', 1, '1', 'a'], ['i', 2, '2', 'x'.repeat(9000)], ['i', 3, '3', 'c'])).toEqual({
      written: 2,
      deadLettered: 1,
    });
    expect((await records()).flatMap(({ value }) => JSON.parse(value).payload)).toHaveLength(2);
    expect(await deadLetters()).toMatchObject([{ reason: expect.stringContaining('max.message.bytes') }]);
  });

  test.each(['', '?sasl=scram-sha-256'])(
    'signs in over TLS with "%s", and parks while its password is wrong',
    async (query) => {
      const [topic, secrets] = [await createTopic(uniqueName()), { kafka: 'wrong' }];
      const { write, parked, drain, clock } = await openPlatform({
        instances: [secureInstance('far', query)],
        sink: { namespace: `kafka.far.${topic}.orders` },
        ports: { secrets },
      });
      expect(await write(ums('id:int', [['i', 1, 1]]))).toEqual({ parked: 1 });
      expect(await parked()).toMatchObject([{ code: 'SIGN_IN_FAILED' }]);
      secrets.kafka = KAFKA_USER.password;
      clock.nowMs += 60_000;
      expect(await drain()).toEqual({ written: 1 });
      expect(await cluster.records(topic)).toHaveLength(1);
    },
  );
});

describe('a routing Flow', () => {
  async function openRouting({ sink, sources, ...settings } = {}) {
    const [network, topic] = [await cluster.network(), await createTopic(uniqueName())];
    onTestFinished(() => network.stop());
    const manifest = (more) => ({
      instances: [{ system: 'kafka', name: 'far', url: `127.0.0.1:${network.port}` }],
      sources,
      flows: [
        {
          name: 'orders',
          kind: 'routing',
          source: ORDERS,
          sink: { namespace: `kafka.far.${topic}.*`, ...sink },
          ...settings,
          ...more,
        },
      ],
    });
    const stream = await openStream(manifest());
    return {
      ...stream,
      network,
      output: `kafka.far.${topic}.orders`,
      records: () => cluster.records(topic),
      write: async (...messages) => (await stream.send(...messages)).orders,
      edit: (more) => stream.publish(manifest(more)),
      async drain() {
        const reports = [];
        await new Recovery(stream.newPorts()).run({
          report: ({ counts }) => reports.push(checkedCounts(counts)),
        });
        return reports;
      },
    };
  }
  const rows = (...ids) =>
    ums(
      'id:int',
      ids.map((id) => ['i', id, id]),
    );

  test('forwards every protocol, and changes only the namespace', async () => {
    const { send, records, output, table } = await openRouting();
    const protocols = [
      'data_increment_data',
      'data_initial_data',
      'data_batch_data',
      'data_increment_heartbeat',
      'data_increment_termination',
      'data_batch_termination',
    ];
    const messages = (namespace) => [
      ...protocols.map((protocol) => ({
        key: `${protocol}.${namespace}.4.0.0.1700000000000|crm.wh_placeholder`,
        value: `{ "x": {"namespace": "${ORDERS}"}, "protocol":{"type":"${protocol}"},\n"schema" : {"fields":[{"namespace":"é\\""}], "namespace" : "${namespace}.4.0.0"}, "payload":[{"tuple":[9007199254740993, 1.50, "\\u00e9 ${ORDERS}"]}]}`,
      })),
      { key: 'customer-7', value: ums('id:int', [['i', 1, 1]], { namespace }) },
      { key: `data_increment_data.${namespace}`, value: Buffer.from([0xff, 0x00, 0x7b]) },
      { key: `data_increment_data.${namespace}`, value: null },
      { key: null, value: `{"id":1,"namespace":"${namespace}.*.*.*"}` },
    ];
    const headers = [{ name: 'trace', value: Buffer.from([0xfe]) }];
    const { orders, report } = await send(
      ...messages(ORDERS).map((message) => ({ ...message, headers, partition: 6 })),
    );
    expect(orders).toEqual({ written: 10 });
    expect(report.signals).toHaveLength(2);
    expect(await records()).toMatchObject(
      messages(output).map(({ key, value }, index) => ({
        key: key && Buffer.from(key),
        value: value && Buffer.from(value),
        headers: { trace: Buffer.from([0xfe]) },
        partition: 2,
        timestamp: 1_700_000_000_000 + index,
      })),
    );
    expect(await knownColumns(table, 'shop', namespaceOf(ORDERS))).toBeUndefined();
  });

  test('its output is valid input, and other tables stay behind', async () => {
    const { write, records, output } = await openRouting();
    expect(
      await write(
        rows(1, 2),
        ums('id:int', [['i', 3, 3]], { namespace: 'kafka.local.shop.other' }),
        '{"op":',
      ),
    ).toEqual({ written: 2, deadLettered: 1 });
    const next = await openFlow({ source: output });
    await next.write(...(await records()).map(asInput));
    expect(await next.rows('id, ums_ts_')).toEqual(['1', '2'].map((id) => [id, TIME.slice(0, 19)]));
  });

  test('forwards a change format as it is', async () => {
    const { write, records } = await openRouting({ sources: [{ namespace: ORDERS, format: 'debezium' }] });
    const event = postgresEvent('c', 0, { id: 1 });
    expect(await write(event)).toEqual({ written: 1 });
    expect((await records()).map(({ value }) => String(value))).toEqual([event.value ?? event]);
  });

  test('parks in an outage and while paused, heartbeats too, and is drained', async () => {
    const { write, records, network, edit, drain } = await openRouting();
    network.goDown();
    const heartbeat = ums('id:int', [], { protocol: 'data_increment_heartbeat' });
    expect(await write(rows(1, 2), heartbeat)).toEqual({ parked: 3 });
    network.isDown = false;
    await edit({ paused: true });
    expect(await write(rows(3))).toEqual({ parked: 1 });
    expect(await drain()).toEqual([]);
    await edit({});
    expect(await drain()).toEqual([{ written: 3 }, { written: 1 }]);
    expect((await records()).map(({ value }) => JSON.parse(value).payload.length)).toEqual([2, 0, 1]);
  });

  test('a message that is too large fails alone', async () => {
    const { write, records } = await openRouting({ sink: { maxMessageBytes: 1000 } });
    const large = ums('name:string', [['i', 1, 'x'.repeat(1000)]]);
    expect(await write(rows(1), large, rows(2))).toEqual({ written: 2, deadLettered: 1 });
    expect(await records()).toHaveLength(2);
  });

  test('is granted, paused, redriven and shown through the API', async () => {
    const [{ admin, send }, topic, path] = [
      await openApi(),
      await createTopic(uniqueName()),
      '/projects/shop/flows/copy',
    ];
    const sink = { namespace: `kafka.far.${topic}.*`, maxMessageBytes: 1000 };
    const flow = { name: 'copy', kind: 'routing', source: ORDERS, sink };
    await admin.post('/instances', { system: 'kafka', name: 'far', url: cluster.brokers });
    await admin.post('/projects', { name: 'shop', grants: { namespaces: [ORDERS] } });
    await admin.post('/projects/shop/members', { name: 'local' });
    await expect(admin.post('/projects/shop/flows', flow)).rejects.toThrow(`needs "${sink.namespace}"`);
    await admin.edit('/projects/shop', { grants: { namespaces: [ORDERS, sink.namespace] } });
    await admin.post('/projects/shop/flows', flow);

    await send(rows(1, 2), ums('name:string', [['i', 1, 'x'.repeat(1000)]]));
    expect(await admin.get(`${path}/status`)).toMatchObject({
      counts: { read: 3, written: 2, deadLettered: 1 },
    });
    await admin.edit(path, { sink: { namespace: sink.namespace } });
    expect(await admin.post(`${path}/dead-letters/redrive`, { all: true })).toMatchObject({
      counts: { written: 1 },
    });
    await admin.post(`${path}/pause`, {});
    await send(rows(3));
    expect(await admin.get(`${path}/status`)).toMatchObject({ state: 'paused', counts: { parked: 1 } });
    expect(await cluster.records(topic)).toHaveLength(2);
  });
});
