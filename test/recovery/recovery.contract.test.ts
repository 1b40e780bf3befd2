import { describe, expect, inject, it } from 'vitest';
import { defineFlows } from '../../shared/control/manifest/define-flows.ts';
import { eventOf } from '../../shared/runners/stream/kafka-event.ts';
import { FlowCatalog } from '../../shared/storage/flow-catalog.ts';
import { freePort } from '../services/servers.ts';
import { query, SYSTEM_COLUMNS } from '../support/database.ts';
import { recordOf, ums } from '../support/messages.ts';
import { keysUnder } from '../support/objects.ts';
import { openPlatform } from '../support/platform.ts';

const named = (...changes) => ums('id:int, name:string', changes);
const inserts = (count) => named(...Array.from({ length: count }, (_, id) => ['i', 1, id, `n${id}`]));
const instanceAt = (url) => [{ system: 'postgresql', name: 'other', url }];

async function failWhen(platform, condition) {
  await query(`
    create function ${platform.name}_fail() returns trigger language plpgsql as 'begin raise ''no''; end';
    create trigger fail before insert on ${platform.name} for each row when (${condition}) execute function ${platform.name}_fail()`);
}

describe('parked batches', () => {
  it('are tried again with growing waits, and land when the table is there', async () => {
    const platform = await openPlatform({ sink: { createTable: false } });
    await platform.write(inserts(2));
    const attemptsAt = [];
    for (let second = 0; second < 10; second++, platform.clock.nowMs += 1000) {
      if ((await platform.drain()).parked) attemptsAt.push(second);
    }
    expect(attemptsAt).toEqual([0, 1, 3, 7]);

    await query(`create table ${platform.name} (id int primary key, name text, ${SYSTEM_COLUMNS})`);
    platform.clock.nowMs += 300_000;
    expect(await platform.drain()).toEqual({ written: 2 });
    expect(await platform.parked()).toEqual([]);
  });

  it('are tried at once when a live write shows that the store is back, but not at each such write', async () => {
    const platform = await openPlatform({ columns: 'id int primary key, name text' });
    await failWhen(platform, 'true');
    await platform.write(named(['i', 1, 1, 'a']));
    await platform.write(named(['i', 1, 2, 'a']));
    for (let pass = 0; pass < 10; pass++, platform.clock.nowMs += 300_000) await platform.drain();
    await platform.drain();
    await query(`drop trigger fail on ${platform.name}; create trigger fail before insert on ${platform.name}
      for each row when (new.id = 2) execute function ${platform.name}_fail()`);
    const drainAfterWriting = async (id) => {
      platform.clock.nowMs += 1000;
      await platform.write(named(['i', 1, id, 'a']));
      return platform.drain();
    };
    expect(await platform.drain()).toEqual({});
    expect([await drainAfterWriting(3), await drainAfterWriting(4)]).toEqual([{ written: 1, parked: 1 }, {}]);
  });

  it('cost a store that is down one batch a pass, and drain at once after an edit', async () => {
    const platform = await openPlatform({
      instance: 'other',
      instances: instanceAt(`postgres://app@127.0.0.1:${await freePort()}`),
    });
    for (const id of [1, 2, 3]) await platform.write(named(['i', id, id, 'a']));
    expect(await platform.drain()).toEqual({ parked: 1 });

    await platform.edit({}, { instances: instanceAt(inject('postgresUrl')) });
    expect(await platform.drain()).toEqual({ written: 3 });
  });

  it('are split to land the neighbours of a culprit, which is set aside', async () => {
    const platform = await openPlatform({ columns: 'id int, name text', sink: { mode: 'append' } });
    await failWhen(platform, 'new.id in (0, 13)');
    expect(await platform.write(inserts(40))).toEqual({ parked: 40 });

    expect(await platform.drain()).toEqual({ written: 38, deadLettered: 2 });
    expect(await platform.deadLetters()).toMatchObject([
      { code: 'KEEPS_FAILING', rows: [0, 13], detail: 'no' },
    ]);

    await query(`drop trigger fail on ${platform.name}`);
    expect(await platform.redrive()).toEqual({ written: 2 });
    expect(await platform.rows('count(*), count(distinct id)')).toEqual([['40', '40']]);
  });

  it('stay whole when every row fails', async () => {
    const platform = await openPlatform({ columns: 'id int primary key, name text' });
    await failWhen(platform, 'true');
    await platform.write(inserts(40));
    expect(await platform.drain()).toEqual({ parked: 40 });
    expect([await platform.deadLetters(), await keysUnder(platform.objects, 'parked/')]).toEqual([
      [],
      [expect.any(String)],
    ]);
  });

  it('are not lost when the Flow stops reading their table', async () => {
    const platform = await openPlatform({ paused: true });
    await platform.write(inserts(2));
    await platform.edit({ paused: false, source: 'kafka.local.shop.other' });
    await platform.drain();
    expect(await platform.deadLetters()).toMatchObject([{ code: 'NO_LONGER_READ' }]);
  });
});

