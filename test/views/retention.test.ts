import { expect, it } from 'vitest';
import { datetimeOfWallMs } from '../../shared/core/values/calendar.ts';
import { recordOf, ums } from '../support/messages.ts';
import { seededRandom } from '../support/random.ts';
import { seedsOr } from './histories.ts';
import { memoryView } from './memory-view.ts';
import { batchRows } from './oracles/batch.ts';

const START_MS = Date.UTC(2024, 2, 5);
const TYPES = { id: 'int', k: 'int', v: 'int', ts: 'datetime' };
const FIELDS = 'id:int, k:int, v:int, ts:datetime';
const COLUMNS = Object.entries(TYPES).map(([name, kind]) => ({ name, type: { kind } }));
const timeAt = (minute) => datetimeOfWallMs(START_MS + minute * 60_000);
const inputOf = (table) => ({ source: `kafka.local.shop.${table}`, keys: ['id'], columns: TYPES });
const pattern = (skip) => `select k, began, n from a match_recognize (partition by k order by ts, id
  measures first(A.id) as n, first(A.ts) as began after match skip ${skip} pattern (A X*? B) within interval 6 minutes define A as v > 1, B as v < A.v)`;

/** Each gives k, began and n. */
const QUERIES = [
  ["select k, window.start as began, sum(v) as n from a group by k, window(ts, '5 minutes')", 'k', 'began'],
  [
    "select k, window.end as began, max(v) as n from a group by k, window(ts, '7 minutes', '3 minutes', '1 minute')",
    'k',
    'began',
  ],
  ["select k, date_trunc('hour', ts) as began, count(distinct v) as n from a group by 1, 2", 'k', 'began'],
  [
    "select k, session_window.end as began, count(*) as n from a group by k, session_window(ts, '3 minutes')",
    'k',
    'began',
  ],
  [pattern('past last row'), 'n'],
  [
    'select sum(v) over (partition by k order by ts range between interval 9 minutes preceding and current row) as k, ts as began, id as n from a',
    'n',
  ],
  [pattern('to next row'), 'n'],
  [
    'select a.k, a.ts as began, a.id as n from a left anti join b on a.k = b.k and b.ts between a.ts and a.ts + interval 3 minutes',
    'n',
  ],
  [
    'select k, ts as began, id as n from a where not exists (select 1 from b where b.v = a.v and b.ts < a.ts and b.ts >= a.ts - interval 8 minutes)',
    'n',
  ],
  [
    `select a.k, window.start as began, sum(b.v) as n from a join b on a.k = b.k and b.ts between a.ts - interval 2 minutes and a.ts + interval 4 minutes
      group by a.k, window(a.ts, '10 minutes')`,
    'k',
    'began',
  ],
  [
    `select * from (select k, w.start as began, int(rank() over (partition by w order by total desc)) as n
      from (select k, window as w, sum(v) as total from a group by k, window(ts, '4 minutes'))) where n = 1`,
    'k',
    'began',
  ],
  [
    "select k, window.start as began, sum(v) as n from a group by k, window(ts, '5 minutes') having window.end < now() - interval 30 minutes",
    'k',
    'began',
  ],
].map(([sql, ...keys]) => ({ sql, keys }));

function open({ sql, keys }, more) {
  const inputs = { a: inputOf('a'), ...(/\bb\.ts/.test(sql) && { b: inputOf('b') }) };
  return { ...memoryView({ inputs, sql, keys, retain: '10 minutes', ...more }), tables: Object.keys(inputs) };
}

const recordFor = (table, change, offset) =>
  recordOf(ums(FIELDS, [change], { namespace: `kafka.local.shop.${table}` }), offset);

/** Most rows come at about their time. Some come, change or go much later. */
async function runHistory(seed) {
  const { below, pick, chance } = seededRandom(seed);
  const query = QUERIES[seed % QUERIES.length];
  const view = open(query);
  const [writer, taken] = [view.writer(), Object.fromEntries(view.tables.map((table) => [table, new Map()]))];
  let version = 0;
  for (let minute = 0; minute < 200; minute += below(8)) {
    view.time.nowMs = START_MS + minute * 60_000;
    const table = pick(view.tables);
    const changes = new Map();
    for (let count = below(8); count > 0; count--) {
      const old = chance(0.25) && pick([...taken[table].values()].slice(-30));
      const row = old
        ? old.with(2, below(5))
        : [++version, below(3), below(5), timeAt(minute - below(chance(0.15) ? 40 : 6))];
      changes.set(row[0], [old && chance(0.4) ? 'd' : 'u', ++version, ...row]);
    }
    const bare = (change) =>
      change[0] === 'd' && chance(0.5) ? [...change.slice(0, 3), null, null, null] : change;
    await writer.deliver([...changes.values()].map((change) => recordFor(table, bare(change), change[1])));
    const late = new Set(view.letters.map(({ record }) => record.offset));
    for (const [operation, own, ...row] of changes.values())
      if (!late.has(own)) operation === 'd' ? taken[table].delete(row[0]) : taken[table].set(row[0], row);
    if (chance(0.7)) await writer.tick(true);
  }
  await writer.tick(true);
  const tables = Object.fromEntries(
    view.tables.map((table) => [table, { columns: COLUMNS, rows: [...taken[table].values()] }]),
  );
  return {
    view,
    sql: query.sql,
    wanted: await batchRows(`select k, began, n from (${query.sql})`, tables, view.time),
  };
}

