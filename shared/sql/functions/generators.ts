import { at } from '../../core/collections.ts';
import { InvalidExpression, RowError } from '../../core/errors.ts';
import type { Column, Value } from '../../core/values/types.ts';
import { constant, constantValue, type Values } from '../expression.ts';
import { LIMITS } from '../limits.ts';
import { arrayOf, INT, LONG } from '../types/coercion.ts';
import type { Bind, FunctionDefinition, Generator } from './definition.ts';
import { steps } from './sequence.ts';
import {
  elementType,
  integer,
  MANY,
  onlyArgument,
  requireCount,
  strict,
  unify,
  wrongType,
} from './signature.ts';

const explode: Bind<Generator> = (args, context) => {
  const argument = onlyArgument(args, context);
  const { type, evaluate } = argument;
  const items = (row: Values): Values => (evaluate(row) ?? []) as Values;
  if (type.kind !== 'map') {
    return {
      columns: [{ name: 'col', type: elementType(argument, context) }],
      generate: (row) => items(row).map((item) => [item]),
    };
  }
  const columns: Column[] = [
    { name: 'key', type: type.key },
    { name: 'value', type: type.value },
  ];
  return { columns, generate: (row) => items(row) as Values[] };
};

const explodeWithPosition: Bind<Generator> = (args, context) => {
  const { columns, generate } = explode(args, context);
  return {
    columns: [{ name: 'pos', type: INT }, ...columns],
    generate: (row) => generate(row).map((values, index) => [index, ...values]),
  };
};

const inline: Bind<Generator> = (args, context) => {
  const { columns, generate } = explode(args, context);
  const { type } = at(columns, 0);
  if (type.kind !== 'struct' || columns.length > 1)
    throw wrongType(at(args, 0), 'an array of structs', context);
  const nulls = type.fields.map((): Value => null);
  return {
    columns: type.fields,
    generate: (row) => generate(row).map(([fields]) => (fields ?? nulls) as Values),
  };
};

const stack: Bind<Generator> = (args, context) => {
  requireCount(args, context, 2, MANY);
  const height = Number(constantValue(integer(at(args, 0), context), 'The number of rows'));
  if (!(height > 0 && height <= LIMITS.arrayLength))
    throw new InvalidExpression(`The number of rows is from 1 to ${LIMITS.arrayLength}.`);
  const width = Math.ceil((args.length - 1) / height);
  const columns = Array.from({ length: width }, (_, column) =>
    unify(
      args.slice(1).filter((__, index) => index % width === column),
      context,
      false,
    ),
  );
  return {
    columns: columns.map(({ type }, index) => ({ name: `col${index}`, type })),
    generate: (row) =>
      Array.from({ length: height }, (_, index) =>
        columns.map((column) => column.args[index]?.evaluate(row) ?? null),
      ),
  };
};

const range: Bind<Generator> = (args, context) => {
  // The fourth is Spark's number of partitions, which changes no row.
  requireCount(args, context, 1, 4);
  const { evaluate } = strict(['long', 'long', 'long?', 'int?'], arrayOf(LONG), (start, end, step = 1n) => {
    if (step === 0n) throw new RowError('BAD_ARGUMENT', "A range's step cannot be 0.");
    return (step > 0n ? start < end : start > end) ? steps(start, step > 0n ? end - 1n : end + 1n, step) : [];
  })(args.length === 1 ? [constant(LONG, 0n), ...args] : args, context);
  return {
    columns: [{ name: 'id', type: LONG }],
    generate: (row) => ((evaluate(row) ?? []) as Values).map((id) => [id]),
  };
};

/** Each has a twin, such as `explode_outer`, that keeps a row with nulls where there is nothing to explode. */
function generator(
  name: string,
  parameter: string,
  summary: string,
  bind: Bind<Generator>,
): FunctionDefinition {
  return {
    kind: 'generator',
    usage: `${name}(${parameter})`,
    names: [`${name}_outer`],
    parameterNames: [name === 'inline' ? 'input' : 'collection'],
    summary,
    bind,
  };
}

export const GENERATORS: readonly FunctionDefinition[] = [
  generator(
    'explode',
    'array or map',
    'A row for each element. The outer form gives one of nulls if there is none.',
    explode,
  ),
  generator('posexplode', 'array or map', 'The same, with the position from 0.', explodeWithPosition),
  generator('inline', 'structs', 'A row for each struct, with a column for each field.', inline),
  {
    kind: 'generator',
    usage: 'stack(count, a, ...)',
    summary: 'The values, dealt into that many rows.',
    bind: stack,
  },
  {
    kind: 'generator',
    usage: 'range([start, ]end[, step])',
    summary: 'A row for each id from start, or 0, up to but not including end.',
    bind: range,
  },
];
