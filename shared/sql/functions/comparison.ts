import { at } from '../../core/collections.ts';
import { canonicalKey } from '../../core/values/text.ts';
import { isNested, isNumeric, type Present, type Value } from '../../core/values/types.ts';
import { type Expression, nullStrict } from '../expression.ts';
import { type CastOptions, cast } from '../types/cast.ts';
import { BOOLEAN, comparisonType } from '../types/coercion.ts';
import { UNBOUNDED } from '../types/decimal-types.ts';
import { comparator, nullsFirst } from '../types/ordering.ts';
import { type Bind, type FunctionDefinition, scalar } from './definition.ts';
import { coerce, MANY, onlyArgument, requireCount, unify } from './signature.ts';

/** Converts two operands to the type in which they are compared. */
function comparable(left: Expression, right: Expression, options: CastOptions): [Expression, Expression] {
  const common = comparisonType(left.type, right.type);
  // Decimals compare exactly whatever their scales, so they need no common bounds.
  const convert = (operand: Expression): Expression => {
    if (common.kind !== 'decimal') return cast(operand, common, options);
    return operand.type.kind === 'decimal' ? operand : cast(operand, UNBOUNDED, options);
  };
  return [convert(left), convert(right)];
}

/** For equality alone, a boolean meets a number as 1 or 0. */
export function equatable(
  left: Expression,
  right: Expression,
  options: CastOptions,
): [Expression, Expression] {
  const asNumber = (operand: Expression, other: Expression): Expression =>
    operand.type.kind === 'boolean' && isNumeric(other.type)
      ? cast(operand, { kind: 'int' }, options)
      : operand;
  return comparable(asNumber(left, right), asNumber(right, left), options);
}

function comparison(test: (order: number) => boolean, convert = comparable): Bind<Expression> {
  return (args, context) => {
    requireCount(args, context, 2);
    const pair = convert(at(args, 0), at(args, 1), context);
    const compare = comparator(pair[0].type);
    return nullStrict(BOOLEAN, pair, (left: Present, right: Present) => test(compare(left, right)));
  };
}

export const equals: Bind<Expression> = comparison((order) => order === 0, equatable);
const atLeast = comparison((order) => order >= 0);
const atMost = comparison((order) => order <= 0);

export const nullSafeEquals: Bind<Expression> = (args, context) => {
  requireCount(args, context, 2);
  const [left, right] = equatable(at(args, 0), at(args, 1), context);
  const compare = nullsFirst(comparator(left.type));
  return { type: BOOLEAN, evaluate: (row) => compare(left.evaluate(row), right.evaluate(row)) === 0 };
};

/** `and` is decided by a false and `or` by a true; otherwise a null leaves the answer unknown. */
function connective(deciding: boolean): Bind<Expression> {
  return (args, context) => {
    requireCount(args, context, 2);
    const [left, right] = [coerce(at(args, 0), 'boolean', context), coerce(at(args, 1), 'boolean', context)];
    return {
      type: BOOLEAN,
      evaluate(row) {
        const first = left.evaluate(row);
        if (first === deciding) return deciding;
        const second = right.evaluate(row);
        return second === deciding || first !== null ? second : null;
      },
    };
  };
}

/** The same for many answers: one that decides settles it, and otherwise a null leaves it unknown. */
export function quantified(verdicts: readonly Value[], deciding: boolean): boolean | null {
  if (verdicts.includes(deciding)) return deciding;
  return verdicts.includes(null) ? null : !deciding;
}

const not: Bind<Expression> = (args, context) =>
  nullStrict(BOOLEAN, [coerce(onlyArgument(args, context), 'boolean', context)], (value: boolean) => !value);

const between: Bind<Expression> = (args, context) => {
  requireCount(args, context, 3);
  const [value, low, high] = [at(args, 0), at(args, 1), at(args, 2)];
  return connective(false)([atLeast([value, low], context), atMost([value, high], context)], context);
};

/** Whether a value is among some others: null if it is not found but one of them is null. */
export function membership(candidates: readonly Value[]): (value: Value) => boolean | null {
  const keys = new Set(candidates.map((candidate) => canonicalKey([candidate])));
  const miss = candidates.includes(null) ? null : false;
  return (value) => (value === null ? null : keys.has(canonicalKey([value])) || miss);
}

const inList: Bind<Expression> = (args, context) => {
  requireCount(args, context, 2, MANY);
  const unified = unify(args, context);
  if (isNested(unified.type)) comparator(unified.type);
  const [operand, list] = [at(unified.args, 0), unified.args.slice(1)];
  const test = (row: readonly Value[]): ReturnType<typeof membership> =>
    membership(list.map(({ evaluate }) => evaluate(row)));
  const fixed = list.every(({ isConstant }) => isConstant) ? test([]) : undefined;
  return { type: BOOLEAN, evaluate: (row) => (fixed ?? test(row))(operand.evaluate(row)) };
};

function nullTest(expected: boolean): Bind<Expression> {
  return (args, context) => {
    const { evaluate } = onlyArgument(args, context);
    return { type: BOOLEAN, evaluate: (row) => (evaluate(row) === null) === expected };
  };
}

export const COMPARISON: readonly FunctionDefinition[] = [
  scalar('a = b', 'Equal. Like the other comparisons, null if either side is.', equals, { names: ['='] }),
  scalar(
    'a <> b',
    'Not equal; also written !=.',
    comparison((order) => order !== 0, equatable),
    { names: ['<>'] },
  ),
  scalar(
    'a < b',
    'Less.',
    comparison((order) => order < 0),
    { names: ['<'] },
  ),
  scalar('a <= b', 'Less or equal.', atMost, { names: ['<='] }),
  scalar(
    'a > b',
    'Greater.',
    comparison((order) => order > 0),
    { names: ['>'] },
  ),
  scalar('a >= b', 'Greater or equal.', atLeast, { names: ['>='] }),
  scalar('equal_null(a, b)', 'Equal, or both null; also "is not distinct from".', nullSafeEquals, {
    names: ['<=>'],
  }),
  scalar('a between low and high', 'Within both ends, inclusive.', between, { names: ['between'] }),
  scalar('a in (b, ...)', 'Equal to one of a list, or of a subquery.', inList, { names: ['in'] }),
  scalar('a and b', 'Both, in three-valued logic.', connective(false), { names: ['and'] }),
  scalar('a or b', 'Either, in three-valued logic.', connective(true), { names: ['or'] }),
  scalar('not a', 'The opposite; null for null.', not, { names: ['not'] }),
  scalar('isnull(x)', 'The same as "x is null".', nullTest(true)),
  scalar('isnotnull(x)', 'The same as "x is not null".', nullTest(false)),
];
