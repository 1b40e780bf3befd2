import { readFileSync } from 'node:fs';

const ANSWERS = readFileSync(new URL('fixtures/spark-answers.jsonl', import.meta.url), 'utf8')
  .trim()
  .split('\n')
  .map((line) => JSON.parse(line));

/** Spark's `columns` and `rows` after each stage. A table has no order, so the rows are sorted. */
export function sparkAnswers(name) {
  return ANSWERS.filter(({ query }) => query === name).map(({ columns, rows }) => ({
    columns,
    rows: rows.toSorted(),
  }));
}
