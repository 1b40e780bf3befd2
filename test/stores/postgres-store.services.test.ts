import { expect, test } from 'vitest';
import { query, SYSTEM_COLUMNS } from '../support/database.ts';
import { storeContract } from './contract/suite.ts';
import { postgresStore as store } from './postgres-store.ts';
import { openTable, sqlSettingsTests } from './sql-settings.ts';

storeContract('Postgres', store);
sqlSettingsTests('Postgres', store);

test.each([
  ['create extension if not exists citext', 'citext'],
  [
    "create collation if not exists loose (provider = icu, locale = 'und-u-ks-level1', deterministic = false)",
    'text collate loose',
  ],
])('after "%s", such a key parks its rows instead of merging them', async (setup, type) => {
  await query(setup);
  const { put, select } = await openTable(store, `id ${type} primary key, ${SYSTEM_COLUMNS}`, {
    fields: 'id:string',
  });
  expect(await put(['i', 1, 'bob'], ['i', 2, 'Bob'])).toMatchObject({ parked: 2 });
  expect(await select('id')).toEqual([]);
});
