import { type DataType, typeName } from '../../core/values/types.ts';
import { constant, type Expression } from '../expression.ts';
import { parseType } from '../syntax/type-names.ts';
import { isZoneless, STRING } from '../types/coercion.ts';
import { type Bind, type FunctionDefinition, scalar } from './definition.ts';
import { onlyArgument } from './signature.ts';

function castFunction(name: string): FunctionDefinition {
  return scalar(`${name}(x)`, `The same as cast(x as ${name}).`, (args, context) =>
    context.cast(onlyArgument(args, context), parseType(name)),
  );
}

const SPARK_NAMES: Readonly<Record<string, string>> = {
  byte: 'tinyint',
  short: 'smallint',
  long: 'bigint',
  datetime: 'timestamp',
  null: 'void',
  jsonobject: 'string',
  jsonarray: 'string',
};

export function sparkTypeName(type: DataType): string {
  if (type.kind === 'array') return `array<${sparkTypeName(type.element)}>`;
  if (type.kind === 'map') return `map<${sparkTypeName(type.key)},${sparkTypeName(type.value)}>`;
  if (type.kind === 'struct')
    return `struct<${type.fields.map((field) => `${field.name}:${sparkTypeName(field.type)}`).join()}>`;
  return isZoneless(type) ? 'timestamp_ntz' : (SPARK_NAMES[type.kind] ?? typeName(type));
}

const typeOf: Bind<Expression> = (args, context) =>
  constant(STRING, sparkTypeName(onlyArgument(args, context).type));

export const CONVERSIONS: readonly FunctionDefinition[] = [
  ...[
    'boolean',
    'tinyint',
    'smallint',
    'int',
    'bigint',
    'float',
    'double',
    'decimal',
    'string',
    'binary',
    'date',
    'timestamp',
  ].map(castFunction),
  scalar('typeof(x)', 'The name of the type.', typeOf),
];
