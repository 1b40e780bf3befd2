import { describe, expect, it } from 'vitest';
import { Budget, shareOfTime } from '../../shared/core/budget.ts';
import { TimeZone } from '../../shared/core/values/time-zone.ts';
import { createSqlStep } from '../../shared/engine/steps/sql-step.ts';
import { eventOf, recordsOf } from '../../shared/runners/stream/kafka-event.ts';
import { contentId } from '../../shared/storage/stored-format.ts';
import { uniqueName } from '../support/database.ts';
import { recordOf, ums } from '../support/messages.ts';
import { openPlatform } from '../support/platform.ts';
import { runSql } from '../support/sql.ts';
import { flowInto, openStream } from '../support/stream.ts';

const stepOf = (sql) => createSqlStep(sql, { tableNames: ['orders'], timeZone: TimeZone.UTC });

describe('a Flow that makes too many bytes', () => {
  const message = ums('id:int, body:string, tags:string', [
    ['i', 1, 1, 'b'.repeat(20_000), Array.from({ length: 60_000 }, (_, tag) => tag).join()],
  ]);
  const exploded = "from orders lateral view explode(split(tags, ',')) as tag";

  it.each([
    `select id, upper(concat(tag, body)) as v ${exploded}`,
    `select id, body as v ${exploded}`,
    `select id, tag as v ${exploded} order by upper(concat(tag, body))`,
    `select 1 as id, size(collect_list(upper(concat(tag, body)))) as v, 1L as ums_id_, 'i' as ums_op_, now() as ums_ts_ ${exploded}`,
  ])('parks alone: %s', async (sql) => {
    const flows = [
      flowInto(uniqueName(), { steps: [{ sql }] }),
      flowInto(uniqueName(), { name: 'neighbour' }),
    ];
    const stream = await openStream({ flows });
    expect(await stream.send(message)).toMatchObject({ orders: { parked: 1 }, neighbour: { written: 1 } });
    expect(await stream.parked()).toMatchObject([{ reason: expect.stringContaining('MB of values') }]);
  });

  it('is not charged for what its functions only make on the way', async () => {
    const sql = "select size(filter(split(tags, ','), tag -> upper(concat(tag, body)) = '')) from orders";
    expect((await runSql(sql, message)).values).toEqual([[0]]);
  });
});

describe("a Flow's time", () => {
  it.each([
    'select levenshtein(a, reverse(a)) from orders',
    "select length(translate(a, 'ab', 'cd')) from orders",
    'select sha2(a, 512) from orders',
    'select a from orders order by a',
    'select count(*) from orders x join orders y on x.a < y.a',
  ])('counts for %s', async (sql) => {
    const input = [{ name: 'a', type: { kind: 'string' } }];
    const bound = await (await stepOf(sql)).bind(input, { allowAbsentColumns: false });
    const rows = Array.from({ length: 40 }, (_, origin) => ({ values: ['ab'.repeat(500)], origin }));
    const run = (budget) => bound.run(rows, { nowMs: 0, reject() {}, budget });
    await expect(run(new Budget(0))).rejects.toMatchObject({ code: 'QUERY_TOO_SLOW' });
    await expect(run(new Budget())).resolves.not.toEqual([]);
  });

  it('is not spent on searching for a long text', async () => {
    const [run, part] = ['b'.repeat(100_000), `${'ab'.repeat(200)}a`];
    const message = ums('body:string, tags:string, text:string, part:string', [
      ['i', 1, run.repeat(8), `${run}x${run}`, `x${part}ba-${part}y`, part],
    ]);
    const found = `instr(text, part), replace(text, part, '#'), split_part(text, part, 2), length(substring_index(text, part, 2)), length(substring_index(text, part, -2))`;
    const { values } = await runSql(
      `select instr(body, tags), contains(body, tags), ${found} from orders`,
      message,
    );
    expect(values).toEqual([[0, false, 2, 'x#ba-#y', 'ba-', 3, 403]]);
  });

  it.each([
    ["repeat('b', 8000000) like concat('%', repeat('b_', 5000), 'c%', a)", 'REGEX_TOO_SLOW'],
    ["size(from_json(concat('[', repeat('{},', 3000000), a, ']'), 'array<map<string,string>>'))", 'TOO_LONG'],
  ])('is not spent on one call such as %s', async (call, code) => {
    const { rejected } = await runSql(`select ${call} from orders`, ums('a:string', [['i', 1, '{}']]));
    expect(rejected).toMatchObject([{ code }]);
  });

  it('is a share that leaves the others theirs', () => {
    expect([1, 4, 100].map((flows) => shareOfTime(flows))).toEqual([30_000, 7500, 5000]);
    expect([shareOfTime(10, 60_000), shareOfTime(10, 0)]).toEqual([3000, 1000]);
  });

  it('covers long texts in levenshtein, which names its own limit', async () => {
    const texts = (length) =>
      ums('a:string, b:string', [['i', 1, 'a'.repeat(length), 'ab'.repeat(length / 2)]]);
    const sql = 'select levenshtein(a, b) from orders';
    expect((await runSql(sql, texts(10_000))).values).toEqual([[5000]]);
    expect((await runSql(sql, texts(20_000))).rejected[0].reason).toContain('pairs of characters');
  });
});

describe('before any message has shown the columns', () => {
  const doubling = Array.from({ length: 20 }, (_, n) => `a${n} + a${n} as a${n + 1}`);

  it.each([
    [`select regexp_replace(a, '${'x'.repeat(2001)}', '') from orders`, 'at most 2000 characters'],
    ["select x.y.z, str_to_map(a, ',', '(') from orders", 'regular expression'],
    [`select ${doubling} from orders`, 'more than 50000 terms'],
  ])('a query past a limit is refused: %#', async (sql, reason) => {
    await expect(stepOf(sql)).rejects.toThrow(reason);
  });
});

it('a Flow that has waited long for nothing parks at once, until the drain gets through', async () => {
  const calls = [];
  let isLocked = true;
  const slow = {
    adds: '',
    run(rows, { emit }) {
      calls.push(rows.length);
      if (!isLocked) return void rows.map((row) => emit(row));
      platform.clock.nowMs += 5000;
      throw new Error('Timed out');
    },
  };
  const platform = await openPlatform({ modules: { slow }, steps: [{ custom: 'slow' }] });
  const write = (id) => platform.write(ums('id:int', [['i', 1, id]]));
  for (const id of [1, 2, 3]) expect(await write(id)).toEqual({ parked: 1 });
  expect(calls).toEqual([1]);

  isLocked = false;
  expect([await platform.drain(), await write(4)]).toEqual([{ written: 3 }, { written: 1 }]);
});

it('a batch whose decoding has ended a process is parked unread, and backed up', async () => {
  const platform = await openPlatform();
  const event = eventOf([recordOf(ums('id:int', [['i', 1, 1]]), 0)]);
  const work = JSON.stringify({ offset: 0, running: 'decoding', culprits: [] });
  const sort = `shop#${contentId(recordsOf(event)[0].cluster).slice(0, 8)}#0`;
  await platform.table.putFields({ partition: 'attempts#main', sort }, { process: 'a dead one', work });
  await platform.handler(event);
  expect(await platform.parked()).toMatchObject([{ code: 'ENDS_PROCESS' }]);
  expect([await platform.drain(), (await platform.runJob({})).outcomes]).toEqual([
    { written: 1 },
    { stale: 1 },
  ]);
});
