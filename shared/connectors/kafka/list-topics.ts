import type { ConnectionOptions } from 'node:tls';
import kafkajs from 'kafkajs';
import type { Instance } from '../../config/instance.ts';
import { ConfigurationError, messageOf, Outage } from '../../errors.ts';

const BROKER = /^[\w.-]+:\d{1,5}$/;
const TIMEOUT_MS = 5000;

/** Asks for all topics, because asking for one by name can create it. It does not sign in. */
export async function listTopics(instance: Instance): Promise<string[]> {
  const brokers = readBrokers(instance);
  const ca = instance.certificateAuthority;
  try {
    if (ca) return await ask(brokers, { ca });
    // An address does not say whether its listener speaks TLS.
    return await Promise.any([ask(brokers, false), ask(brokers, true)]);
  } catch (error) {
    const cause = messageOf(error instanceof AggregateError ? error.errors[0] : error).replace(/\.$/, '');
    const fix =
      "Check that it is running, and the instance's URL. " +
      'This test does not sign in, so a cluster that requires IAM, SCRAM or mTLS fails it.';
    throw new Outage('STORE_UNREACHABLE', `Cannot reach kafka.${instance.name}: ${cause}. ${fix}`);
  }
}

/** The error never quotes the URL, in case it holds a password. */
function readBrokers({ url }: Instance): string[] {
  const brokers = url.split(',').map((broker) => broker.trim().replace(/^\w+:\/\//, ''));
  if (brokers.every((broker) => BROKER.test(broker))) return brokers;
  throw new ConfigurationError("Write a Kafka instance's URL like host:9092,other:9092.");
}

async function ask(brokers: string[], ssl: boolean | ConnectionOptions): Promise<string[]> {
  const admin = new kafkajs.Kafka({
    clientId: 'wormhole',
    brokers,
    ssl,
    connectionTimeout: TIMEOUT_MS,
    requestTimeout: TIMEOUT_MS,
    // Each retry goes to the next broker.
    retry: { retries: brokers.length - 1, initialRetryTime: 10 },
    logLevel: kafkajs.logLevel.NOTHING,
  }).admin();
  try {
    await admin.connect();
    return await admin.listTopics();
  } finally {
    await admin.disconnect();
  }
}
