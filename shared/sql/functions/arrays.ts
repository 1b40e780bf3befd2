import { at } from '../../core/collections.ts';
import { RowError } from '../../core/errors.ts';
import { canonicalKey } from '../../core/values/text.ts';
import type { DataType, Present, Value } from '../../core/values/types.ts';
import { constantValue, type Expression, nullStrict, type Values } from '../expression.ts';
import { arrayOf, BOOLEAN, commonType, INT, LONG, STRING } from '../types/coercion.ts';
import { comparator, extremeOf, nullsFirst } from '../types/ordering.ts';
import { type Bind, type CallContext, type FunctionDefinition, scalar } from './definition.ts';
import { joined, requireArrayRoom, requireStringRoom } from './room.ts';
import { sequence } from './sequence.ts';
import { coerce, elementType, MANY, onlyArgument, requireCount, unify, wrongType } from './signature.ts';

const keyOf = (value: Value): string => canonicalKey([value]);

/** A function of one array. Without a result type it gives an array of the same type. */
function onArray(
  prepare: (element: DataType) => (items: Values) => Value,
  result?: (element: DataType) => DataType,
): Bind<Expression> {
  return (args, context) => {
    const element = elementType(onlyArgument(args, context), context);
    return nullStrict((result ?? arrayOf)(element), args, prepare(element));
  };
}

/** Converts an array and a value so that the value could be an element. */
function withElement(args: readonly Expression[], context: CallContext): [Expression, Expression] {
  requireCount(args, context, 2);
  const [array, value] = [at(args, 0), at(args, 1)];
  const element = commonType(
    [elementType(array, context), value.type],
    `The values of "${context.name}"`,
    false,
  );
  return [context.cast(array, arrayOf(element)), context.cast(value, element)];
}

function searching(
  result: DataType | undefined,
  compute: (items: Values, isWanted: (item: Value) => boolean) => Value,
): Bind<Expression> {
  return (args, context) => {
    const operands = withElement(args, context);
    const compare = comparator(operands[1].type);
    return nullStrict(result ?? operands[0].type, operands, (items: Values, wanted: Present) =>
      compute(items, (item) => item !== null && compare(item, wanted) === 0),
    );
  };
}

function adding(combine: (items: Values, value: Value) => Values): Bind<Expression> {
  return (args, context) => {
    const [array, value] = withElement(args, context);
    return {
      type: array.type,
      evaluate(row) {
        const items = array.evaluate(row) as Values | null;
        return items && combine(items, value.evaluate(row));
      },
    };
  };
}

function onArrays(
  compute: (...arrays: Values[]) => Value,
  { count, result }: { count?: number; result?: DataType } = {},
): Bind<Expression> {
  return (args, context) => {
    requireCount(args, context, count ?? 1, count ?? MANY);
    for (const argument of args) elementType(argument, context);
    const unified = unify(args, context, count === undefined);
    return nullStrict(result ?? unified.type, unified.args, compute);
  };
}

function distinctItems(items: Values): Values {
  const seen = new Set<string>();
  return items.filter((item) => seen.size < seen.add(keyOf(item)).size);
}

function sharedWith(others: Values, isKept: boolean): (item: Value) => boolean {
  const keys = new Set(others.map(keyOf));
  return (item) => keys.has(keyOf(item)) === isKept;
}

function overlap(left: Values, right: Values): boolean | null {
  if (left.filter((item) => item !== null).some(sharedWith(right, true))) return true;
  return left.length > 0 && right.length > 0 && (left.includes(null) || right.includes(null)) ? null : false;
}

export function flattened(arrays: readonly Values[]): Values {
  requireArrayRoom(arrays.reduce((total, items) => total + items.length, 0));
  return arrays.flat();
}

export const concatenateArrays: Bind<Expression> = onArrays((...arrays) => flattened(arrays));
export const reverseArray: Bind<Expression> = onArray(() => (items) => items.toReversed());

const makeArray: Bind<Expression> = (args, context) => {
  const unified = unify(args, context);
  return {
    type: arrayOf(unified.type),
    evaluate: (row) => unified.args.map(({ evaluate }) => evaluate(row)),
  };
};

