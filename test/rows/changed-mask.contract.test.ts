import { createHmac } from 'node:crypto';
import { expect, it } from 'vitest';
import { json, postgresEvent, sourceOf } from '../support/changes.ts';
import { query, uniqueName } from '../support/database.ts';
import { ums } from '../support/messages.ts';
import { BACKUP, openPlatform } from '../support/platform.ts';
import { eraseOn, foldersWith, traceOn } from '../support/rows.ts';
import { flowInto } from '../support/stream.ts';

const [EMAIL, OTHER, NAME] = ['someone@example.com', 'other@example.com', 'Erased Name'];
const [FIRST, SECOND] = ['the first of the salts', 'the second of the salts'];
const hashing = (salt, earlierSalts) => ({ hash: ['email'], salt, earlierSalts });
const people = (...changes) => ums('id:int, email:string, name:string', changes);
const withMask = (shop, mask, format = 'ums') => shop.edit({}, { sources: sourceOf(format, { mask }) });
const unmatched = ({ unreached }) => unreached.filter((sentence) => sentence.includes('cannot be matched'));

it.each([
  ['gets another salt', hashing(FIRST), hashing(SECOND)],
  ['is taken away', hashing(FIRST), undefined],
  ['comes to drop the column', hashing(FIRST), { drop: ['email'] }],
  ['is added', undefined, hashing(FIRST)],
])('keeps an erased key out after the mask %s', async (_, before, after) => {
  const shop = await openPlatform({ sources: sourceOf('ums', { mask: before }) });
  await shop.send(people(['i', 1, 1, EMAIL, NAME]));
  await eraseOn(shop, [{ email: EMAIL }]);

  await withMask(shop, after);
  await shop.send(people(['u', 2, 1, EMAIL, NAME], ['i', 3, 2, OTHER, 'kept']));
  await shop.runJob({ repair: true });
  expect([await shop.rows('id'), await foldersWith(shop.objects, NAME)]).toEqual([[['2']], []]);
  expect(await foldersWith(shop.objects, OTHER)).toEqual(after ? [] : ['backup']);
});

it("keeps out Debezium's change, an update's earlier row and a tombstone after a new salt", async () => {
  const sources = sourceOf('debezium', { mask: hashing(FIRST) });
  const shop = await openPlatform({ sources });
  const person = { id: 1, email: EMAIL, name: NAME };
  await shop.send(postgresEvent('c', 8, person));
  await eraseOn(shop, [{ email: EMAIL }]);

  await withMask(shop, hashing(SECOND), 'debezium');
  await shop.send(
    postgresEvent('r', 16, person),
    postgresEvent('u', 24, { id: 2, email: OTHER, name: 'kept' }, { before: { ...person, id: 2 } }),
    { key: json({ email: EMAIL, name: NAME }) },
  );
  expect([await shop.rows('id'), await foldersWith(shop.objects, NAME)]).toEqual([[['2']], []]);
});

/** The person has a row from before the mask, and one from each of its three salts. */
async function openWithHistory() {
  const computed = uniqueName();
  const sql = "select concat('e', email) as id, name from orders";
  const shop = await openPlatform({
    sink: { keys: ['email'] },
    backups: [flowInto(computed, { name: 'computed', sql }), BACKUP],
  });
  for (const [index, mask] of [undefined, hashing(), hashing(FIRST), hashing(SECOND)].entries()) {
    await withMask(shop, mask);
    await shop.send(people(['u', 2 * index + 1, 1, EMAIL, NAME], ['u', 2 * index + 2, 2, OTHER, 'kept']));
  }
  const left = async () => [
    ...(await Promise.all(
      [shop.name, computed].map(async (table) => (await shop.rows('name', table)).flat().sort()),
    )),
    await foldersWith(shop.objects, NAME),
  ];
  return { shop, left };
}

const KEPT = Array(4).fill('kept');

it('says when it lacks an earlier salt, and finds every form of the key once it has it', async () => {
  const { shop, left } = await openWithHistory();
  expect(unmatched(await eraseOn(shop, [{ email: EMAIL }]))).toEqual([
    expect.stringContaining('matched: 1.'),
  ]);
  expect(await left()).toEqual([[NAME, ...KEPT], [NAME, ...KEPT], ['backup']]);

  await withMask(shop, hashing(SECOND, [FIRST]));
  expect((await traceOn(shop, { email: OTHER })).changes).toHaveLength(4);
  expect(unmatched(await eraseOn(shop, [{ email: EMAIL }]))).toEqual([]);
  expect(await left()).toEqual([KEPT, KEPT, []]);
  expect([await foldersWith(shop.objects, FIRST), await foldersWith(shop.objects, EMAIL)]).toEqual([[], []]);
});

it('says so too when the column is no longer hashed', async () => {
  const { shop } = await openWithHistory();
  await withMask(shop, undefined);
  const plan = await eraseOn(shop, [{ email: EMAIL }], { by: undefined });
  expect(unmatched(plan)).toEqual([expect.stringContaining('matched: 3.')]);
});

it('finds by another column the rows whose keys were made before the mask, or with another salt', async () => {
  const { shop, left } = await openWithHistory();
  expect(unmatched(await eraseOn(shop, [{ id: '1' }]))).toEqual([]);
  expect(await left()).toEqual([KEPT, KEPT, []]);
});

