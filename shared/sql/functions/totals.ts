import { Decimal } from '../../core/values/decimal.ts';
import type { DataType, Present, Value } from '../../core/values/types.ts';
import type { Expression, Values } from '../expression.ts';
import { folding } from './accumulate.ts';
import type { Aggregate } from './definition.ts';

/** Sums, both for a batch and for a view, whose sum must not depend on the rows that have come and gone. */

interface Arithmetic<Total> {
  readonly zero: Total;
  add(total: Total, value: Total): Total;
  /** Adds to a view's state, or takes away. The state's first value is the count, and the others are its own. */
  shift(state: Value[], value: Total, sign: 1 | -1): void;
  read(state: Values): Total;
}

export function tally(state: Value[], position: number, sign: 1 | -1): void {
  state[position] = Number(state[position] ?? 0) + sign;
}

export const WHOLE: Arithmetic<bigint> = {
  zero: 0n,
  add: (total, value) => total + value,
  shift(state, value, sign) {
    state[1] = ((state[1] ?? 0n) as bigint) + (sign > 0 ? value : -value);
  },
  read: (state) => state[1] as bigint,
};

const FIRST_SCALE = 2;

/** The values of each scale are counted, since a sum has the greatest scale among those that are still in it. */
export const DECIMAL: Arithmetic<Decimal> = {
  zero: new Decimal(0n),
  add: (total, value) => total.add(value),
  shift(state, value, sign) {
    state[1] = ((state[1] ?? DECIMAL.zero) as Decimal).add(sign > 0 ? value : value.negate());
    tally(state, FIRST_SCALE + value.scale, sign);
  },
  read: (state) => (state[1] as Decimal).toScale(state.findLastIndex(Boolean) - FIRST_SCALE),
};

const NOT_FINITE = [Number.NaN, Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY];
const FIRST_NOT_FINITE = 3;

/** A view holds the exact sum, as a whole number over a power of two, and rounds only the result. */
export const FLOATING: Arithmetic<number> = {
  zero: 0,
  add: (total, value) => total + value,
  shift(state, value, sign) {
    if (!Number.isFinite(value))
      return tally(state, FIRST_NOT_FINITE + NOT_FINITE.findIndex((own) => Object.is(own, value)), sign);
    let [whole, places] = [value * sign, 0];
    for (; !Number.isInteger(whole); places++) whole *= 2;
    const [total, earlier] = [(state[1] ?? 0n) as bigint, Number(state[2] ?? 0)];
    const common = Math.max(places, earlier);
    [state[1], state[2]] = [
      (total << BigInt(common - earlier)) + (BigInt(whole) << BigInt(common - places)),
      common,
    ];
  },
  read(state) {
    const others = NOT_FINITE.filter((_, index) => state[FIRST_NOT_FINITE + index]);
    if (others.length > 0) return others.reduce(FLOATING.add);
    return Number(`${(state[1] as bigint) * 5n ** BigInt(state[2] as number)}e-${state[2]}`);
  },
};

/** Null if no row has a value. */
export function totalling<Total extends Present>(
  argument: Expression,
  type: DataType,
  arithmetic: Arithmetic<Total>,
  finish: (total: Total, count: number) => Value,
): Aggregate {
  return {
    ...folding(
      argument,
      type,
      () => arithmetic.zero,
      arithmetic.add,
      (total, count) => (count ? finish(total, count) : null),
    ),
    running: {
      step(state, [value = null], sign) {
        if (value === null) return;
        tally(state, 0, sign);
        arithmetic.shift(state, value as Total, sign);
      },
      result: (state) => (state[0] ? finish(arithmetic.read(state), state[0] as number) : null),
    },
  };
}

/** An aggregate that only counts its rows, by the kind that `kindOf` gives each. */
export function counting(
  args: readonly Expression[],
  type: DataType,
  kindOf: (values: Values) => number,
  finish: (counts: readonly (number | undefined)[]) => Value,
): Aggregate {
  const step = (state: Value[], values: Values, sign: 1 | -1): void => tally(state, kindOf(values), sign);
  const result = (state: Values): Value => finish(state as readonly number[]);
  return {
    type,
    args,
    running: { step, result },
    start() {
      const state: Value[] = [];
      return { add: (values) => step(state, values, 1), result: () => result(state) };
    },
  };
}
