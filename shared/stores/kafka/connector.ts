import { topicSchema } from '../../spec/source.ts';
import type { Connector } from '../connector.ts';
import { readAddress } from './address.ts';
import { sinkSettings } from './settings.ts';

export const kafka: Connector = {
  system: 'kafka',
  profile: {
    title: 'Kafka',
    modes: ['append', 'upsert'],
    converges: false,
    appends: 'atLeastOnce',
    readsBack: false,
    url: '`host:9092,other:9092`',
    namespace: 'The topic, and the table that its messages name',
    guarantee:
      'A row counts as written once all in-sync replicas have it. Rows with the same `keys` go to the same partition, and what one Flow writes another can read.',
    testedAgainst: 'Apache Kafka 4.4 on one node, with TLS, SCRAM and each compression',
    notTestedAgainst:
      'A cluster of several nodes, or Amazon MSK. SASL PLAIN and MSK IAM are tested only as configuration.',
  },
  sinkSettings,
  sinkReach: ({ system, instance }, { topic }) =>
    topic === undefined
      ? undefined
      : {
          grant: `${system}.${instance}.*.*`,
          setting: 'topic',
          reason: 'A topic that the namespace does not name takes the whole cluster.',
        },
  // A topic has one subject in a registry, so its tables' schemas would clash.
  settingsOfOneTable: ({ format, schema }) => (schema ? ['schema'] : format === 'avro' ? ['format'] : []),
  checkInstance: (instance) => void readAddress(instance),
  namespaceProblem: ({ database }) => topicSchema.safeParse(database).error?.issues[0]?.message,
  settingsProblems({ format, schema, preserveSystemField, registry }) {
    if ((format === 'avro') !== (registry !== undefined))
      return [
        { path: ['registry'], message: 'Give format: avro together with the registry for its schema.' },
      ];
    if (format === 'avro' && (schema || preserveSystemField))
      return [
        {
          path: ['format'],
          message: 'Avro is flat and has the system fields. Leave out schema and preserveSystemField.',
        },
      ];
    if (schema && format === 'ums')
      return [
        { path: ['schema'], message: 'UMS cannot be nested. Use format: json, or leave out the schema.' },
      ];
    if (schema && preserveSystemField)
      return [{ path: ['preserveSystemField'], message: 'List the system fields in the schema instead.' }];
    return [];
  },
  async connect(instance, topic, { secrets }) {
    const { KafkaStore } = await import('./store.ts');
    return new KafkaStore(instance, topic, secrets);
  },
};
