import { at } from '../../core/collections.ts';
import type { Column, Value } from '../../core/values/types.ts';
import type { Values } from '../expression.ts';
import { INT } from '../types/coercion.ts';
import type { Bind, FunctionDefinition, Generator } from './definition.ts';
import { elementType, onlyArgument, wrongType } from './signature.ts';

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

/** Each has a twin, such as `explode_outer`, that keeps a row with nulls where there is nothing to explode. */
function generator(
  name: string,
  parameter: string,
  summary: string,
  bind: Bind<Generator>,
): FunctionDefinition {
  return { kind: 'generator', usage: `${name}(${parameter})`, names: [`${name}_outer`], summary, bind };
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
];
