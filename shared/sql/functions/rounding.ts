import { at } from '../../core/collections.ts';
import { InvalidExpression } from '../../core/errors.ts';
import { Decimal, type Rounding } from '../../core/values/decimal.ts';
import { type DecimalType, isInteger } from '../../core/values/types.ts';
import { overflow } from '../errors.ts';
import { constant, constantValue, type Expression, nullStrict } from '../expression.ts';
import { cast, fitInteger, saturate } from '../types/cast.ts';
import { LONG } from '../types/coercion.ts';
import {
  asDecimalType,
  checkedDecimal,
  decimalType,
  implicitDecimalType,
  MAX_PRECISION,
} from '../types/decimal-types.ts';
import { type Bind, type CallContext, type FunctionDefinition, scalar } from './definition.ts';
import { coerce, numeric, requireCount } from './signature.ts';

const MAX_PLACES = 1000;

function placesOf(args: readonly Expression[], context: CallContext): number | null {
  requireCount(args, context, 1, 2);
  const places = args[1] ? constantValue(coerce(args[1], 'int', context), 'The number of places') : 0;
  if (Math.abs(Number(places)) > MAX_PLACES)
    throw new InvalidExpression(`The number of places is at most ${MAX_PLACES}.`);
  return places as number | null;
}

function roundDecimal(
  operand: Expression,
  places: number,
  rounding: Rounding,
  context: CallContext,
): Expression {
  const type = roundedType(asDecimalType(operand.type), places);
  return nullStrict(type, [operand], (value: Decimal) =>
    checkedDecimal(value.toScale(Math.min(places, value.scale), rounding), type, `"${context.name}"`),
  );
}

function roundedType(type: DecimalType, places: number): DecimalType {
  if (!type.bounds) return type;
  const whole = type.bounds.precision - type.bounds.scale + 1;
  if (places < 0) return decimalType(Math.max(whole, 1 - places), 0);
  const scale = Math.min(type.bounds.scale, places);
  return decimalType(whole + scale, scale);
}

function round(rounding: Rounding): Bind<Expression> {
  return (args, context) => {
    const places = placesOf(args, context);
    const operand = numeric(at(args, 0), context);
    const { type } = operand;
    if (places === null) return constant(type, null);
    if (type.kind === 'decimal') return roundDecimal(operand, places, rounding, context);
    return nullStrict(type, [operand], (value: number | bigint) => {
      // A double is rounded by its shortest decimal spelling, so 2.675 goes up to 2.68.
      const rounded = Decimal.parse(String(value))?.toScale(
        isInteger(type) ? Math.min(places, 0) : places,
        rounding,
      );
      if (!rounded) return value;
      if (!isInteger(type)) return (type.kind === 'float' ? Math.fround : Number)(Number(rounded.toString()));
      const fitted = fitInteger(rounded.unscaled, type.kind);
      if (fitted === null) throw overflow(`"${context.name}"`, type.kind);
      return fitted;
    });
  };
}

function towards(rounding: 'floor' | 'ceiling'): Bind<Expression> {
  const roundDouble = rounding === 'floor' ? Math.floor : Math.ceil;
  return (args, context) => {
    const places = placesOf(args, context);
    if (places === null) throw new InvalidExpression('The number of places cannot be null.');
    const operand = numeric(at(args, 0), context);
    const { type } = operand;
    if (type.kind === 'decimal') {
      const isWholeAlready = args.length === 1 && type.bounds?.scale === 0;
      return isWholeAlready ? operand : roundDecimal(operand, places, rounding, context);
    }
    if (args.length === 2) {
      const decimal = cast(operand, implicitDecimalType(type), context);
      return roundDecimal(decimal, Math.min(places, MAX_PRECISION), rounding, context);
    }
    if (isInteger(type)) return cast(operand, LONG, context);
    return nullStrict(LONG, [operand], (value: number) => saturate(roundDouble(value), 'long'));
  };
}

export const ROUNDING: readonly FunctionDefinition[] = [
  scalar('round(x[, places])', 'Rounds, with halves away from zero.', round('halfUp')),
  scalar('bround(x[, places])', 'Rounds, with halves to the even neighbour.', round('halfEven')),
  scalar('floor(x[, places])', 'Rounds down.', towards('floor')),
  scalar('ceil(x[, places])', 'Rounds up.', towards('ceiling'), { names: ['ceiling'] }),
];
