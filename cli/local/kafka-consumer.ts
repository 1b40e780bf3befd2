import type { Socket } from 'node:net';
import { setTimeout } from 'node:timers/promises';
import { decompress } from 'fzstd';
import kafkajs, { type Consumer, type EachBatchPayload, type KafkaMessage } from 'kafkajs';
import { at } from '../../shared/core/collections.ts';
import { messageOf } from '../../shared/core/errors.ts';
import { matchesPattern } from '../../shared/core/pattern.ts';
import type { Secrets } from '../../shared/core/ports.ts';
import type { KafkaRecord } from '../../shared/core/record.ts';
import type { KafkaAddress } from '../../shared/stores/kafka/address.ts';
import {
  type ClusterDescription,
  clientSettings,
  describeCluster,
  hangUp,
  listTopics,
} from '../../shared/stores/kafka/client.ts';
import { registerCodecs } from '../../shared/stores/kafka/compression.ts';
import { classify } from '../../shared/stores/kafka/errors.ts';
import { batches } from './batches.ts';

export interface ConsumerOptions {
  readonly address: KafkaAddress;
  readonly secrets: Secrets;
  readonly groupId: string;
  /** Names and patterns. It says so while one of them has no topic. */
  readonly topics: readonly string[];
  /** Whether it is to read a topic, if that is not just when `topics` has it. */
  reads?(topic: string): boolean;
  /** What its records call their cluster. */
  nameOf(cluster: ClusterDescription): Promise<string>;
  /** Rejects to have the same records again. */
  handle(records: readonly KafkaRecord[]): Promise<void>;
  warn(message: string): void;
}

/** One membership of the consumer group, on the topics that existed when it began. */
interface Membership {
  readonly consumer: Consumer;
  readonly sockets: Set<Socket>;
  readonly topics: readonly string[];
  failure?: unknown;
}

/** The least that brokers allow by default. A killed process holds its partitions for this long. */
const SESSION_TIMEOUT_MS = 6000;
const HEARTBEAT_INTERVAL_MS = 1000;
const RETRY_DELAY_MS = 2000;

const ADVICE: Readonly<Record<string, string>> = {
  SIGN_IN_FAILED: "Check the instance's user, its sasl and its password.",
  TLS_FAILED: "Check the brokers' names and the instance's certificateAuthority.",
  NOT_PERMITTED: 'The user needs Describe and Read on the topics, and Read on the consumer group.',
  STORE_UNREACHABLE:
    'Check that the brokers are running. For TLS add ?tls=true, and to sign in, declare a kafka instance with user@ in its URL.',
};

/** In place of Lambda's event-source mapping: commits an offset only after the handler has accepted it. */
export class KafkaConsumer {
  readonly #options: ConsumerOptions;
  readonly #stopping = new AbortController();
  #membership: Membership | undefined;
  #missingCount = 0;
  #watching: Promise<void> | undefined;

  constructor(options: ConsumerOptions) {
    this.#options = options;
    registerCodecs();
    kafkajs.CompressionCodecs[kafkajs.CompressionTypes.ZSTD] = () => ({
      decompress: async (bytes: Buffer) => Buffer.from(decompress(bytes)),
    });
  }

