import { at } from '../../core/collections.ts';
import { InvalidExpression } from '../../core/errors.ts';
import type { DataType, Value } from '../../core/values/types.ts';
import { constant, constantValue } from '../expression.ts';
import { DOUBLE, INT } from '../types/coercion.ts';
import {
  type Aggregate,
  aggregateFunction,
  type Bind,
  type FunctionDefinition,
  type Partition,
  type WindowFunction,
} from './definition.ts';
import { coerce, onlyArgument, requireCount } from './signature.ts';

function ranking(type: DataType, compute: WindowFunction['compute']): Bind<WindowFunction> {
  return (args, context) => {
    // Spark lets the ranks repeat the keys of their order as arguments, and ignores them.
    if (!context.name.endsWith('rank')) requireCount(args, context, 0);
    return { type, compute };
  };
}

export const ROW_NUMBER: WindowFunction = {
  type: INT,
  compute: ({ rows }) => rows.map((_, index) => index + 1),
};

function denseRanks({ peerStarts }: Partition): number[] {
  let rank = 0;
  return peerStarts.map((start, index) => (start === index ? ++rank : rank));
}

const ntile: Bind<WindowFunction> = (args, context) => {
  const count = coerce(onlyArgument(args, context), 'int', context);
  const buckets = Number(constantValue(count, 'The number of buckets'));
  if (!(buckets > 0)) throw new InvalidExpression('The number of buckets is at least 1.');
  return {
    type: INT,
    compute({ rows }) {
      // The first buckets take one extra row each, until the remainder is used up.
      const [size, larger] = [Math.floor(rows.length / buckets), rows.length % buckets];
      const inLarger = larger * (size + 1);
      return rows.map(
        (_, index) =>
          1 + Math.floor(index < inLarger ? index / (size + 1) : larger + (index - inLarger) / size),
      );
    },
  };
};

function neighbour(direction: 1 | -1): Bind<WindowFunction> {
  return (args, context) => {
    requireCount(args, context, 1, 3);
    const source = at(args, 0);
    const offset =
      direction * Number(args[1] ? constantValue(coerce(args[1], 'int', context), 'The offset') : 1);
    const fallback = context.cast(args[2] ?? constant(source.type, null), source.type);
    return {
      type: source.type,
      compute(partition) {
        const [values, fallbacks] = [partition.evaluate(source), partition.evaluate(fallback)];
        const counted =
          context.ignoreNulls && offset !== 0 ? values.filter((value) => value !== null) : values;
        let before = 0;
        return values.map((own, index): Value => {
          const isCounted = counted === values || own !== null;
          const found = counted[before + offset - Number(!isCounted && offset > 0)];
          before += Number(isCounted);
          return found === undefined ? (fallbacks[index] ?? null) : found;
        });
      },
    };
  };
}

const nthValue: Bind<Aggregate> = (args, context) => {
  requireCount(args, context, 2);
  const position = Number(constantValue(coerce(at(args, 1), 'int', context), 'The position'));
  if (!(position > 0)) throw new InvalidExpression('The position counts from 1.');
  return {
    type: at(args, 0).type,
    args: args.slice(0, 1),
    start() {
      let seen = 0;
      let found: Value = null;
      return {
        add([value = null]) {
          if ((value !== null || !context.ignoreNulls) && ++seen === position) found = value;
        },
        result: () => found,
      };
    },
  };
};

function define(usage: string, summary: string, bind: Bind<WindowFunction>): FunctionDefinition {
  return { kind: 'window', usage, summary, bind };
}

export const WINDOWS: readonly FunctionDefinition[] = [
  define('row_number()', 'The position from 1.', ranking(INT, ROW_NUMBER.compute)),
  define(
    'rank()',
    'The position of the first equal row.',
    ranking(INT, ({ peerStarts }) => peerStarts.map((start) => start + 1)),
  ),
  define('dense_rank()', 'The rank, without gaps.', ranking(INT, denseRanks)),
  define(
    'percent_rank()',
    'The rank, from 0 to 1.',
    ranking(DOUBLE, ({ peerStarts }) =>
      peerStarts.map((start) => start / Math.max(peerStarts.length - 1, 1)),
    ),
  ),
  define(
    'cume_dist()',
    'The share of rows up to this one and its equals.',
    ranking(DOUBLE, ({ peerEnds }) => peerEnds.map((end) => (end + 1) / peerEnds.length)),
  ),
  define('ntile(buckets)', 'Which of that many equal buckets the row is in.', ntile),
  define('lag(x[, offset[, default]])', 'x in an earlier row.', neighbour(-1)),
  define('lead(x[, offset[, default]])', 'x in a later row.', neighbour(1)),
  aggregateFunction('nth_value(x, position)', 'x in that row of the frame, counting from 1.', nthValue, {
    needsWindow: true,
  }),
];
