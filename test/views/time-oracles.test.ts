import { expect, it } from 'vitest';
import { recordOf, ums } from '../support/messages.ts';
import { seededRandom } from '../support/random.ts';
import { memoryView } from './memory-view.ts';
import { batchRows } from './oracles/batch.ts';
import { digestOfRows, recordedIn } from './oracles/spark.ts';
import { PATTERN_CASES, PATTERN_ROWS, WINDOW_CASES, WINDOW_ROWS } from './oracles/time-cases.ts';

const SOURCE = 'kafka.local.shop.events';
const TYPES = { id: 'int', k: 'int', v: 'int', ts: 'datetime' };
const FIELDS = Object.entries(TYPES)
  .map((own) => own.join(':'))
  .join(', ');
const [SPARKS, FLINKS] = ['windows', 'patterns'].map((name) =>
  recordedIn(new URL(`oracles/fixtures/${name}.jsonl`, import.meta.url)),
);

/** Three matches from this row waited in Flink for an earlier search, and it then gave not the first to end but any. */
const EARLIER_ENDS = { 'pattern113 5,159,242': '5,159,209' };

function inBatch(sql, rows, timeZone) {
  const columns = Object.entries(TYPES).map(([name, kind]) => ({ name, type: { kind } }));
  return batchRows(sql, { events: { columns, rows: rows.map(Object.values) } }, { timeZone });
}

/** Shuffled, and with earlier versions and deleted rows among them, which split and merge what the others make. */
async function inView({ name, sql, keys }, rows, columns, timeZone) {
  const { shuffle, split, pick, chance } = seededRandom(Number(/\d+/.exec(name)));
  const changes = rows.flatMap(({ id, ...own }) => [
    ['u', 2, id, ...Object.values(own)],
    ...(chance(0.2) ? [['i', 1, id, ...Object.values(pick(rows)).slice(1)]] : []),
    ...(chance(0.1)
      ? [
          ['i', 1, -1 - id, ...Object.values(pick(rows)).slice(1)],
          ['d', 2, -1 - id, null, null, null],
        ]
      : []),
  ]);
  const view = memoryView(
    { inputs: { events: { source: SOURCE, keys: ['id'], columns: TYPES } }, sql, keys },
    { sources: [{ namespace: SOURCE, timeZone }] },
  );
  const writer = view.writer();
  for (const batch of split(shuffle(changes), 60))
    await writer.deliver([recordOf(ums(FIELDS, batch, { namespace: SOURCE }))]);
  return view.rows(columns);
}

it.each(WINDOW_CASES)("$name has Spark's answer, in a batch and in a view", async (own) => {
  const { query: _query, columns, ...wanted } = SPARKS.find(({ query }) => query === own.name);
  expect(wanted.count).toBeGreaterThan(0);
  expect(digestOfRows(await inBatch(own.sql, WINDOW_ROWS, 'Europe/Oslo')), own.sql).toEqual(wanted);
  expect(digestOfRows(await inView(own, WINDOW_ROWS, columns, 'Europe/Oslo')), own.sql).toEqual(wanted);
});

it.each(PATTERN_CASES)("$name has Flink's answer, in a batch and in a view", async (own) => {
  const recorded = FLINKS.find(({ query }) => query === own.name).rows;
  const rows = recorded.map((row) => EARLIER_ENDS[`${own.name} ${row}`] ?? row);
  const asFlink = (found) => found.map((row) => row.map(String).join()).sort();
  const columns = ['k', ...own.sql.split('one row')[0].match(/(?<= as )\w+/g)];
  expect(asFlink(await inBatch(own.sql, PATTERN_ROWS, 'UTC')), own.sql).toEqual(rows);
  expect(asFlink(await inView(own, PATTERN_ROWS, columns, 'UTC')), own.sql).toEqual(rows);
});

it('most of the patterns have matches', () => {
  expect(FLINKS.filter(({ rows }) => rows.length > 0).length / FLINKS.length).toBeGreaterThan(0.8);
});
