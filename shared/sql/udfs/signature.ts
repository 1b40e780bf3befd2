import { at } from '../../core/collections.ts';
import { InvalidExpression } from '../../core/errors.ts';
import { type Column, columnIndex, type DataType } from '../../core/values/types.ts';
import type { Udf } from '../../spec/udf.ts';
import type { Expression } from '../expression.ts';
import type { CallContext } from '../functions/definition.ts';
import { requireCount } from '../functions/signature.ts';
import { parseFields, parseType } from '../syntax/type-names.ts';
import { UNBOUNDED } from '../types/decimal-types.ts';

export interface Signature {
  readonly parameters: readonly Column[];
  readonly result: DataType;
}

/** Here a bare `decimal` keeps every digit. Spark's decimal(10,0) would round money to whole units. */
export function signatureOf({ parameters, returns }: Udf): Signature {
  const columns = parameters.trim() === '' ? [] : parseFields(parameters, UNBOUNDED);
  const bad = columns.find(
    ({ name }, index) => !/^[A-Za-z_]\w*$/.test(name) || columnIndex(columns, name) !== index,
  );
  if (bad)
    throw new InvalidExpression(
      `The parameter "${bad.name}" needs a name of its own, of letters, digits and "_".`,
    );
  return { parameters: columns, result: parseType(returns, UNBOUNDED) };
}

/** Arguments are converted as `cast` would convert them. */
export function convertArguments(
  { parameters }: Signature,
  args: readonly Expression[],
  context: CallContext,
): Expression[] {
  requireCount(args, context, parameters.length);
  return args.map((argument, index) => context.cast(argument, at(parameters, index).type));
}
