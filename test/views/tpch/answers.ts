import { recordedIn } from '../oracles/spark.ts';

const ANSWERS = recordedIn(new URL('fixtures/spark-answers.jsonl', import.meta.url));

/** Spark's `columns` and `rows` after each stage. A table has no order, so the rows are sorted. */
export function sparkAnswers(name) {
  return ANSWERS.filter(({ query }) => query === name).map(({ columns, rows }) => ({
    columns,
    rows: rows.toSorted(),
  }));
}
