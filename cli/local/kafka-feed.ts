import { isSearching } from '../../shared/control/find-topics.ts';
import { groupBy } from '../../shared/core/collections.ts';
import { ConfigurationError } from '../../shared/core/errors.ts';
import type { BatchReport } from '../../shared/engine/run-batch.ts';
import type { AnyDefinition } from '../../shared/spec/flow.ts';
import { isImplied, sourcesRead, topicsRead } from '../../shared/spec/flow.ts';
import { findInstance, type Instance } from '../../shared/spec/instance.ts';
import { readsTopic, topicOf } from '../../shared/spec/source.ts';
import { type KafkaAddress, readAddress } from '../../shared/stores/kafka/address.ts';
import { listTopics } from '../../shared/stores/kafka/client.ts';
import { classify } from '../../shared/stores/kafka/errors.ts';
import { UsageError } from '../errors.ts';
import { folderIdentity } from '../input/folder-identity.ts';
import { clusterName } from './cluster-name.ts';
import { type ConsumerOptions, KafkaConsumer } from './kafka-consumer.ts';
import type { LocalRuntime } from './runtime.ts';

interface FeedListener {
  report(report: BatchReport): void;
  warn(message: string): void;
}

const LISTING_KEPT_MS = 2000;

/** Keeps one consumer per Stream, on the topics that its Flows read. */
export class KafkaFeed {
  readonly #runtime: LocalRuntime;
  readonly #address: KafkaAddress;
  readonly #listener: FeedListener;
  /** By Stream and topics, so that a change of either starts a new one. */
  readonly #consumers = new Map<string, KafkaConsumer>();

  #listed: { readonly topics: readonly string[]; readonly untilMs: number } | undefined;

  constructor(runtime: LocalRuntime, address: KafkaAddress, listener: FeedListener) {
    this.#runtime = runtime;
    this.#address = address;
    this.#listener = listener;
  }

  /** Matches the consumers to the runtime's current Flows. Resolves to the topics being read. */
  async update(): Promise<string[]> {
    const wanted = [...groupBy(this.#runtime.flows, ({ flow }) => flow.stream)].map(([stream, flows]) => {
      const topics = [...new Set(flows.flatMap(awaitedTopics))].sort();
      const sources = flows.flatMap(sourcesRead).filter((source) => topicOf(source) !== undefined);
      const reads = flows.some(isSearching)
        ? (topic: string) => sources.some((source) => readsTopic(source, topic))
        : undefined;
      const names = sources.map((source) => `${topicOf(source)}:${source.tableOfTopic}`);
      return { stream, topics, reads, key: [stream, ...new Set(names.sort())].join(' ') };
    });
    for (const [key, consumer] of this.#consumers) {
      if (wanted.some((own) => own.key === key)) continue;
      this.#consumers.delete(key);
      await consumer.stop();
    }
    const missing = wanted.filter(({ key, topics }) => topics.length > 0 && !this.#consumers.has(key));
    await Promise.all(missing.map(({ key, stream, ...choice }) => this.#start(key, stream, choice)));
    return [...new Set(wanted.flatMap(({ topics }) => topics))];
  }

  /** The runtime asks every second, which is more often than a cluster need be. */
  readonly topics = async (): Promise<readonly string[]> => {
    if (!this.#listed || Date.now() >= this.#listed.untilMs)
      this.#listed = {
        topics: await listTopics(this.#address, this.#runtime.secrets).catch(asKafkaOutage),
        untilMs: Date.now() + LISTING_KEPT_MS,
      };
    return this.#listed.topics;
  };

  async stop(): Promise<void> {
    await Promise.all([...this.#consumers.values()].map((consumer) => consumer.stop()));
  }

  async #start(
    key: string,
    stream: string,
    choice: Pick<ConsumerOptions, 'topics' | 'reads'>,
  ): Promise<void> {
    const consumer = new KafkaConsumer({
      address: this.#address,
      secrets: this.#runtime.secrets,
      groupId: `${await folderIdentity(this.#runtime.objects)}-${stream}`,
      ...choice,
      nameOf: (cluster) => clusterName(cluster, this.#address.brokers, this.#runtime.ports),
      handle: async (records) => this.#listener.report(await this.#runtime.invoke(stream, records)),
      warn: this.#listener.warn,
    });
    await consumer.start();
    this.#consumers.set(key, consumer);
  }
}

function asKafkaOutage(error: unknown): never {
  throw classify(error, 'Kafka', '');
}

function awaitedTopics(definition: AnyDefinition): string[] {
  return sourcesRead(definition).flatMap((source) =>
    isImplied(definition, source) ? [] : (topicOf(source) ?? []),
  );
}

export function requireTopic(definition: AnyDefinition): void {
  const { flow } = definition;
  const lacking = sourcesRead(definition).find((source) => !topicOf(source));
  if (!lacking || (flow.kind !== 'view' && topicsRead(definition).length > 0)) return;
  throw new UsageError(
    `Flow "${flow.name}" reads ${lacking.namespace}. Add it to "sources" with the topic that it comes on.`,
  );
}

/** What `--kafka` names: brokers, one of the manifest's instances, or with no value its only one. */
export function clusterOf(option: string | true, declared: readonly Instance[]): KafkaAddress {
  const instances = declared.filter(({ system }) => system === 'kafka');
  const [only, another] = instances;
  const named =
    option === true ? !another && only : findInstance(instances, { system: 'kafka', instance: option });
  const instance = named || (option !== true && /:\d/.test(option) && { url: option });
  if (!instance)
    throw new UsageError(
      "Give --kafka its brokers as host:port,..., or the name of one of the manifest's kafka instances. With exactly one of those, it needs neither.",
    );
  try {
    return readAddress(instance, true);
  } catch (error) {
    throw error instanceof ConfigurationError ? new UsageError(`--kafka: ${error.message}`) : error;
  }
}