it('finds the row of a number that was stored before it was hashed', async () => {
  const shop = await openPlatform({ columns: 'id text primary key, email text, name text' });
  await shop.send(people(['i', 1, 1, EMAIL, NAME], ['i', 2, 2, OTHER, 'kept']));
  await withMask(shop, { hash: ['id'], salt: FIRST });
  await shop.send(people(['u', 3, 1, EMAIL, NAME]));
  await eraseOn(shop, [{ id: '1' }]);
  expect([await query(`select name from ${shop.name}`), await foldersWith(shop.objects, NAME)]).toEqual([
    [['kept']],
    [],
  ]);
});

it.each([{ id: '1' }, { email: EMAIL }])(
  'finds by %o a row whose key has been dropped since',
  async (key) => {
    const shop = await openPlatform({ sql: 'select email, name from orders', sink: { keys: ['email'] } });
    await shop.send(people(['i', 1, 1, EMAIL, NAME], ['i', 2, 2, OTHER, 'kept']));
    await withMask(shop, { drop: ['email'] });
    await shop.send(people(['u', 3, 2, OTHER, 'kept']));
    await eraseOn(shop, [key]);
    expect([await shop.rows('name'), await foldersWith(shop.objects, NAME)]).toEqual([[['kept']], []]);
  },
);

it('counts the messages that were stored while the column was dropped', async () => {
  const shop = await openPlatform({ sources: sourceOf('ums', { mask: { drop: ['email'] } }) });
  await shop.send(people(['i', 1, 1, EMAIL, NAME]));
  await withMask(shop, undefined);
  await shop.send(people(['i', 2, 2, OTHER, 'kept']));
  expect(unmatched(await eraseOn(shop, [{ email: EMAIL }]))).toEqual([
    expect.stringContaining('matched: 1.'),
  ]);
  expect(unmatched(await eraseOn(shop, [{ id: '1' }]))).toEqual([]);
});

it('names the keys of a list that match nothing, and one that is a hash', async () => {
  const shop = await openPlatform({ sources: sourceOf('ums', { mask: { hash: ['id'], salt: FIRST } }) });
  await shop.send(people(['i', 1, 7, EMAIL, NAME], ['i', 2, 8, OTHER, NAME]));
  const notesOn = async (...ids) =>
    (
      await eraseOn(
        shop,
        ids.map((id) => ({ id })),
        { by: undefined },
      )
    ).unreached.join();
  expect(await notesOn('8', '007', '9')).toMatch(
    /has 2 of these keys \(number 2, 3 in the list\).*spelt exactly/,
  );
  expect(await notesOn('8', '7')).not.toMatch(/No message|like a hash/);
  expect(await notesOn(createHmac('sha256', FIRST).update('7').digest('hex'))).toContain('looks like a hash');
});

it("traces a key to the sink's rows in each of its forms", async () => {
  const { shop } = await openWithHistory();
  await withMask(shop, hashing(SECOND, [FIRST]));
  const { flows } = await traceOn(shop, { email: EMAIL });
  expect(flows.map(({ sink }) => sink.rows.length)).toEqual([4, 4]);
});

it.each([
  [{ id: '1' }, hashing(SECOND, [FIRST])],
  [{ id: '1' }, { drop: ['email'], salt: FIRST }],
  [{ email: EMAIL }, { drop: ['email'], salt: FIRST }],
])('finds by %o a row that only a replay has hashed, when the mask is now %o', async (key, mask) => {
  const shop = await openPlatform({ sql: 'select email, name from orders', sink: { keys: ['email'] } });
  await shop.send(people(['i', 1, 1, EMAIL, NAME], ['i', 2, 2, OTHER, 'kept']));
  await withMask(shop, hashing(FIRST));
  await shop.runJob({});
  await withMask(shop, mask);
  await eraseOn(shop, [key]);
  expect(await shop.rows('name')).toEqual([['kept'], ['kept']]);
});

it('erases by a number that has been dropped since, from a column of numbers', async () => {
  const shop = await openPlatform({ sink: { keys: ['email'] } });
  await shop.send(people(['i', 1, 1, EMAIL, NAME], ['i', 2, 2, OTHER, 'kept']));
  await withMask(shop, { drop: ['id'], salt: FIRST });
  await shop.send(people(['u', 3, 2, OTHER, 'kept']));
  const { unreached } = await eraseOn(shop, [{ id: '1' }]);
  expect([await shop.rows('name'), unreached.join()]).toEqual([
    [['kept']],
    expect.not.stringContaining('fault'),
  ]);
});

it("leaves another person's row whose key an earlier mask would have given", async () => {
  const shop = await openPlatform({
    sql: 'select length(email) as size, name from orders',
    sink: { keys: ['size'] },
  });
  await shop.send(people(['i', 1, 2, 'x'.repeat(64), 'kept'], ['i', 2, 1, EMAIL, NAME]));
  await withMask(shop, { drop: ['email'] });
  await eraseOn(shop, [{ id: '1' }]);
  expect(await shop.rows('name')).toEqual([['kept']]);
});
