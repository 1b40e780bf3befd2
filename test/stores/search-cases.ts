import { parse, stringify } from 'lossless-json';
import { expect, test } from 'vitest';
import { opensearch } from '../../shared/stores/opensearch/connector.ts';
import { openStore } from './contract/fixture.ts';
import { lookUp, openWith, simpleLookup } from './document-cases.ts';

export const FIELDS = 'id:long, name:string';

const textOf = (value) => (value === null || typeof value === 'string' ? value : stringify(value));

/** OpenSearch or Elasticsearch, as the contract suite wants it. Its `call` sends a request without the connector. */
export function searchStore(serverOf, own) {
  async function call(method, path, body) {
    const { url, headers: signIn } = serverOf();
    const headers = { ...signIn, 'content-type': 'application/json' };
    const response = await fetch(`${url}/${path}`, { method, headers, body: JSON.stringify(body) });
    const text = await response.text();
    if (!response.ok) throw new Error(text);
    return parse(text);
  }

  const store = {
    call,
    database: (name) => name,
    port: () => serverOf().port,
    instance: (port) => ({ url: `http://127.0.0.1:${port}` }),
    sink: { createIndex: true, refresh: true },
    maxConnections: 4,
    refused: {
      fields: 'qty:string',
      good: '1',
      bad: 'many',
      prepare: ({ name }) => call('PUT', name, { mappings: { properties: { qty: { type: 'long' } } } }),
    },
    lookup: simpleLookup,
    plant: ({ name }, id, fields) => call('PUT', `${name}/_doc/${id}?refresh=true`, fields),
    async documents({ name }) {
      await call('POST', `${name}/_refresh`);
      const { hits } = await call('GET', `${name}/_search?size=10000`);
      return hits.hits.map(({ _id, _index, _source }) => ({ _id, _index, ..._source }));
    },
    read: async (table) =>
      (await store.documents(table)).map((document) =>
        Object.fromEntries(Object.entries(document).map(([name, value]) => [name, textOf(value)])),
      ),
    ...own,
  };

  return store;
}

export function searchCases(store) {
  const { call } = store;

  test("a null clears its field, and another writer's field stays", async () => {
    const { put, read, table } = await openStore(store, { fields: FIELDS });
    await store.plant(table, '1', { name: 'a', tag: 'theirs', ums_id_: 1 });
    await put(['u', 2, '1', null]);
    expect(await read('name', 'tag')).toEqual([[null, 'theirs']]);
  });

  test('a key that cannot be an _id fails alone', async () => {
    const { put } = await openStore(store, { fields: 'id:string' });
    expect(await put(['i', 1, ''], ['i', 1, 'x'.repeat(513)], ['i', 1, 'a'])).toEqual({
      written: 1,
      deadLettered: 2,
    });
  });

  test.each([
    ['text for an object', { properties: { a: { type: 'long' } } }, '{"a":1}', '"private"'],
    ['an object for text', { type: 'keyword' }, '"a"', '{"private":1}'],
    ['a bad date', { type: 'date' }, '"2024-03-10"', '"private"'],
    ['a number out of range', { type: 'byte' }, '1', '7654'],
    ['an immense term', { type: 'keyword' }, '"a"', `"${'private'.repeat(5000)}"`],
    ['a new field of two types', { type: 'object' }, '{"a":1}', '{"private":[1,{"b":2}]}'],
    ['a new field of text and numbers', { type: 'object' }, '{"a":1}', '{"private":[1,"b"]}'],
    ['a field without a name', { type: 'object' }, '{"a":1}', '{"":"private"}'],
    ['a field named by a dot', { type: 'object' }, '{"a":1}', '{".":"private"}'],
    ['a path through a number', { properties: { a: { type: 'long' } } }, '{"a":1}', '{"a.private":1}'],
    ['too deep an object', { type: 'object' }, '{"a":1}', `${'{"private":'.repeat(30)}1${'}'.repeat(30)}`],
  ])('%s is a dead letter that quotes no value', async (_, mapping, good, bad) => {
    const mappings = { properties: { data: { properties: { value: mapping } } } };
    const prepare = ({ name }) => call('PUT', name, { mappings });
    const { put, logs } = await openStore(store, { fields: 'id:long, data:jsonobject', prepare });
    const counts = await put(['i', 1, '1', `{"value":${good}}`], ['i', 1, '2', `{"value":${bad}}`]);
    expect(counts).toEqual({ written: 1, deadLettered: 1 });
    expect(JSON.stringify(logs)).not.toContain('private');
  });

  test('a missing or blocked index parks its rows', async () => {
    const { put, table } = await openWith(store, { createIndex: false }, { fields: FIELDS });
    expect(await put(['i', 1, '1', 'a'])).toEqual({ parked: 1 });
    await call('PUT', table.name, { settings: { 'index.blocks.write': true } });
    expect(await put(['i', 1, '2', 'a'])).toEqual({ parked: 1 });
  });

  test('a dated index is named by the time of the change, and draws a warning', async () => {
    const sink = { indexSuffix: '_yyyy-MM-dd', createIndex: false };
    const { put, table } = await openWith(store, sink, { fields: FIELDS });
    expect(await put(['i', 1, '1', 'a'])).toEqual({ written: 1 });
    const [{ _index, ums_ts_ }] = await store.documents({ name: `${table.name}_*` });
    expect(_index).toBe(`${table.name}_${ums_ts_.slice(0, 10)}`);
    expect(opensearch.sinkWarnings({ mode: 'upsert', ...sink })).toMatchObject([{ path: ['indexSuffix'] }]);
    expect(opensearch.sinkWarnings({ mode: 'append', ...sink })).toEqual([]);
  });

  test('a lookup matches whole text, and never takes what the index cannot find for a miss', async () => {
    const filled = await openStore(store, { fields: FIELDS });
    await store.plant(filled.table, '1', { id: 1, name: 'New York' });
    const by = (field, keys) =>
      lookUp(filled, simpleLookup(filled.table, [[field, 'wanted']]), 'wanted:string', keys, store.secrets);
    const { found, counts } = await by('name', ['New York', 'york', 'x'.repeat(300)]);
    expect([found.map((row) => row.found), counts.deadLettered]).toEqual([[1n, null], 1]);
    expect((await by('id', ['no number', '1'])).found.map((row) => row.found)).toEqual([null, 1n]);
    expect((await by('unmapped', ['a'])).counts).toEqual({ parked: 1 });
  });
}
