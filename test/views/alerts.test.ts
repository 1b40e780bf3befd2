import { expect, it } from 'vitest';
import { getOrCreate } from '../../shared/core/collections.ts';
import { datetimeOfWallMs } from '../../shared/core/values/calendar.ts';
import { recordOf, ums } from '../support/messages.ts';
import { seededRandom } from '../support/random.ts';
import { seedsOr } from './histories.ts';
import { memoryView } from './memory-view.ts';
import { batchRows } from './oracles/batch.ts';
import { CRASHES } from './writer.ts';

const [START_MS, MINUTE_MS] = [Date.UTC(2024, 2, 5), 60_000];
const TYPES = { id: 'int', k: 'int', v: 'int', ts: 'datetime' };
const COLUMNS = Object.entries(TYPES).map(([name, kind]) => ({ name, type: { kind } }));
const timeAt = (minute) => datetimeOfWallMs(START_MS + minute * MINUTE_MS);
const recordFor = (change) =>
  recordOf(
    ums('id:int, k:int, v:int, ts:datetime', [change], { namespace: 'kafka.local.shop.a' }),
    change[1],
  );

const QUERIES = [
  'select id as name from a where v > 2',
  'select k as name from a group by k having sum(v) > 6',
  'select id as name from a where v > 0 and ts <= now() - interval 4 minutes',
  'select id as name from a where ts between now() - interval 359 seconds and now() - interval 2 minutes',
  "select concat(k, window.start) as name from (select k, window from a group by k, window(ts, '3 minutes')) w where window.end <= now() group by 1",
  'select name from a match_recognize (partition by k order by ts, id measures A.id as name pattern (A B) define B as v > A.v)',
];

function open(sql, after, more) {
  const view = memoryView({
    inputs: { a: { source: 'kafka.local.shop.a', keys: ['id'], columns: TYPES } },
    sql,
    keys: ['name'],
    alert: { after },
    ...more,
  });
  const at = (minute) => {
    view.time.nowMs = START_MS + minute * MINUTE_MS;
    return view.writer();
  };
  return { ...view, at, sent: () => view.rows(['name']).flat() };
}

/** The model looks at the batch answer after each step, and so knows since when each key has been in it. */
it('a key is sent once, when it has stayed for the delay, whatever the redeliveries, rebuilds and crashes', {
  timeout: 7_200_000,
}, async () => {
  let total = 0;
  for (const seed of seedsOr(60)) {
    const { below, pick, chance } = seededRandom(seed);
    const [sql, delay] = [QUERIES[seed % QUERIES.length], pick([0, 2, 5])];
    const view = open(sql, `${delay} minutes`);
    const [rows, since, fired, batches] = [new Map(), new Map(), new Set(), []];
    const look = async (minute) => {
      const answer = (
        await batchRows(sql, { a: { columns: COLUMNS, rows: [...rows.values()] } }, view.time)
      ).flat();
      for (const name of since.keys()) if (!answer.includes(name)) since.delete(name);
      for (const name of answer) getOrCreate(since, name, () => minute);
    };
    const untilDone = async (work) => {
      while (!(await work(view.writer({}, (point) => CRASHES.includes(point) && chance(0.05)))));
    };
    for (let minute = 0; minute < 25; minute++) {
      view.at(minute);
      await untilDone((writer) => writer.tick(false));
      await look(minute);
      const [id, isDelete] = [below(12), chance(0.2)];
      const row = [id, below(3), below(5), rows.get(id)?.[3] ?? timeAt(minute - below(3))];
      isDelete ? rows.delete(id) : rows.set(id, row);
      batches.push([recordFor([isDelete ? 'd' : 'u', minute, ...row])]);
      for (const batch of [batches.at(-1), pick(batches)]) await untilDone((writer) => writer.deliver(batch));
      await look(minute);
      if (chance(0.1)) await (await view.writer().upkeep()).release('job', [], true);
      await Promise.all([0, 1].map(() => untilDone((writer) => writer.tick(true))));
      for (const [name, start] of since) if (minute - start >= delay) fired.add(name);
      expect(view.sent(), `Seed ${seed}, minute ${minute}: ${sql}`).toEqual([...fired].sort());
    }
    total += fired.size;
  }
  expect(total).toBeGreaterThan(100);
});

it('a backfill and an edit send nothing old, while a deadline that is still to come is met', async () => {
  const view = open(QUERIES[2], '0 seconds');
  await view
    .at(10)
    .deliver(
      [
        recordFor(['i', 1, 1, 0, 1, timeAt(0)]),
        recordFor(['i', 2, 2, 0, 1, timeAt(9)]),
        recordFor(['i', 3, 3, 0, 0, timeAt(0)]),
      ],
      { isBackfill: true },
    );
  await view.at(10).tick(true);
  expect(view.sent()).toEqual([]);

  const edited = view.writer({ sql: QUERIES[2].replace('v > 0', 'v >= 0') });
  await (await edited.upkeep()).adopt();
  await edited.deliver([recordFor(['i', 4, 4, 0, 1, timeAt(1)])]);
  view.at(13);
  await edited.tick(true);
  expect(view.sent()).toEqual(['2', '4']);
});

it("the delay counts from a deadline's own time, however long the clock has jumped", async () => {
  const view = open(QUERIES[2], '5 minutes');
  await view
    .at(3)
    .deliver([recordFor(['i', 1, 1, 0, 1, timeAt(0)]), recordFor(['i', 2, 2, 0, 1, timeAt(3)])]);
  const sentAt = async (minute) => (await view.at(minute).tick(true)) && view.sent();
  expect([await sentAt(8), await sentAt(9), await sentAt(11), await sentAt(12)]).toEqual([
    [],
    ['1'],
    ['1'],
    ['1', '2'],
  ]);
});

it('with retain, each closed window is sent once, and is then forgotten', async () => {
  const sql =
    "select window.start as name, count(*) as n from a group by window(ts, '5 minutes') having window.end <= now()";
  const [view, sizes] = [open(sql, '20 minutes', { retain: '5 minutes' }), []];
  for (let minute = 0; minute <= 300; minute++) {
    await view.at(minute).deliver([recordFor(['i', minute, minute, 0, 1, timeAt(minute)])]);
    await view.at(minute).tick(true);
    sizes.push(await view.storedRows());
  }
  expect(view.rows(['name', 'n'])).toEqual(
    Array.from({ length: 56 }, (_, index) => [timeAt(index * 5), '5']),
  );
  expect(Math.max(...sizes.slice(150))).toBeLessThanOrEqual(Math.max(...sizes.slice(0, 150)));
});
