import { WILDCARD } from '../../core/namespace.ts';
import type { Connector } from '../connector.ts';
import { layoutWarnings } from '../documents/layout.ts';
import { readSimpleLookup } from '../simple-lookup.ts';
import { indexProblem, readAddress, sinkSettings } from './settings.ts';

const DATED_WARNING = {
  path: ['indexSuffix'],
  message:
    'Dated indices are an exception to "order does not matter". Versions are compared within one index, so a key can have a document in several, and a delete marks only one of them.',
};

export const opensearch: Connector = {
  system: 'opensearch',
  profile: {
    title: 'OpenSearch and Elasticsearch',
    modes: ['upsert', 'append'],
    converges: true,
    appends: 'atLeastOnce',
    readsBack: true,
    scans: true,
    url: '`https://user@host:9200`, `https://host?signIn=apiKey`, or `https://host?awsRegion=eu-west-1`',
    namespace: 'The index, and a label that the store never sees',
    guarantee:
      'The sink reads the `ums_id_` of a document, and the store accepts the write only if the document has not changed since. Dated indices are an exception to "order does not matter".',
    testedAgainst:
      'OpenSearch 3.5; Elasticsearch 9.1 with a password and a role, in the distribution that Elastic makes for tests. SigV4, API keys and overload against a local stand-in.',
    notTestedAgainst:
      "Elasticsearch's data streams, an API key that a server has issued, Elastic Cloud, Amazon OpenSearch Service, several nodes, TLS",
  },
  sinkSettings,
  sinkWarnings: (sink) => [
    ...layoutWarnings(sink),
    ...(sink.mode === 'upsert' && sink.indexSuffix ? [DATED_WARNING] : []),
  ],
  tableNamespace: (sink, table) => ({ ...sink, database: `${sink.database}-${table}`, table }),
  sinkReach({ system, instance, database, table }, { indexSuffix }) {
    const all = `${system}.${instance}.*.*`;
    if (indexSuffix !== undefined)
      return {
        grant: all,
        setting: 'indexSuffix',
        reason: 'A suffix names other indices than the namespace does.',
      };
    if (table === WILDCARD)
      return { grant: all, setting: 'namespace', reason: 'Each table of a mirror gets an index of its own.' };
    const reason = 'An index has no tables, so a sink takes the whole index.';
    return { grant: `${system}.${instance}.${database}.*`, setting: 'namespace', reason };
  },
  usualDatabase: 'any',
  checkInstance: (instance) => void readAddress(instance),
  namespaceProblem: ({ database }) => indexProblem(database),
  lookupKeys: (sql) => readSimpleLookup(sql).keys,
  connect: async (instance, database, { secrets }) =>
    (await import('./store.ts')).openOpenSearch(instance, database, secrets),
};

export const elasticsearch: Connector = { ...opensearch, system: 'elasticsearch' };

/** The original's name for it. */
export const es: Connector = { ...opensearch, system: 'es' };
