import { describe, expect, it } from 'vitest';
import { TimeZone } from '../../shared/core/values/time-zone.ts';
import { createSqlStep } from '../../shared/engine/steps/sql-step.ts';
import { functionsWith } from '../../shared/sql/udfs/functions.ts';
import { ums } from '../support/messages.ts';
import { runSql } from '../support/sql.ts';

const NOTES = ums('note:string, day:date', [['i', 1, 'today', '2026-12-24']]);
const run = (items, options) => runSql(`select ${items} from orders`, NOTES, options);

describe('words such as "today"', () => {
  it("read the batch's clock, in the source's zone", async () => {
    const { rows } = await run("date 'today', timestamp('now'), to_date('yesterday'), day('tomorrow')", {
      timeZone: 'Asia/Tokyo',
    });
    expect(rows).toEqual([['2026-12-26', '2026-12-26 08:30:00.000000', '2026-12-25', '27']]);
  });

  it('make a column volatile, even through a UDF or an implicit cast', async () => {
    const functions = await functionsWith([
      { name: 'this_day', parameters: '', returns: 'date', sql: "'today'" },
    ]);
    const { columns } = await run(
      "date 'today', year('now'), day < 'today', this_day(), date 'epoch', note = 'today'",
      { functions },
    );
    expect(columns.map(({ isVolatile }) => isVolatile)).toEqual([true, true, true, true, false, false]);
  });

  it('are warned of', async () => {
    const { warnings } = await createSqlStep("select cast('today' as date), date 'epoch', 'now'", {
      tableNames: [],
      timeZone: TimeZone.UTC,
    });
    expect(warnings).toEqual(["'today' can give another result when a row is delivered again."]);
  });

  it('are no date when a row holds them', async () => {
    expect((await run('cast(note as date), to_timestamp(note)')).rows).toEqual([[null, null]]);
  });
});

it('an interval leaves a step as text, and a timestamp without a zone as a datetime', async () => {
  const { columns, rows, withSystemFields } = await run(
    "day - date '2026-12-01', cast(day as timestamp_ntz)",
  );
  expect(columns.map(({ type }) => type)).toEqual([{ kind: 'string' }, { kind: 'datetime' }]);
  expect(rows).toEqual([["INTERVAL '23' DAY", '2026-12-24 00:00:00.000000']]);
  expect(withSystemFields[0].ums_op_).toBe('i');
});

it.each([
  "to_number(note, '99')",
  "to_binary(note, 'hex')",
  'cast(note as interval day)',
  "from_csv(note, 'a int', map('mode', 'FAILFAST'))",
  "to_timestamp(note, 'z')",
])('%s fails the row without showing its value', async (expression) => {
  const { rejected } = await run(`${expression} as result`);
  expect(rejected).toMatchObject([{ code: 'BAD_ARGUMENT', reason: expect.not.stringContaining('today') }]);
});

it('a UDF keeps a name that is also a built-in, and no operator calls it', async () => {
  const names = ['to_char', 'mode', 'range', 'grouping', 'shiftleft'];
  const functions = await functionsWith(
    names.map((name) => ({ name, parameters: 'x int', returns: 'int', sql: 'x + 1' })),
  );
  const { rows } = await run(`${names.map((name) => `${name}(1)`)}, 1 << 3`, { functions });
  expect(rows).toEqual([['2', '2', '2', '2', '2', '8']]);
});
