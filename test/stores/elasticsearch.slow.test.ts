import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { elasticsearch } from '../../shared/stores/opensearch/connector.ts';
import { startElasticsearch } from '../services/elasticsearch.ts';
import { openStore } from './contract/fixture.ts';
import { storeContract } from './contract/suite.ts';
import { documentCases } from './document-cases.ts';
import { FIELDS, searchCases, searchStore } from './search-cases.ts';

const password = 'pässword:1';
const USERS = {
  // No more than the manual asks for.
  app: { password, privileges: ['read', 'write', 'view_index_metadata', 'create_index', 'maintenance'] },
  reading: { password, privileges: ['read', 'view_index_metadata'] },
  least: { password, privileges: ['read', 'write', 'view_index_metadata'] },
  nobody: { password, privileges: ['none'] },
  writing: { password, privileges: ['write', 'view_index_metadata'] },
};

let server = null;
beforeAll(async () => {
  server = await startElasticsearch(USERS);
}, 160_000);
afterAll(() => server?.stop());

const signedIn = (address, secret = password) => ({
  instance: (port) => ({
    url: `http://${address.replace('HOST', `127.0.0.1:${port}`)}`,
    password: { secret: 'search' },
  }),
  secrets: { search: secret },
});

const store = searchStore(() => server, { system: 'elasticsearch', ...signedIn('app@HOST') });

storeContract('Elasticsearch', store);
documentCases(store);
searchCases(store);

test.each([
  ['a wrong password', signedIn('app@HOST', 'not-this-one'), 'the secret that holds its password'],
  ['an unknown API key', signedIn('HOST?signIn=apiKey', btoa('unknown:not-this-one')), 'API key'],
  ['a user who cannot write', signedIn('reading@HOST'), 'Grant the user'],
  ['a user who cannot read', signedIn('writing@HOST'), 'Grant the user'],
])('%s parks the rows, and says what to do', async (_, signIn, fix) => {
  const prepare = ({ name }) => store.call('PUT', name);
  const { put, read, parked, logs } = await openStore({ ...store, ...signIn }, { fields: FIELDS, prepare });
  expect(await put(['i', 1, '1', 'a'])).toEqual({ parked: 1 });
  expect(await read('id')).toEqual([]);
  const kept = JSON.stringify([await parked(), logs]);
  expect(kept).toContain(fix);
  expect(kept).not.toContain(signIn.secrets.search);
});

test.each(['app', 'nobody'])(
  'a test of the connection as %s needs no privilege, but the right password',
  async (user) => {
    let secret = 'not-this-one';
    const instance = {
      system: 'elasticsearch',
      name: 'a',
      ...signedIn(`${user}@HOST`).instance(server.port),
    };
    const opened = await elasticsearch.connect(instance, 'any', { secrets: { read: async () => secret } });
    onTestFinished(() => opened.close());
    await expect(opened.ping()).rejects.toMatchObject({ storeDown: true });
    secret = password;
    await expect(opened.ping()).resolves.toBeUndefined();
  },
);

test('a sink needs no more than to read and write, but a verify does not pass without its refresh', async () => {
  const prepare = ({ name }) => store.call('PUT', name);
  const { put, runJob } = await openStore(
    { ...store, ...signedIn('least@HOST') },
    { fields: FIELDS, prepare },
  );
  expect(await put(['i', 1, '1', 'a'])).toEqual({ written: 1 });
  expect(await runJob({ verify: true })).toMatchObject({
    outcome: 'unproven',
    verification: { notChecked: [expect.stringContaining('Grant the user')] },
  });
});
