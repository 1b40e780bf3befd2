import { groupBy } from '../../shared/collections.ts';
import type { AnyDefinition } from '../../shared/config/flow.ts';
import type { Instance } from '../../shared/config/instance.ts';
import { topicOf } from '../../shared/config/source.ts';
import type { BatchReport } from '../../shared/pipeline/run-batch.ts';
import { UsageError } from '../errors.ts';
import { folderIdentity } from './folder-identity.ts';
import { KafkaConsumer } from './kafka-consumer.ts';
import type { LocalRuntime } from './runtime.ts';

interface FeedListener {
  report(report: BatchReport): void;
  warn(message: string): void;
  stopped(error: Error): void;
}

/** Keeps one consumer per Stream, on the topics that its Flows read. */
export class KafkaFeed {
  readonly #runtime: LocalRuntime;
  readonly #brokers: readonly string[];
  readonly #listener: FeedListener;
  /** By Stream and topics, so that a change of either starts a new one. */
  readonly #consumers = new Map<string, KafkaConsumer>();

  constructor(runtime: LocalRuntime, brokers: readonly string[], listener: FeedListener) {
    this.#runtime = runtime;
    this.#brokers = brokers;
    this.#listener = listener;
  }

  /** Matches the consumers to the runtime's current Flows. Resolves to the topics being read. */
  async update(): Promise<string[]> {
    const wanted = [...groupBy(this.#runtime.flows, ({ flow }) => flow.stream)].map(([stream, flows]) => {
      const topics = [...new Set(flows.flatMap(({ source }) => topicOf(source) ?? []))].sort();
      return { stream, topics, key: [stream, ...topics].join(' ') };
    });
    for (const [key, consumer] of this.#consumers) {
      if (wanted.some((own) => own.key === key)) continue;
      this.#consumers.delete(key);
      await consumer.stop();
    }
    const missing = wanted.filter(({ key, topics }) => topics.length > 0 && !this.#consumers.has(key));
    await Promise.all(missing.map(({ key, stream, topics }) => this.#start(key, stream, topics)));
    return [...new Set(wanted.flatMap(({ topics }) => topics))];
  }

  async stop(): Promise<void> {
    await Promise.all([...this.#consumers.values()].map((consumer) => consumer.stop()));
  }

  async #start(key: string, stream: string, topics: readonly string[]): Promise<void> {
    const consumer = new KafkaConsumer({
      brokers: this.#brokers,
      groupId: `${await folderIdentity(this.#runtime.objects)}-${stream}`,
      topics,
      handle: async (records) => this.#listener.report(await this.#runtime.invoke(stream, records)),
      warn: this.#listener.warn,
    });
    await consumer.start(this.#listener.stopped);
    this.#consumers.set(key, consumer);
  }
}

export function requireTopic({ flow, source }: AnyDefinition): string {
  const topic = topicOf(source);
  if (topic) return topic;
  throw new UsageError(
    `Flow "${flow.name}" reads ${flow.source}. Add it to "sources" with the topic that it comes on.`,
  );
}

export function brokersOf(option: string | true, declared: readonly Instance[]): string[] {
  const instances = declared.filter(({ system }) => system === 'kafka');
  const list = option === true && instances.length === 1 ? instances[0]?.url : option;
  const brokers =
    typeof list === 'string'
      ? list
          .replace(/\?tls=false$/, '')
          .split(',')
          .map((broker) => broker.trim().replace(/^\w+:\/\//, ''))
      : [];
  if (brokers.length > 0 && brokers.every((broker) => /^[^\s:]+:\d+$/.test(broker))) return brokers;
  throw new UsageError(
    'Give --kafka its brokers as host:port,..., or declare exactly one kafka instance with them.',
  );
}
