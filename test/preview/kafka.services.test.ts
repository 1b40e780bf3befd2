import kafkajs from 'kafkajs';
import { expect, it, onTestFinished } from 'vitest';
import { connectWith } from '../../shared/connectors/connections.ts';
import { testConnection } from '../../shared/preview/test-connection.ts';
import { startKafka } from '../services/servers.ts';

it('reaches a Kafka cluster, and finds a topic without creating one', async () => {
  const cluster = await startKafka();
  onTestFinished(() => cluster.stop());
  const kafka = new kafkajs.Kafka({ brokers: [cluster.brokers], logLevel: kafkajs.logLevel.NOTHING });
  const producer = kafka.producer({ createPartitioner: kafkajs.Partitioners.DefaultPartitioner });
  await producer.connect();
  await producer.send({ topic: 'shop', messages: [{ value: '{}' }] });
  await producer.disconnect();
  const instance = { system: 'kafka', name: 'local', url: cluster.brokers };
  const tested = (topic) => testConnection(instance, topic, connectWith({}), Date.now() + 20_000);

  expect(await tested(undefined)).toMatchObject({ ok: true, message: 'Connected to kafka.local.' });
  expect(await tested('shop')).toMatchObject({ ok: true });
  for (const _attempt of [1, 2])
    expect(await tested('shops')).toMatchObject({
      ok: false,
      message: expect.stringContaining('no topic "shops"'),
    });
});