it('with retain, the sink is the answer over every change that is not a dead letter', {
  timeout: 7_200_000,
}, async () => {
  let [dropping, withLetters] = [0, 0];
  const seeds = seedsOr(60);
  for (const seed of seeds) {
    const { view, sql, wanted } = await runHistory(seed);
    expect(view.rows(['k', 'began', 'n']), `Seed ${seed}: ${sql}`).toEqual(wanted.sort());
    expect(
      view.letters.flatMap(({ failures }) => failures).filter(({ code }) => code !== 'TOO_LATE'),
    ).toEqual([]);
    dropping += Number((await view.head()).expiry.droppedBeforeMs > START_MS);
    withLetters += Number(view.letters.length > 0);
  }
  expect(Math.min(dropping, withLetters) / seeds.length).toBeGreaterThan(0.8);
});

it.each([...QUERIES.keys()])(
  'the state of query %i is no larger after twenty times the retention than after ten',
  async (index) => {
    const view = open(QUERIES[index], { retain: '30 minutes' });
    const [writer, { below }, sizes] = [view.writer(), seededRandom(index + 1), []];
    for (let minute = 0; minute < 600; minute += 5) {
      view.time.nowMs = START_MS + minute * 60_000;
      for (const table of view.tables)
        await writer.deliver(
          [0, 1, 2, 3].map((own) =>
            recordFor(table, ['i', 1, minute + own, below(3), below(5), timeAt(minute - own)], minute + own),
          ),
        );
      await writer.tick(true);
      sizes.push(await view.storedRows());
    }
    expect(view.letters).toEqual([]);
    expect(Math.max(...sizes.slice(60))).toBeLessThan(1.3 * Math.max(...sizes.slice(0, 60)));
  },
);

it('a row is taken for as long as its window is open, however short the retention', async () => {
  const view = open(QUERIES[2], { retain: '1 minute' });
  const writer = view.writer();
  for (const [id, minute] of [70, 110, 61, 59].entries()) {
    await writer.deliver([recordFor('a', ['i', 1, id, 0, id, timeAt(minute)], id)]);
    await writer.tick(true);
  }
  expect([view.rows(['began', 'n']), view.letters.map(({ record }) => record.offset)]).toEqual([
    [[timeAt(60), '3']],
    [3],
  ]);
});

it('a time in the future, parked input and an error row each leave the horizon where it is', async () => {
  const view = open({ ...QUERIES[0], sql: QUERIES[0].sql.replace('sum(v)', 'sum(v * 2)') });
  const writer = view.writer();
  const horizonAfter = async (change, hasAllInput) => {
    await writer.deliver([recordFor('a', change, change[1])]);
    await writer.tick(hasAllInput);
    return ((await view.head()).expiry.horizonMs - START_MS) / 60_000;
  };
  expect([
    await horizonAfter(['i', 1, 1, 0, 1, timeAt(20)], true),
    await horizonAfter(['i', 2, 2, 0, 1, '2099-01-01 00:00:00'], true),
    await horizonAfter(['i', 3, 3, 0, 1, timeAt(40)], false),
    await horizonAfter(['i', 4, 4, 0, 2 ** 30, timeAt(15)], true),
    await horizonAfter(['u', 5, 4, 0, 1, timeAt(15)], true),
  ]).toEqual([10, 10, 10, 10, 30]);
});

it('an edit and a backfill leave frozen windows as they are, and a longer window is refused', async () => {
  const view = open(QUERIES[0]);
  const records = [0, 1, 30, 31].map((minute) =>
    recordFor('a', ['i', 1, minute, 0, 2, timeAt(minute)], minute),
  );
  await view.writer().deliver(records);
  await view.writer().tick(true);
  const edited = async (edit) => {
    const upkeep = await view.writer(edit).upkeep();
    await upkeep.adopt();
    await view.writer(edit).deliver(records.slice(1), { isBackfill: true });
    return (await upkeep.catchUp(true)).standing.rebuild?.reason;
  };
  expect(await edited({ sql: QUERIES[0].sql.replace('sum(v)', 'sum(v) * 10') })).toBeUndefined();
  for (const edit of [{ retain: undefined }, { sql: QUERIES[0].sql.replace('5 minutes', '1 hour') }])
    expect(await edited(edit)).toContain('rows that "retain" has dropped');
  expect(view.rows(['began', 'n'])).toEqual([
    [timeAt(0), '4'],
    [timeAt(30), '40'],
  ]);
});

it('a deadline far ahead holds up the dropping of rows, with a warning, until its row is gone', async () => {
  const view = open(QUERIES.at(-1));
  const writer = view.writer();
  const after = async (...changes) => {
    await writer.deliver(changes.map((change) => recordFor('a', change, change[1])));
    const { standing } = await (await writer.upkeep()).catchUp(true);
    return [standing.inputRows, standing.doubt];
  };
  const rows = [timeAt(0), timeAt(60), '2099-01-01 00:00:00'].map((time, id) => ['i', id, id, 0, 1, time]);
  expect(await after(...rows)).toEqual([3, expect.stringContaining('2099-01-01')]);
  expect(await after(['d', 9, 2, null, null, null])).toEqual([2, undefined]);
});
