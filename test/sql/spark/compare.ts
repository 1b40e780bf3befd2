import { readFileSync } from 'node:fs';
import { Decimal } from '../../../shared/core/values/decimal.ts';
import { valueText } from '../../../shared/core/values/text.ts';
import { SqlError } from '../../../shared/sql/errors.ts';
import { sparkTypeName } from '../../../shared/sql/functions/conversions.ts';
import { runSql } from '../../support/sql.ts';

export const fixture = (name) => readFileSync(new URL(`../fixtures/${name}`, import.meta.url), 'utf8');
export const fixtureLines = (name) =>
  fixture(name)
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

const EDGES = fixture('edges.ums.json');
/** Java's and V8's maths libraries may round these functions' last digit differently. */
const APPROXIMATE =
  /\b(pow|power|exp|expm1|ln|log\w*|a?sinh?|a?cosh?|a?tan[h2]?|cbrt|hypot|cot|sec|csc|std\w*|var\w*|skewness|kurtosis|corr|covar\w*|regr\w*)\(/;

/** Text in which equal values are equal: decimals by value, and doubles to some number of digits. */
export function comparable(value, type, digits = 17) {
  if (value === null) return null;
  switch (type.kind) {
    case 'array':
      return value.map((item) => comparable(item, type.element, digits));
    case 'map':
      return value
        .toSorted()
        .map(([key, item]) => [comparable(key, type.key, digits), comparable(item, type.value, digits)]);
    case 'struct':
      return value.map((item, index) => comparable(item, type.fields[index].type, digits));
    case 'float':
    case 'double':
      return (type.kind === 'float' ? Math.fround(Number(value)) : Number(value)).toPrecision(digits);
    case 'decimal':
      return String(Decimal.parse(String(value))?.withoutTrailingZeros() ?? value);
    default:
      return valueText(value, type);
  }
}

export const inAnyOrder = (rows) => rows.map((row) => JSON.stringify(row)).sort();

/**
 * How our answer stands to Spark's: `same`, `different`, `refused` (the query), `rejected` (some rows, and
 * the others are the same), `bothFail`, or `lenient` (we answer where Spark fails).
 */
export async function compareWithSpark({ sql, timeZone, error, types, rows }) {
  const ours = await runSql(sql, EDGES, { table: 'edges', timeZone }).catch((thrown) => {
    if (thrown instanceof SqlError) return { refusal: thrown.message };
    throw new Error(`${sql}: ${thrown.message}`, { cause: thrown });
  });
  const fault = ours.refusal ?? ours.rejected[0]?.reason;
  if (error) return { verdict: fault ? 'bothFail' : 'lenient', note: error };
  if (ours.refusal) return { verdict: 'refused', note: fault };

  // A message's decimals have no precision to compare.
  const ourTypes = ours.columns.map(({ type }) => sparkTypeName(type));
  const sameType = (type, index) =>
    [type, type.replace(/decimal\(\d+,\d+\)/g, 'decimal')].includes(ourTypes[index]) ||
    type.replaceAll('timestamp_ntz', 'timestamp') === ourTypes[index] ||
    (type.startsWith('interval') && ourTypes[index] === 'string');
  if (types.length !== ourTypes.length || !types.every(sameType))
    return { verdict: 'different', note: `${ourTypes} is not ${types}` };

  const digits = APPROXIMATE.test(sql) ? 14 : 17;
  const texts = (table) =>
    table.map((row) =>
      JSON.stringify(row.map((value, index) => comparable(value, ours.columns[index].type, digits))),
    );
  const isRowByRow = /^select .* from edges$/.test(sql) && rows.length === 8 && !/\bover\b| union /.test(sql);
  const survivors = rows.filter(
    (_, index) => !ours.rejected.some(({ origin }) => [origin].flat().includes(index)),
  );
  const order = (lines) => (isRowByRow || /order by.* limit/.test(sql) ? lines : lines.toSorted());
  const [mine, theirs] = [order(texts(ours.values)), order(texts(survivors))];
  const index = mine.length === theirs.length ? mine.findIndex((line, own) => line !== theirs[own]) : 0;
  if (index < 0 || (fault && !isRowByRow)) return { verdict: fault ? 'rejected' : 'same', note: fault };
  return { verdict: 'different', note: `row ${index + 1}: ${mine[index]} is not ${theirs[index]}` };
}
