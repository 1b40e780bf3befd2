/** Records Spark's answers for windows and for Nexmark, and Flink's for patterns. Usage: npm run record:time [windows|patterns|nexmark]... */
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { NEXMARK, smallAuction, tablesOf } from '../nexmark.ts';
import { startFlink } from './flink.ts';
import { askSpark, digestOfRows } from './spark.ts';
import { COLUMNS, PATTERN_CASES, PATTERN_ROWS, WINDOW_CASES, WINDOW_ROWS } from './time-cases.ts';

const linesOf = (answers) => answers.map((answer) => `${JSON.stringify(answer)}\n`).join('');

/** The answers have thousands of rows, so only their digests are kept. */
function digested(lines) {
  const answers = lines
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  return linesOf(answers.map(({ query, columns, rows }) => ({ query, columns, ...digestOfRows(rows) })));
}

const RECORDERS = {
  windows() {
    const queries = WINDOW_CASES.map(({ name, sql, spark = sql }) => ({ name, sql: spark }));
    return digested(
      askSpark({ columns: { events: COLUMNS }, stages: [{ events: WINDOW_ROWS }], queries }, 'Europe/Oslo'),
    );
  },

  async patterns() {
    const folder = mkdtempSync(join(tmpdir(), 'wormhole-flink-'));
    const [flink, answers] = [startFlink({ 'parallelism.default': 1 }, folder), []];
    try {
      writeFileSync(join(folder, 'events.json'), linesOf(PATTERN_ROWS));
      await flink.run(`create table events (id int, k int, v int, ts timestamp(3), watermark for ts as ts - interval '1' day)
        with ('connector' = 'filesystem', 'path' = '${folder}/events.json', 'format' = 'json')`);
      for (const { name, flink: sql } of PATTERN_CASES)
        answers.push({ query: name, rows: (await flink.run(sql)).split(';').filter(Boolean).sort() });
    } finally {
      await flink.stop();
      rmSync(folder, { recursive: true });
    }
    return linesOf(answers);
  },

  nexmark() {
    const columns = Object.fromEntries(
      Object.entries(NEXMARK.columns).map(([table, own]) => [
        table,
        {
          ...Object.fromEntries(
            Object.entries(own).map(([name, type]) => [name, type.replace('datetime', 'timestamp')]),
          ),
          ums_ts_: 'timestamp',
        },
      ]),
    );
    return digested(askSpark({ columns, stages: [tablesOf(smallAuction())], queries: NEXMARK.queries }));
  },
};

for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(RECORDERS))
  writeFileSync(new URL(`fixtures/${name}.jsonl`, import.meta.url), await RECORDERS[name]());
