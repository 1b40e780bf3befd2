import { type DataType, typeName } from '../../core/values/types.ts';
import { constant, type Expression } from '../expression.ts';
import { parseType } from '../syntax/type-names.ts';
import { STRING } from '../types/coercion.ts';
import { type Bind, type FunctionDefinition, scalar } from './definition.ts';
import { onlyArgument } from './signature.ts';

function castFunction(name: string): FunctionDefinition {
  return scalar(`${name}(x)`, `The same as cast(x as ${name}).`, (args, context) =>
    context.cast(onlyArgument(args, context), parseType(name)),
  );
}

export function sparkTypeName(type: DataType): string {
  const names: Record<string, string> = {
    byte: 'tinyint',
    short: 'smallint',
    long: 'bigint',
    datetime: 'timestamp',
    null: 'void',
    jsonobject: 'string',
    jsonarray: 'string',
  };
  return typeName(type).replace(
    /\b(byte|short|long|datetime|null|jsonobject|jsonarray)\b(?!:)/g,
    (name) => names[name] ?? name,
  );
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