  /** Resolves once it is consuming. From then on it tells of each fault, and tries again without end. */
  async start(): Promise<void> {
    try {
      await this.#catchUp();
    } catch (error) {
      await this.stop();
      throw new Error(this.#describe(error));
    }
    this.#watching = this.#watch();
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await this.#watching;
    await this.#leave();
  }

  async #watch(): Promise<void> {
    const { signal } = this.#stopping;
    while (await setTimeout(RETRY_DELAY_MS, true, { signal }).catch(() => false))
      await this.#catchUp().catch((error: unknown) =>
        this.#options.warn(`${this.#describe(error)} Trying again.`),
      );
  }

  /** Joins anew after a fault, or when a topic has appeared. Subscribing to one that is missing could create it. */
  async #catchUp(): Promise<void> {
    const {
      address,
      secrets,
      topics: wanted,
      warn,
      reads = (topic) => wanted.includes(topic),
    } = this.#options;
    const { topics: current = [], failure } = this.#membership ?? {};
    if (failure) {
      await this.#leave();
      throw failure;
    }
    if (!this.#options.reads && current.length === wanted.length) return;
    const existing = await listTopics(address, secrets);
    const topics = existing.filter(reads).sort();
    const missing = wanted.filter((own) => !topics.some((topic) => matchesPattern(own, topic)));
    const isNews = missing.length !== this.#missingCount;
    this.#missingCount = missing.length;
    if (isNews && missing.length > 0)
      warn(`Waiting for a topic that Kafka does not have, or does not show: ${missing.join(', ')}`);
    if (topics.join() === current.join()) return;
    await this.#leave();
    if (topics.length > 0) await this.#join(topics);
  }

  async #join(topics: readonly string[]): Promise<void> {
    const { address, secrets, groupId } = this.#options;
    const cluster = await this.#options.nameOf(await describeCluster(address, secrets));
    const sockets = new Set<Socket>();
    const kafka = new kafkajs.Kafka(await clientSettings(address, secrets, sockets));
    const consumer = kafka.consumer({
      groupId,
      allowAutoTopicCreation: false,
      sessionTimeout: SESSION_TIMEOUT_MS,
      rebalanceTimeout: SESSION_TIMEOUT_MS,
      heartbeatInterval: HEARTBEAT_INTERVAL_MS,
      maxWaitTimeInMs: 250,
      // The driver would restart after only some faults, so every restart is left to the watcher.
      retry: { retries: 5, initialRetryTime: 100, restartOnFailure: async () => false },
    });
    const membership: Membership = { consumer, sockets, topics };
    this.#membership = membership;
    consumer.on(consumer.events.CRASH, ({ payload }) => {
      membership.failure = payload.error;
    });
    try {
      await consumer.connect();
      await consumer.subscribe({ topics: [...topics], fromBeginning: true });
      await consumer.run({
        eachBatchAutoResolve: false,
        eachBatch: (payload) => this.#consume(payload, cluster),
      });
    } catch (error) {
      await this.#leave();
      throw error;
    }
  }

  async #leave(): Promise<void> {
    const membership = this.#membership;
    this.#membership = undefined;
    if (membership) await hangUp(membership.consumer, membership.sockets);
  }

  async #consume(payload: EachBatchPayload, cluster: string): Promise<void> {
    const { topic, partition, messages } = payload.batch;

    // A failed heartbeat means a rebalance, which the next fetch finds for itself.
    const beating = setInterval(() => payload.heartbeat().catch(() => {}), HEARTBEAT_INTERVAL_MS);
    try {
      for await (const records of batches(
        [messages.map((message) => recordOf({ cluster, topic, partition }, message))],
        (record) => record,
      )) {
        if (!(await this.#deliver(records, payload))) return;
        payload.resolveOffset(String(at(records, records.length - 1).offset));
      }
    } finally {
      clearInterval(beating);
    }
  }

  /** Retries without end, as Lambda does. False if the consumer is stopping. */
  async #deliver(
    records: readonly KafkaRecord[],
    { isRunning, isStale }: EachBatchPayload,
  ): Promise<boolean> {
    while (isRunning() && !isStale()) {
      try {
        await this.#options.handle(records);
        return true;
      } catch (error) {
        this.#options.warn(`${messageOf(error)} Trying the batch again.`);
        await setTimeout(RETRY_DELAY_MS);
      }
    }
    return false;
  }

  #describe(error: unknown): string {
    const { code, detail, message } = classify(error, 'Kafka', '');
    const cause = (detail ?? message).replace(/\.?$/, '.');
    return [`Kafka at ${this.#options.address.brokers.join(',')}:`, cause, ADVICE[code]].join(' ').trim();
  }
}

function recordOf(
  place: Pick<KafkaRecord, 'cluster' | 'topic' | 'partition'>,
  { offset, timestamp, key, value, headers }: KafkaMessage,
): KafkaRecord {
  return {
    ...place,
    offset: Number(offset),
    timestamp: Number(timestamp),
    key,
    value,
    headers: Object.entries(headers ?? {}).flatMap(([name, values]) =>
      [values].flat().map((header) => ({ name, value: Buffer.from(header ?? '') })),
    ),
  };
}
