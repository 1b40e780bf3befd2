import { setTimeout } from 'node:timers/promises';
import kafkajs, { type Consumer, type EachBatchPayload, type KafkaMessage } from 'kafkajs';
import { at } from '../../shared/collections.ts';
import { registerCodecs } from '../../shared/connectors/kafka/compression.ts';
import { messageOf } from '../../shared/errors.ts';
import type { KafkaRecord } from '../../shared/model/record.ts';
import { batches } from './batches.ts';

interface ConsumerOptions {
  readonly brokers: readonly string[];
  readonly groupId: string;
  readonly topics: readonly string[];
  /** Rejects to have the same records again. */
  handle(records: readonly KafkaRecord[]): Promise<void>;
  warn(message: string): void;
}

/** The least that brokers allow by default. A killed process holds its partitions for this long. */
const SESSION_TIMEOUT_MS = 6000;
const HEARTBEAT_INTERVAL_MS = 1000;
const RETRY_DELAY_MS = 2000;

/** In place of Lambda's event-source mapping: commits an offset only after the handler has accepted it. */
export class KafkaConsumer {
  readonly #options: ConsumerOptions;
  readonly #consumer: Consumer;

  constructor(options: ConsumerOptions) {
    this.#options = options;
    registerCodecs();
    const kafka = new kafkajs.Kafka({
      clientId: 'wormhole',
      brokers: [...options.brokers],
      logLevel: kafkajs.logLevel.NOTHING,
    });
    this.#consumer = kafka.consumer({
      groupId: options.groupId,
      sessionTimeout: SESSION_TIMEOUT_MS,
      rebalanceTimeout: SESSION_TIMEOUT_MS,
      heartbeatInterval: HEARTBEAT_INTERVAL_MS,
      maxWaitTimeInMs: 250,
    });
  }

  /** Resolves once it is consuming. `onStopped` hears of a later fault that kafkajs cannot recover from. */
  async start(onStopped: (error: Error) => void): Promise<void> {
    const consumer = this.#consumer;
    const failure = (error: unknown): Error =>
      new Error(`Kafka at ${this.#options.brokers.join(',')}: ${describe(error)}`);
    consumer.on(consumer.events.CRASH, ({ payload: { error, restart } }) =>
      restart ? this.#options.warn(`${failure(error).message} Reconnecting.`) : onStopped(failure(error)),
    );
    try {
      await consumer.connect();
      await consumer.subscribe({ topics: [...this.#options.topics], fromBeginning: true });
      await consumer.run({ eachBatchAutoResolve: false, eachBatch: (payload) => this.#consume(payload) });
    } catch (error) {
      await this.stop();
      throw failure(error);
    }
  }

  stop(): Promise<void> {
    return this.#consumer.disconnect();
  }

  async #consume(payload: EachBatchPayload): Promise<void> {
    const { topic, partition, messages } = payload.batch;
    const cluster = this.#options.brokers.toSorted().join();
    // A failed heartbeat means a rebalance, which the next fetch finds for itself.
    const beating = setInterval(() => payload.heartbeat().catch(() => {}), HEARTBEAT_INTERVAL_MS);
    try {
      for await (const records of batches(
        messages.map((message) => recordOf({ cluster, topic, partition }, message)),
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

function describe(error: unknown): string {
  const message = messageOf(error).replace(/\.?$/, '.');
  if (/compression not implemented/i.test(message))
    return `${message} The local consumer reads plain, gzip, snappy and lz4 topics.`;
  return /connection/i.test(message)
    ? `${message} Check that the brokers are running and take plain TCP.`
    : message;
}