it('a pause parks the input, and resuming leaves no gap', async () => {
  const platform = await openPlatform();
  await platform.write(named(['i', 1, 1, 'before']));
  await platform.edit({ paused: true });
  expect(await platform.write(named(['u', 2, 1, 'during'], ['i', 3, 2, 'during']))).toEqual({ parked: 2 });
  expect(await platform.drain()).toEqual({});

  await platform.edit({ paused: false });
  await platform.write(named(['u', 4, 1, 'after']));
  expect(await platform.drain()).toEqual({ written: 1, stale: 1 });
  expect(await platform.rows('id, name')).toEqual([
    ['1', 'after'],
    ['2', 'during'],
  ]);
});

describe('at its deadline', () => {
  const hanging = {
    adds: '',
    run: (rows, { emit }) =>
      rows.length > 2 ? new Promise(() => {}) : rows.forEach((row) => void emit(row)),
  };

  it('a handler parks what is left, and still backs it up', async () => {
    const platform = await openPlatform({ modules: { hanging }, steps: [{ custom: 'hanging' }] });
    const { flows } = await platform.handler(eventOf([recordOf(inserts(4))]), platform.clock.now() + 50);
    expect(flows.map(({ counts }) => [counts.parked, counts.written])).toEqual([
      [4, 0],
      [0, 4],
    ]);

    // The batch is too much for one pass too, so that pass halves it for the next.
    await platform.drain(platform.clock.now() + 200);
    expect(await platform.drain()).toEqual({ written: 4 });
  });
});

describe('the failure destination', () => {
  const ports = { streamsWithDestination: ['main'] };

  it('is drained through the Stream, and what holds no event stays', async () => {
    const platform = await openPlatform({ ports });
    const requestContext = {
      functionArn: 'arn:aws:lambda:us-east-1:111122223333:function:wormhole_dev_main:$LATEST',
    };
    const discard = (name, payload) =>
      platform.objects.put(
        `aws/lambda/uuid/2026/01/01/${name}`,
        Buffer.from(JSON.stringify({ requestContext, payload })),
      );
    await discard('a', undefined);
    await discard('b', JSON.stringify(eventOf([recordOf(inserts(2))])));

    await platform.drain();
    expect(await platform.rows('count(*)')).toEqual([['2']]);
    expect(await keysUnder(platform.objects, 'aws/')).toEqual(['aws/lambda/uuid/2026/01/01/a']);
  });

  it('is refused together with onOutage: block', async () => {
    const platform = await openPlatform({ ports, onOutage: 'block' });
    await expect(
      new FlowCatalog(platform.table, ['main']).publish('shop', defineFlows(platform.manifest())),
    ).rejects.toThrow('failure destination');
    expect(await platform.write(inserts(1))).toEqual({ parked: 1 });
  });
});

describe('dead letters', () => {
  const bad = (id) => named(['i', 1, id, 'fine'], ['i', 1, 100 + id, 'a\u0000b']);

  it('are listed page by page, shown and discarded', async () => {
    const { letters, write } = await openPlatform();
    await write(bad(1), bad(2), bad(3));
    await write(bad(4), '{');

    const pages = [await letters.list({ limit: 2 })];
    // Removing a page does not move the next.
    expect(await letters.discard(pages[0].letters.map(({ id }) => id))).toBe(2);
    while (pages.at(-1).next) pages.push(await letters.list({ limit: 2, after: pages.at(-1).next }));
    expect(pages.map((page) => page.letters.map(({ record }) => record.offset))).toEqual([
      [0, 1],
      [2, 3],
      [4],
    ]);

    expect(String((await letters.get(pages[2].letters[0].id)).record.value)).toBe('{');
    await expect(letters.get('../../x')).rejects.toThrow('is not the id');
    expect([await letters.discard('all'), await letters.list()]).toEqual([3, { letters: [] }]);
  });

  it('are redriven through the Flow as it now is, without their neighbours', async () => {
    const platform = await openPlatform();
    await platform.write(bad(1), bad(2), '{');
    await query(`delete from ${platform.name}`);
    expect(await platform.redrive()).toEqual({ deadLettered: 3 });

    await platform.edit({ sql: "select id, replace(name, chr(0), '') as name from orders" });
    const [first] = (await platform.letters.list()).letters;
    expect(await platform.redrive([first.id])).toEqual({ written: 1 });
    expect(await platform.redrive()).toEqual({ written: 1, deadLettered: 1 });
    expect(await platform.rows('id, name')).toEqual([
      ['101', 'ab'],
      ['102', 'ab'],
    ]);
  });
});

