/**
 * Records Spark's answers after each stage of the stream. Usage: npm run record:tpch
 * SPARK_PYTHON names a Python that has pyspark; Java 17 must be on the PATH.
 */
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { QUERIES } from './queries.ts';
import { stages } from './stream.ts';
import { TABLES } from './tables.ts';

const path = (relative) => fileURLToPath(new URL(relative, import.meta.url));
const python = process.env.SPARK_PYTHON ?? 'python3';

const answers = execFileSync(python, [path('ask_spark.py')], {
  input: JSON.stringify({
    columns: Object.fromEntries(Object.entries(TABLES).map(([name, { columns }]) => [name, columns])),
    stages: stages().map(({ tables }) => tables),
    queries: QUERIES,
  }),
  env: { ...process.env, TZ: 'UTC', SPARK_LOCAL_IP: '127.0.0.1', PYSPARK_PYTHON: python },
  stdio: ['pipe', 'pipe', 'inherit'],
});
writeFileSync(path('fixtures/spark-answers.jsonl'), answers);
console.log(`Recorded the answers to ${QUERIES.length} queries.`);
