/** Records Spark's answers after each stage of the stream. Usage: npm run record:tpch */

import { writeFileSync } from 'node:fs';
import { askSpark } from '../oracles/spark.ts';
import { QUERIES } from './queries.ts';
import { stages } from './stream.ts';
import { TABLES } from './tables.ts';

const answers = askSpark({
  columns: Object.fromEntries(Object.entries(TABLES).map(([name, { columns }]) => [name, columns])),
  stages: stages().map(({ tables }) => tables),
  queries: QUERIES,
});
writeFileSync(new URL('fixtures/spark-answers.jsonl', import.meta.url), answers);
console.log(`Recorded the answers to ${QUERIES.length} queries.`);
