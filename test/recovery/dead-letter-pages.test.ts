import { expect, it } from 'vitest';
import { UnknownLetter } from '../../shared/runners/recovery/dead-letters.ts';
import { Recovery } from '../../shared/runners/recovery/recovery.ts';
import { query } from '../support/database.ts';
import { ums } from '../support/messages.ts';
import { openPlatform } from '../support/platform.ts';

const isEven = ({ offset }) => offset % 2 === 0;

/** Three objects of two letters each. A row's id is its offset. */
async function openLetters() {
  const platform = await openPlatform({ columns: 'id int primary key constraint never check (id < 0)' });
  for (const first of [0, 2, 4])
    await platform.write(...[first, first + 1].map((id) => ums('id:int', [['i', 1, id]])));
  const flow = (await new Recovery(platform.ports).flows()).get('shop/orders');
  const offsets = async (options) =>
    (await platform.letters.list(options)).letters.map(({ record }) => record.offset);
  return { ...platform, flow, offsets };
}

/** Follows `next` to the end. */
async function pagesOf(call) {
  const pages = [await call(undefined)];
  while (pages.at(-1).next && pages.length < 10) pages.push(await call(pages.at(-1).next));
  return pages;
}

it('advances on each call when time is up, and tries letters that fail again only once', async () => {
  const { letters, flow, ports, offsets } = await openLetters();
  const pages = await pagesOf((after) => letters.redriveSome(flow, { after }, ports, { untilMs: 0 }));
  expect(pages.map(({ counts }) => counts.deadLettered)).toEqual([2, 2, 2]);
  expect(await offsets()).toHaveLength(6);
});

it('redrives only what the caller may read', async () => {
  const { letters, flow, ports, offsets, name, rows } = await openLetters();
  await query(`alter table ${name} drop constraint never`);
  const result = await letters.redriveSome(flow, {}, ports, {
    untilMs: ports.clock.now() + 1000,
    mayRead: isEven,
  });

  expect([result.counts.written, result.next]).toEqual([3, undefined]);
  expect([await rows('id'), await offsets()]).toEqual([
    [['0'], ['2'], ['4']],
    [1, 3, 5],
  ]);
});

it('discards named letters over several calls with the same ids', async () => {
  const { letters, offsets } = await openLetters();
  const ids = (await letters.list({ limit: 5 })).letters.map(({ id }) => id).reverse();
  const pages = await pagesOf((after) => letters.discardSome({ ids, after }, { untilMs: 0 }));
  expect([pages.map(({ rows }) => rows), await offsets()]).toEqual([[2, 2, 1], [5]]);
});

it('treats a hidden letter as unknown, and then does nothing', async () => {
  const { letters, offsets } = await openLetters();
  const ids = (await letters.list()).letters.map(({ id }) => id);

  expect(await offsets({ mayRead: isEven })).toEqual([0, 2, 4]);
  await expect(letters.get(ids[1], { mayRead: isEven })).rejects.toThrow(UnknownLetter);
  await expect(letters.discardSome({ ids: [ids[0], ids[3]] }, { mayRead: isEven })).rejects.toThrow(
    UnknownLetter,
  );
  await expect(letters.discardSome({ after: 'x' }, {})).rejects.toThrow('not a cursor');
  expect(await offsets()).toHaveLength(6);
});
