import { Decimal } from './decimal.ts';
import { type DataType, isNested, isNumeric, type Present, type Value } from './types.ts';

/** A value as UMS spells it. Reading the text back gives the same value. */
export function valueText(value: Present, type: DataType): string {
  if (typeof value === 'string') return value;
  if (type.kind === 'binary') return (value as Buffer).toString('base64');
  if (isNested(type)) return jsonText(value, type, scalarJson);
  if (Object.is(value, -0)) return '-0';
  return String(type.kind === 'float' ? shortestFloat(value as number) : value);
}

/** Writes a nested value as JSON. `scalar` spells the leaves. */
export function jsonText(
  value: Value,
  type: DataType,
  scalar: (value: Present, type: DataType) => string,
  { omitNullFields } = { omitNullFields: false },
): string {
  if (value === null) return 'null';
  if (!isNested(type)) return scalar(value, type);
  const items = value as readonly Value[];
  const write = (item: Value, itemType: DataType): string =>
    jsonText(item, itemType, scalar, { omitNullFields });
  if (type.kind === 'array') return `[${items.map((item) => write(item, type.element)).join(',')}]`;
  const members =
    type.kind === 'map'
      ? (items as readonly [Present, Value][]).map(
          ([key, item]) => `${JSON.stringify(valueText(key, type.key))}:${write(item, type.value)}`,
        )
      : type.fields.flatMap((field, index) => {
          const item = items[index] ?? null;
          return item === null && omitNullFields
            ? []
            : `${JSON.stringify(field.name)}:${write(item, field.type)}`;
        });
  return `{${members.join(',')}}`;
}

function scalarJson(value: Present, type: DataType): string {
  const text = valueText(value, type);
  const isBare = type.kind === 'boolean' || (isNumeric(type) && /\d$/.test(text));
  return isBare ? text : JSON.stringify(text);
}

/** The number with the fewest digits that names this 32-bit float: 1.1, not 1.100000023841858. */
export function shortestFloat(value: number): number {
  for (let digits = 1; digits < 9; digits++) {
    const candidate = Number(value.toPrecision(digits));
    if (Math.fround(candidate) === value) return candidate;
  }
  return Number(value.toPrecision(9));
}

/**
 * Text that is equal exactly when the values are: `2.50` meets `2.5`, while `("a_b", "c")` never
 * meets `("a", "b_c")`, nor null the text "null".
 */
export function canonicalKey(values: readonly Value[]): string {
  let key = '';
  for (const value of values) {
    if (value === null) {
      key += '-';
    } else {
      const text = canonicalText(value);
      key += `${text.length}:${text}`;
    }
  }
  return key;
}

export function canonicalText(value: Present): string {
  if (typeof value !== 'object') return String(value);
  if (value instanceof Decimal) return value.withoutTrailingZeros().toString();
  return Buffer.isBuffer(value) ? value.toString('latin1') : canonicalKey(value);
}

/** For a value that may outlive its batch. Text can be a slice of its message, and would keep all of that alive. */
export function detached<Own extends Value>(value: Own): Own {
  // Slicing makes V8 write the joined text out anew.
  return typeof value === 'string' ? (` ${value}`.slice(1) as Own) : value;
}

/** Text like "00501" is a code, which a column of numbers would change. */
export function hasLeadingZero(value: unknown): boolean {
  return typeof value === 'string' && /^\s*[+-]?0\d/.test(value);
}
