import { Decimal } from '../../../shared/core/values/decimal.ts';

/** A value is null or `{type, value}`. Integers are bigints, and dates and timestamps are milliseconds. */

const DAY_MS = 86_400_000n;
const BITS = { TINYINT: 8, SMALLINT: 16, INTEGER: 32, BIGINT: 64 };
const INTEGER_REPS = { 9: 'TINYINT', 11: 'SMALLINT', 12: 'INTEGER', 13: 'BIGINT' };
const FAMILIES = {
  CHAR: 'text',
  VARCHAR: 'text',
  DATE: 'time',
  TIMESTAMP: 'time',
  BOOLEAN: 'flag',
  VARBINARY: 'bytes',
};
export const TYPES = [...Object.keys(BITS), ...Object.keys(FAMILIES), 'FLOAT', 'DOUBLE', 'DECIMAL'];

export const sqlError = (code, state, words) => new Error(`ERROR ${code} (${state}): ${words}`);

export function requireComparable(left, right) {
  if (left && right && FAMILIES[left] !== FAMILIES[right])
    throw sqlError(203, '22005', `Type mismatch. ${left} and ${right}`);
}

export function fromWire({ rep = 0, bool = false, string = '', number = 0n, bytes, double = 0 }) {
  const type = INTEGER_REPS[rep];
  if (type) return { type, value: BigInt.asIntN(BITS[type], number) };
  if (rep === 24) return null;
  if (rep === 0 || rep === 8) return { type: 'BOOLEAN', value: bool };
  if (rep === 14) return { type: 'FLOAT', value: new Float32Array(Int32Array.of(Number(number)).buffer)[0] };
  if (rep === 15) return { type: 'DOUBLE', value: double };
  if (rep === 17) return { type: 'TIMESTAMP', value: number };
  if (rep === 18) return { type: 'DATE', value: number * DAY_MS };
  if (rep === 20) return bytes?.length ? { type: 'VARBINARY', value: Buffer.from(bytes) } : null;
  if (rep === 21) return string ? { type: 'VARCHAR', value: string } : null;
  if (rep === 26) return { type: 'DECIMAL', value: Decimal.parse(string) };
  throw new Error(`Unknown type: ${rep}`);
}

/** As Avatica's JdbcResultSet does it. */
export function toWire(cell) {
  if (!cell) return { rep: 24, null: true };
  const { type, value } = cell;
  if (type === 'BOOLEAN') return { rep: 8, bool: value };
  if (type === 'FLOAT' || type === 'DOUBLE') return { rep: 15, double: value };
  if (type === 'TIMESTAMP') return { rep: 13, number: value };
  if (type === 'DATE') return { rep: 12, number: value / DAY_MS };
  if (type === 'VARBINARY') return { rep: 20, bytes: value, string: value.toString('base64') };
  if (type === 'DECIMAL')
    return {
      rep: 26,
      string: String(value).replace(/^(-?[1-9])(0+)$/, (_, digit, zeros) => `${digit}E+${zeros.length}`),
    };
  if (BITS[type])
    return {
      rep: Number(Object.keys(INTEGER_REPS).find((rep) => INTEGER_REPS[rep] === type)),
      number: value,
    };
  return { rep: 21, string: value };
}

const exact = ({ value }) => Decimal.parse(String(value));

export function compare(left, right) {
  requireComparable(left.type, right.type);
  if (left.type === 'VARBINARY') return Buffer.compare(left.value, right.value);
  if (!FAMILIES[left.type] && (typeof left.value !== 'bigint' || typeof right.value !== 'bigint'))
    return exact(left).compare(exact(right));
  return left.value < right.value ? -1 : Number(left.value > right.value);
}

/** What a column makes of a value. Like Phoenix, it cuts a decimal's scale without a word. */
export function coerce(cell, { name, type, size, scale = 0 }) {
  if (!cell) return null;
  requireComparable(cell.type, type);
  const tooLarge = () =>
    sqlError(206, '22003', `The data exceeds the max capacity for the data type. ${name}`);
  let { value } = cell;
  if (BITS[type] && typeof value !== 'bigint') value = exact(cell).toScale(0, 'down').unscaled;
  if (BITS[type] && BigInt.asIntN(BITS[type], value) !== value) throw tooLarge();
  if (FAMILIES[type] === 'text' && value.length > size) throw tooLarge();
  if (type === 'CHAR') value = value.replace(/ +$/, '');
  if (type === 'FLOAT') value = Math.fround(Number(value));
  if (type === 'DOUBLE') value = Number(value);
  if (type === 'DECIMAL') {
    value = size ? exact(cell).toScale(scale, 'down') : exact(cell);
    if (size && !value.fitsDigits(size)) throw tooLarge();
    const excess = String(value.unscaled).replace('-', '').length - 38;
    value = value.toScale(value.scale - Math.max(excess, 0)).withoutTrailingZeros();
  }
  return { type, value };
}