describe('an append happens exactly once', () => {
  const log = (options) => openPlatform({ sink: { mode: 'append', keys: [] }, ...options });
  const records = [0, 1, 2, 3].map((id) => recordOf(named(['i', id, id, 'a'], ['i', id, 10 + id, 'a']), id));
  const deliver = async (platform, ...offsets) =>
    (await platform.handler(eventOf(offsets.map((offset) => records[offset])))).flows[0].counts;

  it('when earlier offsets come after later ones, and again', async () => {
    const platform = await log();
    await deliver(platform, 3);
    await deliver(platform, 0);
    expect(await deliver(platform, 0, 1, 2, 3)).toMatchObject({ written: 4, stale: 4 });
    expect(await platform.rows('count(*), count(distinct id)')).toEqual([['8', '8']]);
    expect(
      await query(`select ranges from wormhole_positions where generation = '${platform.name}'::regclass`),
    ).toEqual([['{472222,0,0,0,0,0,3999999}']]);
  });

  it('for concurrent deliveries', async () => {
    const platform = await log();
    await Promise.all([1, 2, 3].map(() => platform.newHandler()(eventOf(records))));
    expect(await platform.rows('count(*)')).toEqual([['8']]);
  });

  it.each([
    ['drop table TABLE', { written: 8 }],
    ['truncate TABLE', { written: 8 }],
    ['alter table TABLE alter id type bigint', { stale: 8 }],
  ])('per generation of the table: after "%s" a Job gives %j', async (statement, outcomes) => {
    const platform = await log();
    await deliver(platform, 0, 1, 2, 3);
    await query(statement.replace('TABLE', platform.name));
    expect((await platform.runJob({})).outcomes).toEqual(outcomes);
  });

  it('but again for another cluster, or a topic that was made anew', async () => {
    const platform = await log();
    for (const change of [{}, { cluster: 'other' }, { timestamp: 1_800_000_000_000 }])
      await platform.handler(eventOf([{ ...records[0], ...change }]));
    expect(await platform.rows('count(*)')).toEqual([['6']]);
  });

  it('for totals, whose batches come back with other boundaries', async () => {
    const platform = await log({ sql: 'select count(*) as n from orders' });
    await deliver(platform, 0, 1);
    expect(await deliver(platform, 1, 2, 3)).toMatchObject({ written: 4, stale: 2 });
    expect(await platform.rows('sum(n)')).toEqual([['8']]);
  });

  it('for an exploded row, of which no half lands', async () => {
    const platform = await log({
      columns: 'id int, part text constraint short check (length(part) < 2)',
      sql: "select id, explode(split(name, ',')) as part from orders",
    });
    expect(await platform.write(named(['i', 1, 1, 'a,bb'], ['i', 2, 2, 'c,d']))).toEqual({
      written: 1,
      deadLettered: 1,
    });
    await query(`alter table ${platform.name} drop constraint short`);
    await platform.redrive();
    expect((await platform.rows('part')).flat()).toEqual(['a', 'bb', 'c', 'd']);
  });
});

it('a discarded dead letter does not come back with a Job, and the others of its message do', async () => {
  const platform = await openPlatform({ sql: 'select id, 2147483646 + id as n from orders' });
  await platform.write(named(['i', 1, 1, 'a'], ['i', 1, 'x', 'b']), named(['i', 1, 2, 'c']));
  const { letters } = await platform.letters.list();
  await platform.letters.discard([letters[0].id]);
  for (const job of [{}, { repair: true }])
    expect((await platform.runJob(job)).outcomes).toMatchObject({ skipped: 1, deadLettered: 1 });
  expect([...new Set((await platform.deadLetters()).map(({ code }) => code))]).toEqual(['OVERFLOW']);
});