function size(ofNull: number | null): Bind<Expression> {
  return (args, context) => {
    const argument = onlyArgument(args, context);
    const { type, evaluate } = argument;
    if (type.kind !== 'map') elementType(argument, context);
    return { type: INT, evaluate: (row) => (evaluate(row) as Values | null)?.length ?? ofNull };
  };
}

function extreme(sign: 1 | -1): Bind<Expression> {
  return onArray(
    (element) => extremeOf(element, sign),
    (element) => element,
  );
}

const sortArray: Bind<Expression> = (args, context) => {
  requireCount(args, context, 1, 2);
  const isAscending = args[1] ? constantValue(coerce(args[1], 'boolean', context), 'The direction') : true;
  const sign = isAscending ? 1 : -1;
  return onArray((element) => {
    const compare = nullsFirst(comparator(element));
    return (items) =>
      isAscending === null ? null : items.toSorted((left, right) => sign * compare(left, right));
  })(args.slice(0, 1), context);
};

export const sortNullsLast: Bind<Expression> = onArray((element) => {
  const compare = comparator(element);
  return (items) => [
    ...items.filter((item) => item !== null).sort(compare),
    ...items.filter((item) => item === null),
  ];
});

const arrayJoin: Bind<Expression> = (args, context) => {
  requireCount(args, context, 2, 3);
  elementType(at(args, 0), context);
  const operands = [
    context.cast(at(args, 0), arrayOf(STRING)),
    ...args.slice(1).map((text) => coerce(text, 'string', context)),
  ];
  return nullStrict(STRING, operands, (items: Values, separator: string, ...forNull: string[]) => {
    const texts = items.flatMap((item) => (item as string | null) ?? forNull);
    return joined(texts, separator);
  });
};

const sliceArray: Bind<Expression> = (args, context) => {
  requireCount(args, context, 3);
  const operands = args.map((argument, index) => (index === 0 ? argument : coerce(argument, 'int', context)));
  return nullStrict(
    arrayOf(elementType(at(args, 0), context)),
    operands,
    (items: Values, start: number, length: number) => {
      if (start === 0 || length < 0)
        throw new RowError('BAD_ARGUMENT', 'A slice starts from 1 or -1, and its length is not negative.');
      const first = start > 0 ? start - 1 : items.length + start;
      return first < 0 ? [] : items.slice(first, first + length);
    },
  );
};

const flatten: Bind<Expression> = (args, context) => {
  const argument = onlyArgument(args, context);
  const inner = elementType(argument, context);
  if (inner.kind !== 'array') throw wrongType(argument, 'an array of arrays', context);
  return nullStrict(inner, args, (arrays: Values) =>
    arrays.includes(null) ? null : flattened(arrays as Values[]),
  );
};

const arrayRepeat: Bind<Expression> = (args, context) => {
  requireCount(args, context, 2);
  const [value, count] = [at(args, 0), coerce(at(args, 1), 'int', context)];
  return {
    type: arrayOf(value.type),
    evaluate(row) {
      const length = count.evaluate(row) as number | null;
      if (length === null) return null;
      const item = value.evaluate(row);
      // The item may be an array itself, and later steps pay for every copy.
      requireArrayRoom(length);
      requireStringRoom(length * keyOf(item).length);
      return new Array<Value>(Math.max(length, 0)).fill(item);
    },
  };
};

/** A position past either end fills the gap with nulls. */
function inserted(items: Values, position: number, value: Value): Values {
  if (position === 0)
    throw new RowError('BAD_ARGUMENT', 'array_insert counts from 1, or from -1 at the end.');
  requireArrayRoom(Math.max(Math.abs(position), items.length + 1));
  const gap = new Array<Value>(Math.max(Math.abs(position) - items.length - 1, 0)).fill(null);
  return position > 0
    ? [...items, ...gap].toSpliced(position - 1, 0, value)
    : [...gap, ...items].toSpliced(gap.length + items.length + position + 1, 0, value);
}

const arrayInsert: Bind<Expression> = (args, context) => {
  requireCount(args, context, 3);
  const [array, value] = withElement([at(args, 0), at(args, 2)], context);
  // The value may be null, so it travels in a list of one.
  const boxed: Expression = { type: array.type, evaluate: (row) => [value.evaluate(row)] };
  return nullStrict(
    array.type,
    [array, coerce(at(args, 1), 'int', context), boxed],
    (items: Values, position: number, [item = null]: Values) => inserted(items, position, item),
  );
};

