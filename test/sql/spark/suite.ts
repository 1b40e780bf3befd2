import { parse } from 'lossless-json';
import { umsType } from '../../../shared/formats/ums/encode.ts';
import { SqlError } from '../../../shared/sql/errors.ts';
import { runSql } from '../../support/sql.ts';
import { comparable, fixture } from './compare.ts';

const DIGITS = 12;

/** The suite gives nested values as JSON, in which numbers compare by value and keys in any order. */
function plainJson(json) {
  if (json?.isLosslessNumber)
    return /^-?\d+$/.test(json.value) && json.value.length > DIGITS
      ? json.value
      : Number(json.value).toPrecision(DIGITS);
  if (typeof json !== 'object' || json === null) return json;
  if (Array.isArray(json)) return json.map(plainJson);
  return Object.keys(json)
    .sort()
    .map((key) => [key, plainJson(json[key])]);
}

function cell(text, type, suiteType) {
  if (text === null) return null;
  return suiteType === 'json' ? plainJson(parse(text)) : comparable(text, type, DIGITS);
}

/**
 * How our answer to a statement of Spark's own tests stands: `right`, `different`, `refused` (the query), or
 * `failed` (a row, which is no silent difference either).
 */
export async function judgeStatement({ sql, columns, rows, ordered }) {
  const ours = await runSql(sql, fixture('orders.ums.json')).catch((error) => {
    if (error instanceof SqlError) return { verdict: 'refused', note: error.message };
    if (error.code === 'QUERY_FAILED') return { verdict: 'failed', note: error.message };
    throw new Error(`${sql}: ${error.message}`, { cause: error });
  });
  if (ours.verdict) return ours;
  const [ourTypes, types] = [
    ours.columns.map(({ type }) => umsType(type).replace(/^json.*/, 'json')),
    columns.map(({ type }) => type),
  ];
  if (ourTypes.join() !== types.join()) return { verdict: 'different', note: `${ourTypes} is not ${types}` };

  const texts = (table) => {
    const lines = table.map((row) =>
      JSON.stringify(row.map((text, index) => cell(text, ours.columns[index].type, types[index]))),
    );
    return (ordered ? lines : lines.toSorted()).join();
  };
  const [mine, theirs] = [texts(ours.rows), texts(rows)];
  return mine === theirs ? { verdict: 'right' } : { verdict: 'different', note: `${mine} is not ${theirs}` };
}
