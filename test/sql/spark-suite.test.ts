import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { groupBy } from '../../shared/core/collections.ts';
import { judgeStatement } from './spark/suite.ts';

const SUITE = process.env.WORMHOLE_SPARK_SUITE;

it.runIf(SUITE)("nine in ten of Spark's own tests are right, and none is silently different", async () => {
  const results = [];
  for (const line of readFileSync(SUITE, 'utf8').trim().split('\n')) {
    const statement = JSON.parse(line);
    results.push({ sql: statement.sql, before: statement.verdict, ...(await judgeStatement(statement)) });
  }
  const judged = groupBy(results, ({ verdict }) => verdict);
  console.log([...judged].map(([verdict, own]) => `${own.length} ${verdict}`).join(', '));

  expect(judged.get('different') ?? []).toEqual([]);
  expect(results.filter(({ before, verdict }) => before === 'right' && verdict !== 'right')).toEqual([]);
  expect(results.filter(({ note }) => note?.includes('Unknown function'))).toEqual([]);
  expect(judged.get('right').length / results.length).toBeGreaterThan(0.9);
});