/** A row for each position, with nulls where an array has run out. */
export function zipped(arrays: readonly Values[]): Values[] {
  const length = Math.max(0, ...arrays.map((items) => items.length));
  requireStringRoom(length * arrays.length);
  return Array.from({ length }, (_, index) => arrays.map((items) => items[index] ?? null));
}

const zipArrays: Bind<Expression> = (args, context) => {
  const names = context.argumentNames();
  const fields = args.map((array, index) => ({
    name: names[index] ?? String(index),
    type: elementType(array, context),
  }));
  return nullStrict(arrayOf({ kind: 'struct', fields }), args, (...arrays: Values[]) => zipped(arrays));
};

export const ARRAYS: readonly FunctionDefinition[] = [
  scalar('array(a, ...)', 'An array of the values.', makeArray),
  scalar('size(array)', 'The number of elements or entries; -1 for null.', size(-1), {
    names: ['cardinality'],
  }),
  scalar('array_size(array)', 'The number of elements; null for null.', size(null)),
  scalar(
    'array_contains(array, value)',
    'Whether it holds the value; null if it may, as a null.',
    searching(BOOLEAN, (items, isWanted) => items.some(isWanted) || (items.includes(null) ? null : false)),
  ),
  scalar(
    'array_position(array, value)',
    'The position of the value from 1, or 0.',
    searching(LONG, (items, isWanted) => BigInt(items.findIndex(isWanted) + 1)),
  ),
  scalar(
    'array_remove(array, value)',
    'Without that value.',
    searching(undefined, (items, isWanted) => items.filter((item) => !isWanted(item))),
  ),
  scalar(
    'array_append(array, value)',
    'With the value at the end.',
    adding((items, value) => [...items, value]),
  ),
  scalar(
    'array_prepend(array, value)',
    'With the value at the start.',
    adding((items, value) => [value, ...items]),
  ),
  scalar(
    'array_compact(array)',
    'Without nulls.',
    onArray(() => (items) => items.filter((item) => item !== null)),
  ),
  scalar(
    'array_distinct(array)',
    'Without repeats.',
    onArray(() => distinctItems),
  ),
  scalar(
    'array_union(a, b)',
    'The elements of either, once each.',
    onArrays((left, right) => distinctItems(flattened([left, right])), { count: 2 }),
  ),
  scalar(
    'array_intersect(a, b)',
    'The elements of both, once each.',
    onArrays((left, right) => distinctItems(left.filter(sharedWith(right, true))), { count: 2 }),
  ),
  scalar(
    'array_except(a, b)',
    'The elements of a that are not in b, once each.',
    onArrays((left, right) => distinctItems(left.filter(sharedWith(right, false))), { count: 2 }),
  ),
  scalar(
    'arrays_overlap(a, b)',
    'Whether they share an element.',
    onArrays(overlap, { count: 2, result: BOOLEAN }),
  ),
  scalar('array_max(array)', 'The greatest element.', extreme(1)),
  scalar('array_min(array)', 'The least element.', extreme(-1)),
  scalar('sort_array(array[, ascending])', 'Sorted, with nulls as the least.', sortArray),
  scalar('array_join(array, separator[, forNull])', 'The elements as one string.', arrayJoin),
  scalar(
    'slice(array, start, length)',
    'A part, from a start that counts from 1, or back from the end.',
    sliceArray,
  ),
  scalar('flatten(arrays)', 'One array of an array of arrays.', flatten),
  scalar('array_repeat(value, count)', 'The value, that many times.', arrayRepeat),
  scalar(
    'array_insert(array, position, value)',
    'With the value at a position that counts from 1, or from -1 at the end.',
    arrayInsert,
  ),
  scalar('arrays_zip(array, ...)', 'An array of structs, each with one element of every array.', zipArrays),
  scalar(
    'sequence(start, stop[, step])',
    'Integers, dates or timestamps from start to stop, inclusive.',
    sequence,
  ),
];
