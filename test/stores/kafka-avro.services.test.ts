import { CreateRegistryCommand, GlueClient } from '@aws-sdk/client-glue';
import avsc from 'avsc';
import { afterAll, beforeAll, describe, expect, inject, test } from 'vitest';
import { loopbackTls } from '../services/http.ts';
import { openCluster } from '../services/kafka.ts';
import { startRegistry } from '../services/registry.ts';
import { freePort, startMoto } from '../services/servers.ts';
import { sourceOf } from '../support/changes.ts';
import { uniqueName } from '../support/database.ts';
import { createTopic } from '../support/kafka.ts';
import { ums } from '../support/messages.ts';
import { openPlatform } from '../support/platform.ts';
import { replayRegistry, written } from '../support/registry.ts';

let [cluster, apicurio, moto] = [];
beforeAll(async () => {
  [cluster, apicurio, moto] = await Promise.all([
    openCluster(inject('kafka').brokers),
    startRegistry(),
    startMoto(await freePort()),
  ]);
  await new GlueClient({ endpoint: moto.endpoint }).send(new CreateRegistryCommand({ RegistryName: 'shop' }));
}, 150_000);
afterAll(() => Promise.all([cluster.close(), apicurio.stop(), moto.stop()]));

const FIELDS =
  'id:long, amount:decimal, day:date, at:datetime, is_paid:boolean, receipt:binary, rate:double, note:string';
const ROW = [
  '9223372036854775807',
  '-19.99',
  '1969-12-31',
  '2026-03-01 09:00:00.000001',
  'true',
  '/wA=',
  '0.1',
  null,
];
const SQL = 'select *, cast(amount as decimal(30, 4)) as bounded from orders';

async function openSink(registry, sql = SQL) {
  const topic = await createTopic(uniqueName());
  const sink = {
    namespace: `kafka.out.${topic}.orders`,
    mode: 'append',
    format: 'avro',
    registry: 'schemas',
  };
  const instances = [registry, { system: 'kafka', name: 'out', url: inject('kafka').brokers }];
  return { ...(await openPlatform({ instances, sink, sql })), topic, sink };
}

describe.each([
  ['Apicurio', () => ({ system: 'registry', name: 'schemas', url: apicurio.url })],
  ["moto's Glue", () => ({ system: 'glue', name: 'schemas', url: `${moto.endpoint}/shop` })],
])('Avro with %s', (_, registry) => {
  test('is registered, in a second version for a new column, and a Flow reads it back', async () => {
    const { write, topic } = await openSink(registry());
    expect(await write(ums(FIELDS, [['i', 7, ...ROW]]))).toEqual({ written: 1 });
    expect(await write(ums(`${FIELDS}, more:int`, [['u', 8, '2', ...ROW.slice(1), 5]]))).toEqual({
      written: 1,
    });

    const reader = await openPlatform({
      instances: [registry()],
      sources: sourceOf('json', { registry: 'schemas' }),
      sink: { evolve: true },
    });
    await reader.write(...(await cluster.records(topic)).map(({ value }) => ({ value })));
    const values = ['-19.99', '-19.9900', '1969-12-31', ROW[3], 't', '\\xff00', '0.1', null];
    expect(await reader.rows('id, amount, bounded, day, at, is_paid, receipt, rate, note, more')).toEqual([
      ['2', ...values, '5'],
      [ROW[0], ...values, null],
    ]);
  });
});

test("what the sink writes is read by avsc alone, with the registry's schema", async () => {
  const { write, topic } = await openSink({ system: 'registry', name: 'schemas', url: apicurio.url });
  await write(ums(FIELDS, [['d', 7, '1', ...ROW.slice(1)]]));
  const [{ value }] = await cluster.records(topic);
  const { schema } = await (await fetch(`${apicurio.url}/subjects/${topic}-value/versions/latest`)).json();
  expect(avsc.Type.forSchema(JSON.parse(schema)).fromBuffer(value.subarray(5))).toMatchObject({
    id: 1,
    ums_id_: 7,
    ums_op_: 'd',
    day: -1,
    at: 1_772_355_600_000_001,
    bounded: Buffer.from('fcf324', 'hex'),
  });
});

test('a version that the registry refuses parks the rows, and names the subject', async () => {
  const { write, topic, parked } = await openSink(
    { system: 'registry', name: 'schemas', url: apicurio.url },
    [],
  );
  await write(ums('id:long', [['i', 1, '1']]));
  const rule = {
    method: 'PUT',
    headers: { 'content-type': 'application/json' },
    body: '{"compatibility":"BACKWARD"}',
  };
  await fetch(`${apicurio.url}/config/${topic}-value`, rule);
  expect(await write(ums('id:string', [['i', 2, 'a']]))).toEqual({ parked: 1 });
  expect(await parked()).toMatchObject([
    { code: 'SCHEMA_REFUSED', reason: expect.stringContaining(`${topic}-value`) },
  ]);
});

test('a registry behind TLS is read only if its certificate is trusted', async () => {
  const [{ records, answers }, tls] = [written('avro'), loopbackTls()];
  const { instance } = await replayRegistry(answers, tls);
  const outcomeWith = async (more) => {
    const sources = sourceOf('json', { registry: 'schemas' });
    return (await openPlatform({ instances: [{ ...instance, ...more }], sources })).write(records[0]);
  };
  expect(await outcomeWith({})).toEqual({ parked: 1 });
  expect(await outcomeWith({ certificateAuthority: tls.cert })).toEqual({ written: 1 });
});
