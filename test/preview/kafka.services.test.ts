import { expect, inject, it } from 'vitest';
import { testConnection } from '../../shared/runners/preview/test-connection.ts';
import { connectWith } from '../../shared/stores/connections.ts';
import { KAFKA_USER } from '../services/kafka-broker.ts';
import { uniqueName } from '../support/database.ts';
import { createTopic, secureInstance } from '../support/kafka.ts';

function tested(instance, topic, password) {
  const connect = connectWith({ secrets: { read: async () => password } });
  return testConnection(instance, topic, connect, Date.now() + 20_000);
}

it('reaches a Kafka cluster, and finds a topic without creating one', async () => {
  const topic = await createTopic(uniqueName());
  const instance = { system: 'kafka', name: 'local', url: inject('kafka').brokers };

  expect(await tested(instance)).toMatchObject({ ok: true, message: 'Connected to kafka.local.' });
  expect(await tested(instance, topic)).toMatchObject({ ok: true });
  for (const _attempt of [1, 2])
    expect(await tested(instance, `${topic}s`)).toMatchObject({
      ok: false,
      message: expect.stringContaining(`no topic "${topic}s"`),
    });
});

it('signs in, and fails with a wrong password, with none, and without the CA', async () => {
  const instance = secureInstance('own');
  const anonymous = { ...instance, url: inject('kafka').secureBrokers, password: undefined };
  const untrusted = { ...secureInstance('own', '?tls=true'), certificateAuthority: undefined };
  const failure = (words) => ({ ok: false, message: expect.stringContaining(words) });

  expect(await tested(instance, undefined, KAFKA_USER.password)).toMatchObject({ ok: true });
  expect(await tested(instance, undefined, 'wrong')).toMatchObject(failure('refuses the sign-in'));
  expect(await tested(anonymous)).toMatchObject(failure('sasl'));
  expect(await tested(untrusted, undefined, KAFKA_USER.password)).toMatchObject(
    failure('certificateAuthority'),
  );
});
