import { expect, it } from 'vitest';
import { batchRows } from '../views/oracles/batch.ts';

const COLUMNS = Object.entries({ id: 'int', k: 'string', v: 'int', at: 'datetime' }).map(([name, kind]) => ({
  name,
  type: { kind },
}));

function run(sql, values = [3, 1, 1, 5, 2, 7]) {
  const rows = values.map((v, id) => [id, 'x', v, `2024-03-05 10:${String(id).padStart(2, '0')}:00.000000`]);
  return batchRows(sql, { t: { columns: COLUMNS, rows } }).then((found) => found.map((row) => row.join(' ')));
}

const matching = (clauses) => `select * from t match_recognize (order by at ${clauses})`;

it.each([
  [
    'measures first(id) as a, last(id) as b after match skip past last row pattern (A B+) define B as v <= prev(v)',
    ['0 2', '3 4'],
  ],
  ['measures count(*) as n after match skip past last row pattern ((A B)+) define A as v < 9', ['6']],
  ['measures classifier() as c pattern (A | B) define A as v > 4, B as v > 2', ['B', 'A', 'A']],
  ['measures count(B.*) as n pattern (A B?? C) define A as v = 3', ['0']],
  [
    'measures match_rowtime() as m pattern (A X*? B) define A as v = 3, B as v = 5',
    ['2024-03-05 10:03:00.000000'],
  ],
])('a pattern with %s', async (clauses, wanted) => {
  expect(await run(matching(clauses))).toEqual(wanted);
});

it('all rows have running measures, unless those are final', async () => {
  const clauses =
    'measures sum(v) as so_far, final sum(v) as total all rows per match pattern (A B B) define A as v = 3';
  expect(await run(`select id, so_far, total from (${matching(clauses)})`)).toEqual([
    '0 3 5',
    '1 4 5',
    '2 5 5',
  ]);
});

it('the clause can follow an alias, stand in a join, and be written in any case', async () => {
  const sql = `SELECT m.Top, o.v FROM t o LEFT JOIN t AS own MATCH_RECOGNIZE (PARTITION BY k ORDER BY v DESC, id ASC
    MEASURES \`up\`.id AS Top PATTERN (UP down) DEFINE Down AS DOWN.v = up.v - 2) AS m ON m.top = o.id WHERE o.v > 4`;
  expect(await run(sql)).toEqual(['3 5', '5 7']);
});

it('a search that explodes names its key, but not in the message that is logged', async () => {
  const sql =
    'select * from t match_recognize (partition by k order by at pattern ((A | B)+ C) define A as first(v) > 0, C as v = 9)';
  await expect(run(sql, Array(40).fill(1))).rejects.toMatchObject({
    code: 'PATTERN_TOO_COSTLY',
    message: expect.not.stringContaining('k = x'),
    detail: expect.stringContaining('k = x'),
  });
  expect(await run(sql.replace('first(v)', 'v'), Array(40).fill(1))).toEqual([]);
});

it.each([
  [matching('pattern (A*)'), 'can match no rows at all'],
  [matching('pattern (A (B?)+)'), 'column 57: This repeats what can match no rows'],
  [matching('pattern (A B* C)'), 'Every row fits "B"'],
  [matching('pattern (A{3,2})'), 'no less than the smallest'],
  [matching('pattern ((A{100}){100})'), 'over 5000 variables'],
  [matching('pattern (A B'), 'Expected ")", but found the end'],
  [matching('measures v pattern (A)'), 'Expected "as", but found "pattern"'],
  [matching('pattern (UP) define UPP as v > 1'), 'no variable "UPP". Did you mean "UP"?'],
  [matching('pattern (A) define A as v > 1, A as v < 3'), 'defined twice'],
  [matching('measures sum(A.v + B.v) as s pattern (A B)'), 'write the same variable before each column'],
  [matching('after match skip to first A pattern (A+ B) define A as v > 1'), 'found again for ever'],
  [matching('pattern (A) define A as A.w > 1'), 'Unknown column "w"'],
  [matching('pattern (A) define A as v in (select 1)'), 'cannot have a subquery'],
  [
    'select * from t match_recognize (order by id pattern (A) within interval 1 hour)',
    'needs a time, but is given a number',
  ],
  ["select 1 from t group by window(k, '1 hour')", 'The text is not a time'],
  ["select 1 from table(tumble(table t, descriptor(at), interval '1' hour))", 'Group by window('],
  ["select 1 from t group by tumble(at, interval '1' hour)", 'Group by window('],
  ['select 1 from t a join t for system_time as of a.at on true', 'valid_from'],
  [matching('pattern (A) subset U = (A)'), '"subset" is not supported'],
  [matching('measures match_number() as n pattern (A)'), 'first(id)'],
  ['select * from t match_recognize (pattern (A))', 'Expected "order by"'],
  ['select prev(v) from t', 'belongs in the "measures" or "define"'],
  ["select 1 from t group by window(at, '1 month')", 'cannot be in months'],
  ["select 1 from t group by window(at, 'soon')", "such as '10 minutes'"],
  ["select 1 from t group by window(at, '1 hour', '2 hours')", 'slide cannot be longer'],
  ["select 1 from t group by window(at, '1 day', '1 second')", '86400 windows'],
  ["select window(at, '1 day') from t group by window(at, '1 hour')", 'one window over time'],
  ["select 1 from t where window(at, '1 day').start < at", 'belongs in "group by" or in the select list'],
  ["select session_window(at, '1 hour') from t", 'has to be a key of "group by"'],
  ['select 1 from t group by session_window(at, k)', 'must be a constant'],
])('%s is refused', async (sql, reason) => {
  await expect(run(sql)).rejects.toThrow(reason);
});
