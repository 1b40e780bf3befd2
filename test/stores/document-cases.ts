import { expect, test } from 'vitest';
import { uniqueName } from '../support/database.ts';
import { ums } from '../support/messages.ts';
import { openFlow } from '../support/stream.ts';
import { openStore } from './contract/fixture.ts';

export const simpleLookup = ({ name }, pairs) =>
  `select id:long as found, name from ${name} where (${pairs.map(([column]) => column)}) in (${pairs.map(([, field]) => `\${${field}}`)})`;

export const openWith = (store, sink, options) =>
  openStore({ ...store, sink: { ...store.sink, ...sink } }, options);

export async function lookUp({ address, instance }, sql, field, keys, secrets) {
  const found = [];
  const flow = await openFlow({
    instances: [instance],
    ports: { secrets },
    modules: { collect: { write: async (rows) => void found.push(...rows) } },
    steps: [{ lookup: { from: address, sql } }],
    sink: { namespace: `custom.collect.a.${uniqueName()}`, mode: 'append', keys: [] },
  });
  return {
    counts: await flow.write(
      ums(
        field,
        keys.map((key) => ['i', 1, key]),
      ),
    ),
    found,
  };
}

/** For both document stores. `store.documents(table)` gives them with their `_id`, and `store.plant` writes one. */
export function documentCases(store) {
  test('nested output has its guard at the top, and a bare delete keeps its fields', async () => {
    const fields = [
      { name: 'id', type: 'long' },
      { name: 'buyer', type: 'jsonobject', sub_fields: [{ name: 'name', type: 'string' }] },
      { name: 'items', type: 'jsonarray', sub_fields: [{ name: 'sku', type: 'string', rename: 'code' }] },
    ];
    const { put, table, runJob } = await openWith(
      store,
      { schema: { fields } },
      { fields: 'id:long, name:string, sku:string' },
    );
    await put(['i', 1, '1', 'first', 'a']);
    await put(['u', 2, '1', null, 'b']);
    expect((await runJob({ verify: true })).verification.keys).toMatchObject({ matching: 1 });
    expect(await put(['d', 3, '1', null, null])).toEqual({ written: 1 });
    expect(await put(['u', 2, '1', 'late', 'c'])).toEqual({ stale: 1 });
    const documents = await store.documents(table);
    expect(documents).toMatchObject([{ _id: '1', buyer: { name: null }, items: [{ code: 'b' }] }]);
    expect(String(documents[0].ums_active_)).toBe('0');
  });

  test("the original's documents keep their _id and their version", async () => {
    const options = { fields: 'a:string, b:string, name:string', keys: ['a', 'b'] };
    const { put, table, read } = await openWith(store, { keySpelling: 'original' }, options);
    await store.plant(table, 'x_y_z', { name: 'old', ums_id_: 50 });
    await store.plant(table, 'no_version', { name: 'old' });
    expect(await put(['u', 49, 'x_y', 'z', 'late'], ['u', 1, 'no', 'version', 'new'])).toEqual({
      stale: 1,
      written: 1,
    });
    expect(await put(['u', 51, 'x_y', 'z', 'new'])).toEqual({ written: 1 });
    expect(await read('_id', 'name')).toEqual([
      ['no_version', 'new'],
      ['x_y_z', 'new'],
    ]);
  });

  test('a decimal keeps every digit through a bare delete and a lookup', async () => {
    const price = '12345678901234567890.123456789';
    const filled = await openStore(store, { fields: 'id:long, price:decimal' });
    await filled.put(['i', 1, '1', price], ['i', 1, '2', '2']);
    await filled.put(['d', 2, '1', null]);
    const sql = `select price:decimal from ${filled.table.name} where (_id) in (\${wanted}) and ums_active_ = 0`;
    const { found } = await lookUp(filled, sql, 'wanted:string', ['1', '2'], store.secrets);
    expect(found.map((row) => String(row.price))).toEqual([price, 'null']);
  });
}
