import { inject } from 'vitest';
import { KAFKA_USER, PARTITIONS, withAdmin } from '../services/kafka-broker.ts';
import { waitUntil } from '../services/servers.ts';

/** An instance that reaches the run's broker by TLS, and signs in with the secret `kafka`. */
export function secureInstance(name, query = '') {
  const { secureBrokers, certificate } = inject('kafka');
  const url = `${KAFKA_USER.name}@${secureBrokers}${query}`;
  return { system: 'kafka', name, url, password: { secret: 'kafka' }, certificateAuthority: certificate };
}

export function createTopic(topic, settings = {}) {
  const configEntries = Object.entries(settings).map(([name, value]) => ({ name, value: String(value) }));
  return withAdmin(inject('kafka').brokers, async (admin) => {
    await admin.createTopics({
      topics: [{ topic, numPartitions: PARTITIONS, configEntries }],
      waitForLeaders: false,
    });
    await waitUntil('the topic has leaders', () => admin.fetchTopicOffsets(topic));
    return topic;
  });
}
