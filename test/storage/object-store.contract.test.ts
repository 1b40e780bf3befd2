import { expect, it } from 'vitest';
import { readSetAside, storeSetAside } from '../../shared/storage/set-aside.ts';
import { recordOf } from '../support/messages.ts';
import { keysUnder, newObjectStore } from '../support/objects.ts';

it('stores, replaces and deletes bytes', async () => {
  const objects = await newObjectStore();
  await objects.put('a/名 字.bin', Buffer.from('old'));
  await objects.put('a/名 字.bin', Buffer.from([0, 255]));
  expect(await objects.get('a/名 字.bin')).toEqual(Buffer.from([0, 255]));

  await objects.delete('a/名 字.bin');
  await objects.delete('a/名 字.bin');
  expect(await objects.get('a/名 字.bin')).toBeUndefined();
});

it('lets exactly one of several rivals create a key', async () => {
  const objects = await newObjectStore();
  const created = await Promise.all(
    [0, 1, 2, 3].map((rival) => objects.create('claim', Buffer.from([rival]))),
  );
  expect(created.filter(Boolean)).toHaveLength(1);
  expect(await objects.get('claim')).toEqual(Buffer.from([created.indexOf(true)]));
});

it('lists in order of key, from any point, past the first page', async () => {
  const objects = await newObjectStore();
  const keys = [
    'p/a-b',
    'p/a/x',
    'p/a0',
    ...Array.from({ length: 1005 }, (_, index) => `p/n/${1000 + index}`),
  ];
  for (const key of [...keys, 'other/x']) await objects.put(key, Buffer.from('x'));

  expect(await keysUnder(objects, 'p/')).toEqual(keys);
  expect(await keysUnder(objects, 'p/', 'p/n/2002')).toEqual(['p/n/2003', 'p/n/2004']);
  expect(await keysUnder(objects, 'none/')).toEqual([]);
});

it('gives back a record that was set aside byte for byte, and refuses a later format', async () => {
  const objects = await newObjectStore();
  const headers = [{ name: 'trace', value: Buffer.from([0xc3, 0x28]) }];
  const entries = [Buffer.from([0xff, 0]), '\uFEFF{"a":'].map((value, offset) => ({
    record: recordOf({ key: 'k', value, headers }, offset),
    failures: [{ code: 'X', reason: 'Why.' }],
  }));
  const batch = {
    project: 'shop',
    flow: 'orders',
    revision: 'r',
    storedAt: '2026-01-01T00:00:00.000Z',
    entries,
  };

  const key = await storeSetAside(objects, 'parked', batch);
  expect(await readSetAside(objects, key)).toEqual(batch);

  await objects.put(key, Buffer.from('{"format":2}'));
  await expect(readSetAside(objects, key)).rejects.toThrow('format 2');
});
