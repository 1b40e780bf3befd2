import { afterAll, beforeAll, expect, test } from 'vitest';
import { startOpenSearch } from '../services/opensearch.ts';
import { storeContract } from './contract/suite.ts';
import { documentCases, openWith } from './document-cases.ts';
import { FIELDS, searchCases, searchStore } from './search-cases.ts';

let server = null;
beforeAll(async () => {
  server = await startOpenSearch();
}, 160_000);
afterAll(() => server?.stop());

const store = searchStore(() => server, { system: 'opensearch' });

storeContract('OpenSearch', store);
documentCases(store);
searchCases(store);

test('an append reaches a data stream', async () => {
  const sql =
    'select id, name, date_format(ums_ts_, "yyyy-MM-dd\'T\'HH:mm:ss.SSS") as `@timestamp` from orders';
  const { put, table } = await openWith(
    store,
    { createIndex: false },
    { fields: FIELDS, mode: 'append', sql },
  );
  await store.call('PUT', `_index_template/${table.name}`, { index_patterns: [table.name], data_stream: {} });
  await store.call('PUT', `_data_stream/${table.name}`);
  expect(await put(['i', 1, '1', 'a'], ['i', 2, '2', 'b'])).toEqual({ written: 2 });
  expect((await store.documents(table)).map(({ _index }) => _index)).toEqual(
    [1, 2].map(() => `.ds-${table.name}-000001`),
  );
});
