import kafkajs from 'kafkajs';
import snappy from 'snappyjs';
import { describe, expect, test } from 'vitest';
import { needsOf } from '../../shared/control/grants.ts';
import { defineFlows } from '../../shared/control/manifest/define-flows.ts';
import { reviewManifest } from '../../shared/control/manifest/review.ts';
import { manifestSchema } from '../../shared/control/manifest/schema.ts';
import { Outage } from '../../shared/core/errors.ts';
import { readAddress } from '../../shared/stores/kafka/address.ts';
import { clientSettings } from '../../shared/stores/kafka/client.ts';
import { readSnappy } from '../../shared/stores/kafka/compression.ts';
import { classify, TOO_LARGE_FOR_TOPIC } from '../../shared/stores/kafka/errors.ts';
import { publish } from '../../shared/stores/kafka/publish.ts';

const MSK = 'b-1.shop.abc123.c2.kafka.eu-west-1.amazonaws.com:9098';
const password = { secret: 'kafka' };
const settingsOf = (instance) =>
  clientSettings(readAddress(instance), { read: async () => 'hunter2' }, new Set());

describe('an address', () => {
  test.each([
    ['localhost:9092', ['localhost:9092'], false],
    ['PLAINTEXT://a:1, PLAINTEXT://b:2', ['a:1', 'b:2'], false],
    ['a:1,b', ['a:1', 'b:9092'], true],
    ['a:1?tls=false', ['a:1'], false],
    ['SSL://localhost:1', ['localhost:1'], true],
  ])('%s', async (url, brokers, isSecure) => {
    expect(await settingsOf({ url })).toMatchObject({ brokers, ssl: isSecure && {}, sasl: undefined });
  });

  test('signs in with SCRAM, and trusts a private CA', async () => {
    expect(
      await settingsOf({ url: 'kafka://a%40b@a:1,b:2', password, certificateAuthority: 'PEM' }),
    ).toMatchObject({
      ssl: { ca: 'PEM' },
      sasl: { mechanism: 'scram-sha-512', username: 'a@b', password: 'hunter2' },
    });
  });

  test('shows an IAM token to MSK alone', async () => {
    const { sasl, socketFactory } = await settingsOf({ url: `${MSK}?sasl=iam` });
    expect(sasl.mechanism).toBe('oauthbearer');
    expect(() => socketFactory({ host: 'localhost', port: -1 })).toThrow('outside MSK');
  });

  test.each([
    ['localhost:9092?sasl=iam', 'one MSK cluster'],
    [`${MSK}?sasl=iam&tls=false`, 'needs TLS'],
    ['app@a:1', 'set password'],
    ['kafka://app:hunter2@a:1', 'like host:9092'],
    ['a:1?ssl=true', '"ssl" is not supported'],
  ])('%s is refused', (url, words) => expect(() => readAddress({ url })).toThrow(words));
});

test("reads snappy as Java's producer frames it", () => {
  const blocks = ['one ', 'two'].map((text) => snappy.compress(Buffer.from(text)));
  const header = Buffer.from('82534e41505059000000000100000001', 'hex');
  const framed = Buffer.concat([
    header,
    ...blocks.flatMap((block) => [Buffer.from([0, 0, 0, block.length]), block]),
  ]);
  expect(String(readSnappy(framed))).toBe('one two');
});

describe('publishing', () => {
  const encode = (items) => ({ key: null, value: Buffer.from(items.join('')), lane: 0 });

  test("a broker's refusal is narrowed down to the row, and the rest keep their order", async () => {
    const refusal = new kafkajs.KafkaJSProtocolError({
      type: 'MESSAGE_TOO_LARGE',
      code: 10,
      message: 'Too large',
    });
    const sent = [];
    const send = async (records) => {
      if (records.some(({ value }) => value.includes('X')))
        throw classify(new kafkajs.KafkaJSNonRetriableError(refusal, { cause: refusal }), 'kafka.a', 't');
      sent.push(...records.map(({ value }) => String(value)));
    };
    const failed = await publish([['a'], ['b', 'X', 'c'], ['d']], { maxBytes: 1000, encode, send });
    expect([[...failed], sent.join('')]).toEqual([[['X', TOO_LARGE_FOR_TOPIC]], 'abcd']);
  });

  test('an outage halfway parks only what was not sent', async () => {
    const outage = new Outage('DOWN', 'Down.');
    const send = async ([{ value }]) => {
      if (String(value) === 'b') throw outage;
    };
    expect([...(await publish([['a'], ['b'], ['c']], { maxBytes: 40, encode, send }))]).toEqual([
      ['b', outage],
      ['c', outage],
    ]);
  });
});

describe('a manifest', () => {
  const instances = ['a', 'b'].map((name) => ({ system: 'kafka', name, url: 'localhost:9092' }));
  const flow = (kind, source, namespace) => ({ kind, source, sink: { namespace } });
  const manifestOf = (...flows) =>
    manifestSchema.parse({
      project: 'shop',
      instances,
      flows: flows.map((own, index) => ({ name: `f${index}`, ...own })),
    });
  const problems = async (...flows) =>
    (await reviewManifest(manifestOf(...flows))).problems.map(({ message }) => message).join();

  test.each([
    [[flow('routing', 'kafka.a.x.t', 'kafka.a.x.u')]],
    [[flow('routing', 'kafka.a.*.t', 'kafka.a.y.*')]],
    [[flow('default', 'kafka.a.x.*', 'kafka.a.x.u')]],
    [[flow('routing', 'kafka.a.x.*', 'kafka.b.y.*'), flow('default', 'kafka.b.y.t', 'kafka.a.x.t')]],
  ])('refuses a loop: %j', async (flows) => expect(await problems(...flows)).toContain('its own output'));

  test('takes a chain, a mirror and a second table on one topic', async () => {
    expect(
      await problems(
        flow('routing', 'kafka.a.x.*', 'kafka.b.x.*'),
        flow('default', 'kafka.b.x.t', 'kafka.b.x.u'),
      ),
    ).toBe('');
  });

  test('a routing Flow needs a declared Kafka instance, one topic and a grant', async () => {
    expect(await problems(flow('routing', 'kafka.a.x.t', 'kafka.c.y.t'))).toContain('No kafka instance');
    for (const namespace of ['postgresql.a.y.t', 'kafka.a.*.t'])
      expect(() => manifestOf(flow('routing', 'kafka.a.x.t', namespace))).toThrow('one topic');
    const manifest = manifestOf(flow('routing', 'kafka.a.x.t', 'kafka.b.y.*'));
    expect(needsOf(defineFlows(manifest)[0]).map(({ grant }) => grant)).toEqual([
      'kafka.a.x.t',
      'kafka.b.y.*',
    ]);
    expect(manifestSchema.parse(manifest)).toEqual(manifest);
  });
});
