import { describe, expect, it } from 'vitest';
import { umsType } from '../../shared/formats/ums/encode.ts';
import { namesOf } from '../../shared/sql/functions/definition.ts';
import { NAVIGATION, PERIODS } from '../../shared/sql/functions/periods.ts';
import { FUNCTION_GROUPS } from '../../shared/sql/functions/registry.ts';
import { runSql } from '../support/sql.ts';
import { comparable, compareWithSpark, fixture, fixtureLines, inAnyOrder } from './spark/compare.ts';
import { generateExpressions } from './spark/generate.ts';

async function verdicts(cases) {
  const results = [];
  for (const own of cases)
    results.push({ sql: own.sql.replace(/^select | from edges$/g, ''), ...(await compareWithSpark(own)) });
  return (verdict) => results.filter((result) => result.verdict === verdict);
}

describe('the queries on orders', () => {
  it.each(fixtureLines('orders-cases.jsonl'))('$sql', async ({ sql, columns, rows }) => {
    const ours = await runSql(sql, fixture('orders.ums.json'));
    const texts = (table) =>
      inAnyOrder(
        table.map((row) => row.map((value, index) => comparable(value, ours.columns[index].type, 12))),
      );

    expect(ours.columns.map(({ name, type }) => ({ name, type: umsType(type) }))).toEqual(columns);
    expect(texts(ours.values)).toEqual(texts(rows));
  });
});

describe('each function, on nulls and edge values', async () => {
  const cases = fixtureLines('spark-functions.jsonl');
  const judged = await verdicts(cases);

  it('differs from Spark only where the manual says so', () => {
    expect(judged('different').map(({ sql }) => sql)).toEqual([
      // An empty match does not cut an emoji in two.
      "regexp_extract_all(s, '[a-z]*', 0)",
      // Spark's variables are not substituted.
      "'${x}'",
      "regexp_replace(s, 'e*', '-')",
      "split(s, ' *')",
      "split(s, '|')",
      // A fraction can follow the seconds directly.
      "to_timestamp('20240305102030123', 'yyyyMMddHHmmssSSS')",
      // In New York, one row's time is in the hour that the clocks skip, and it stays as written.
      'ts + interval 1 day',
      'timestampadd(hour, 30, ts)',
      'timestampdiff(hour, dt, ts)',
      "date_format(ts, 'XXX')",
    ]);
  });

  it('rejects rows only for overflow, and refuses next to nothing that Spark runs', () => {
    expect(judged('rejected').filter(({ note }) => !note.includes('does not fit'))).toEqual([]);
    expect(judged('refused').map(({ sql }) => sql)).toEqual(["regexp_extract(s, '(.*)+')"]);
  });

  it('leaves no function or alias out', () => {
    const answered = judged('same')
      .map(({ sql }) => sql)
      .join('\n');
    // Windows are compared in test/views/time-oracles.test.ts. Spark has no patterns, so sequences.test.ts has their functions.
    const elsewhere = [...PERIODS, ...NAVIGATION];
    const names = Object.values(FUNCTION_GROUPS)
      .flat()
      .filter((own) => !own.isSecret && !elsewhere.includes(own))
      .flatMap(namesOf);
    expect(names.filter((name) => /^\w+$/.test(name) && !new RegExp(`\\b${name}\\b`).test(answered))).toEqual(
      [],
    );
  });
});

it('2,500 generated expressions show no silent difference', async () => {
  const cases = fixtureLines('spark-generated.jsonl');
  expect(cases.map(({ sql }) => sql)).toEqual(
    generateExpressions(1, 2500).map((text) => `select ${text} from edges`),
  );
  const judged = await verdicts(cases);

  expect([...judged('different'), ...judged('lenient')]).toEqual([]);
  expect(judged('same').length).toBeGreaterThan(2400);
});
