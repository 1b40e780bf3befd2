import { Socket } from 'node:net';
import { expect, inject, it, onTestFinished, vi } from 'vitest';
import { readEnvironment } from '../../cdk/environment-file.ts';
import { readAddress } from '../../shared/stores/kafka/address.ts';
import { createTopics } from '../../shared/stores/kafka/client.ts';
import { KafkaStore } from '../../shared/stores/kafka/store.ts';
import { withAdmin } from '../services/kafka-broker.ts';
import { propertiesOf, templateOf } from '../support/cdk.ts';
import { uniqueName } from '../support/database.ts';
import { ums } from '../support/messages.ts';
import { openFlow } from '../support/stream.ts';
import { isAllowed, statementsOf } from './policies.ts';
import { resolveTemplate } from './resolve.ts';

/** What MSK's IAM asks of each request, by its key in Kafka's protocol. Any other request fails the test. */
const NEEDS = {
  0: ['WriteData', 'topic'],
  3: ['DescribeTopic', 'topic'],
  18: ['Connect', 'cluster'],
  19: ['CreateTopic', 'topic'],
};

/** The permissions that the requests of `work` to the real broker would need of MSK. */
async function needsOf(work) {
  const [port, keys] = [Number(inject('kafka').brokers.split(':')[1]), new Set()];
  const { write } = Socket.prototype;
  const spy = vi.spyOn(Socket.prototype, 'write').mockImplementation(function (bytes, ...rest) {
    if (this.remotePort === port) keys.add(bytes.readInt16BE(4));
    return write.call(this, bytes, ...rest);
  });
  await work();
  spy.mockRestore();
  return [...keys].map((key) => NEEDS[key] ?? expect.fail(`Request ${key} has no known permission.`));
}

function denied(needs, statements, clusterArn, topic) {
  const resources = { cluster: clusterArn, topic: `${clusterArn.replace(':cluster/', ':topic/')}/${topic}` };
  return needs
    .filter(
      ([action, kind]) =>
        !isAllowed(statements, { action: `kafka-cluster:${action}`, resource: resources[kind] }),
    )
    .map(([action]) => action);
}

function openTopic(topic) {
  const instance = { system: 'kafka', name: 'out', url: inject('kafka').brokers };
  const store = new KafkaStore(instance, topic, {});
  onTestFinished(() => store.close());
  return { instance, store };
}

it("a Kafka sink's requests are within each role that runs Flows, for the listed topics alone", async () => {
  const [prod, topic] = [readEnvironment('prod'), uniqueName()];
  const { instance, store } = openTopic(topic);
  await withAdmin(instance.url, (admin) => admin.createTopics({ topics: [{ topic }] }));
  const flow = await openFlow({
    instances: [instance],
    sink: { namespace: `kafka.out.${topic}.orders`, mode: 'append' },
  });
  const needs = await needsOf(async () => {
    expect(await flow.write(ums('id:int', [['i', 1, 1]]))).toEqual({ written: 1 });
    await store.ping();
  });
  const template = resolveTemplate(templateOf({ ...prod, stores: { msk: [{ topics: [topic] }] } }));
  for (const name of ['Stream', 'recovery', 'Jobs', 'API']) {
    const statements = statementsOf(template, `Wormhole ${name}`);
    expect(denied(needs, statements, prod.kafka.clusterArn, topic), name).toEqual([]);
    expect(denied(needs, statements, prod.kafka.clusterArn, 'other'), name).toContain('WriteData');
  }
});

it("creating the topics of the stack's own cluster, and sending to them, is within the API's role", async () => {
  const topic = uniqueName();
  const { instance, store } = openTopic(topic);
  const needs = await needsOf(async () => {
    await createTopics(readAddress(instance), {}, [topic], 1);
    await vi.waitFor(() => store.produce([{ key: null, value: Buffer.from('{}') }]), 20_000);
  });
  const template = resolveTemplate(templateOf(readEnvironment('examples/environments/new-cluster.yaml')));
  const [{ EventSourceArn }] = propertiesOf(template, 'AWS::Lambda::EventSourceMapping');
  expect(needs).toHaveLength(Object.keys(NEEDS).length);
  expect(denied(needs, statementsOf(template, 'Wormhole API'), EventSourceArn, topic)).toEqual([]);
});
