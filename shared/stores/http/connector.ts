import type { Connector } from '../connector.ts';
import { readAddress } from './address.ts';
import { type HttpSinkSettings, settingsProblems, sinkSettings } from './settings.ts';

export const http: Connector = {
  system: 'http',
  profile: {
    title: 'HTTP',
    modes: ['append', 'upsert'],
    converges: false,
    appends: 'atLeastOnce',
    readsBack: false,
    url: '`https://host/path`',
    namespace: "The next two parts of the URL's path",
    guarantee:
      'The receiver gets each row at least once and in no fixed order, with an idempotency key by which it can tell a repeat.',
    testedAgainst: 'A local Node server, with and without TLS',
    notTestedAgainst: 'A proxy, a gateway or any hosted API',
  },
  sinkSettings,
  settingsProblems: (sink) => settingsProblems(sink as unknown as HttpSinkSettings),
  namespaceProblem: ({ database, table }) =>
    /[/\\]/.test(database + table)
      ? 'Parts 3 and 4 have no slash. Put the rest of the path in urlParams.'
      : undefined,
  checkInstance: (instance) => void readAddress(instance),
  connect: async (instance, _database, { secrets }) =>
    (await import('./store.ts')).openHttp(instance, secrets),
};
