import { InvalidExpression } from '../../core/errors.ts';
import type { Decimal } from '../../core/values/decimal.ts';
import { type DataType, isFloating, isText, type Present, type Value } from '../../core/values/types.ts';
import type { Expression, Values } from '../expression.ts';

export type Comparator = (left: Present, right: Present) => number;

export interface SortKey {
  readonly expression: Expression;
  readonly descending: boolean;
  readonly nullsFirst: boolean;
}

/** Spark's order for a type: strings by code point, and NaN equal to itself and above all numbers. */
export function comparator(type: DataType): Comparator {
  if (isText(type)) return compareText as Comparator;
  if (isFloating(type)) return compareFloating as Comparator;
  if (type.kind === 'interval' && !type.fields)
    throw new InvalidExpression('Intervals that mix months with days cannot be compared, sorted or grouped.');
  switch (type.kind) {
    case 'decimal':
      return (left, right) => (left as Decimal).compare(right as Decimal);
    case 'binary':
      return (left, right) => Buffer.compare(left as Buffer, right as Buffer);
    case 'array': {
      const compare = nullsFirst(comparator(type.element));
      return listComparator(() => compare);
    }
    case 'struct': {
      const comparators = type.fields.map((field) => nullsFirst(comparator(field.type)));
      return listComparator((index) => comparators[index]);
    }
    case 'map':
      throw new InvalidExpression('Maps cannot be compared, sorted or grouped.');
    default:
      return (left, right) => (left < right ? -1 : Number(left > right));
  }
}

export function nullsFirst(compare: Comparator): (left: Value, right: Value) => number {
  return (left, right) =>
    left === null || right === null ? Number(left !== null) - Number(right !== null) : compare(left, right);
}

/** Compares two rows by their values for these keys. */
export function keysComparator(keys: readonly SortKey[]): (left: Values, right: Values) => number {
  const comparators = keys.map(keyComparator);
  return (left, right) => {
    for (const [index, compareKey] of comparators.entries()) {
      const order = compareKey(left[index] ?? null, right[index] ?? null);
      if (order !== 0) return order;
    }
    return 0;
  };
}

export function keyComparator({
  expression,
  descending,
  nullsFirst,
}: SortKey): (left: Value, right: Value) => number {
  const compare = comparator(expression.type);
  return (left, right) => {
    if (left === null || right === null)
      return (Number(left !== null) - Number(right !== null)) * (nullsFirst ? 1 : -1);
    return descending ? compare(right, left) : compare(left, right);
  };
}

/** Finds the greatest value that is not null, or with a sign of -1, the least. */
export function extremeOf(type: DataType, sign: 1 | -1): (values: readonly Value[]) => Value {
  const compare = comparator(type);
  const better = (best: Value, value: Value): Value =>
    best === null || (value !== null && sign * compare(value, best) > 0) ? value : best;
  return (values) => values.reduce(better, null);
}

function compareFloating(left: number, right: number): number {
  if (left < right) return -1;
  return left > right ? 1 : Number(Number.isNaN(left)) - Number(Number.isNaN(right));
}

/** JavaScript's `<` compares UTF-16 units, which puts emoji before the last of the basic plane. */
function compareText(left: string, right: string): number {
  if (left === right) return 0;
  const length = Math.min(left.length, right.length);
  for (let index = 0; index < length; index++) {
    if (left.charCodeAt(index) !== right.charCodeAt(index)) {
      return (left.codePointAt(index) ?? 0) - (right.codePointAt(index) ?? 0);
    }
  }
  return left.length - right.length;
}

function listComparator(
  comparatorAt: (index: number) => ((left: Value, right: Value) => number) | undefined,
): Comparator {
  return (leftList, rightList) => {
    const [left, right] = [leftList as readonly Value[], rightList as readonly Value[]];
    for (let index = 0; index < Math.min(left.length, right.length); index++) {
      const order = comparatorAt(index)?.(left[index] ?? null, right[index] ?? null);
      if (order) return order;
    }
    return left.length - right.length;
  };
}
