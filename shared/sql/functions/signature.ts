import { at } from '../../core/collections.ts';
import { InvalidExpression, RowError } from '../../core/errors.ts';
import {
  type DataType,
  type IntegerKind,
  isInteger,
  isNested,
  isNumeric,
  isTemporal,
  isText,
  type Present,
  typeName,
  type Value,
  type ValueOf,
} from '../../core/values/types.ts';
import { type Expression, nullStrict } from '../expression.ts';
import { cast } from '../types/cast.ts';
import { commonType, DOUBLE, INT } from '../types/coercion.ts';
import type { Bind, BoundLambda, CallContext } from './definition.ts';

/** Checking and converting arguments, shared by the functions' declarations. */

export const MANY: number = Number.POSITIVE_INFINITY;

export type ParameterKind = 'boolean' | 'int' | 'long' | 'double' | 'string' | 'binary' | 'date' | 'datetime';
type Parameter = ParameterKind | `${ParameterKind}?`;

type ArgumentOf<Declared> = Declared extends `${infer Kind extends ParameterKind}?`
  ? ValueOf[Kind] | undefined
  : ValueOf[Declared & ParameterKind];

export type ArgumentsOf<Parameters extends readonly Parameter[]> = {
  -readonly [Index in keyof Parameters]: ArgumentOf<Parameters[Index]>;
};

/** The types that Spark converts to a parameter's type without being asked. */
const ACCEPTS: Readonly<Record<ParameterKind, (type: DataType) => boolean>> = {
  boolean: () => false,
  int: (type) => isNumeric(type) || isText(type),
  long: (type) => isNumeric(type) || isText(type),
  double: (type) => isNumeric(type) || isText(type),
  string: (type) => !isNested(type),
  binary: isText,
  date: (type) => isTemporal(type) || isText(type),
  datetime: (type) => isTemporal(type) || isText(type),
};

/** A function with fixed parameter types that is null when any argument is. `?` marks an optional one. */
export function strict<const Parameters extends readonly Parameter[]>(
  parameters: Parameters,
  result: ParameterKind | DataType,
  compute: (...args: ArgumentsOf<Parameters>) => Value,
): Bind<Expression> {
  return strictIn(parameters, result, () => compute);
}

/** The same for a function that first looks at its call, for the time zone or a constant argument. */
export function strictIn<const Parameters extends readonly Parameter[]>(
  parameters: Parameters,
  result: ParameterKind | DataType,
  prepare: (context: CallContext, args: readonly Expression[]) => (...args: ArgumentsOf<Parameters>) => Value,
): Bind<Expression> {
  return (args, context) => {
    requireCount(
      args,
      context,
      parameters.filter((parameter) => !parameter.endsWith('?')).length,
      parameters.length,
    );
    const converted = args.map((argument, index) =>
      coerce(argument, at(parameters, index).replace('?', '') as ParameterKind, context),
    );
    const compute = prepare(context, converted) as unknown as (...values: Present[]) => Value;
    return nullStrict(typeof result === 'string' ? { kind: result } : result, converted, compute);
  };
}

export function requireCount(
  args: readonly unknown[],
  { name }: CallContext,
  least: number,
  most = least,
): void {
  if (args.length >= least && args.length <= most) return;
  const range = most === MANY ? `at least ${least}` : `${least} to ${most}`;
  const wanted = least === most ? String(least) : range;
  throw new InvalidExpression(
    `"${name}" takes ${wanted} argument${wanted === '1' ? '' : 's'}, but is given ${args.length}.`,
  );
}

export function onlyArgument(args: readonly Expression[], context: CallContext): Expression {
  requireCount(args, context, 1);
  return at(args, 0);
}

export function wrongType(
  argument: Expression,
  wanted: string,
  { name }: { readonly name: string },
): InvalidExpression {
  return new InvalidExpression(`"${name}" needs ${wanted}, but is given ${typeName(argument.type)}.`);
}

export function coerce(
  argument: Expression,
  kind: ParameterKind,
  context: Pick<CallContext, 'name' | 'timeZone' | 'clock'>,
): Expression {
  const { type } = argument;
  if (type.kind !== kind && type.kind !== 'null' && !ACCEPTS[kind](type))
    throw wrongType(argument, kind, context);
  return cast(argument, { kind }, context);
}

/** A number of any type. Text and an untyped null count as doubles. */
export function numeric(argument: Expression, context: CallContext): Expression {
  if (isNumeric(argument.type)) return argument;
  if (isText(argument.type) || argument.type.kind === 'null') return cast(argument, DOUBLE, context);
  throw wrongType(argument, 'a number', context);
}

/** An integer of any width. An untyped null counts as an int. */
export function integer(
  argument: Expression,
  context: CallContext,
): Expression & { readonly type: { kind: IntegerKind } } {
  const type = argument.type.kind === 'null' ? INT : argument.type;
  if (!isInteger(type)) throw wrongType(argument, 'an integer', context);
  return { ...argument, type };
}

export function elementType(array: Expression, context: CallContext): DataType {
  if (array.type.kind === 'null') return array.type;
  if (array.type.kind !== 'array') throw wrongType(array, 'an array', context);
  return array.type.element;
}

export type MapType = Extract<DataType, { kind: 'map' }>;

export function mapType(argument: Expression, context: CallContext): MapType {
  if (argument.type.kind !== 'map') throw wrongType(argument, 'a map', context);
  return argument.type;
}

/** Binds the call's one lambda to parameters of these types. */
export function onlyLambda(
  { name, lambdas: [lambda, another] }: CallContext,
  types: readonly DataType[],
): BoundLambda {
  if (!lambda || another) throw new InvalidExpression(`"${name}" takes one lambda, such as x -> x + 1.`);
  return lambda(types);
}

/** Converts all the expressions to one type that holds them. */
export function unify(
  args: readonly Expression[],
  context: CallContext,
  viaText = true,
): { type: DataType; args: Expression[] } {
  const type = commonType(
    args.map((argument) => argument.type),
    `The values of "${context.name}"`,
    viaText,
  );
  return { type, args: args.map((argument) => cast(argument, type, context)) };
}

/**
 * Compiles an argument such as a pattern. A constant one is compiled now, so that a bad one refuses the
 * query; a bad one that comes from a row fails that row.
 */
export function compiled<Compiled>(
  argument: Expression | undefined,
  what: string,
  compile: (text: string) => Compiled,
): (text: string) => Compiled {
  const fixed = argument?.isConstant ? argument.evaluate([]) : null;
  let last = typeof fixed === 'string' ? { text: fixed, compiled: compile(fixed) } : undefined;
  return (text) => {
    try {
      if (last?.text !== text) last = { text, compiled: compile(text) };
      return last.compiled;
    } catch (error) {
      // The refusal may quote the text, which here is a row's value.
      throw error instanceof InvalidExpression
        ? new RowError('BAD_ARGUMENT', `The row holds an invalid ${what}.`)
        : error;
    }
  };
}
