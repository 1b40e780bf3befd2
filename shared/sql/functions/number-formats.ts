import { at } from '../../core/collections.ts';
import { InvalidExpression, RowError } from '../../core/errors.ts';
import { Decimal } from '../../core/values/decimal.ts';
import { isTemporal, isText } from '../../core/values/types.ts';
import { constant, constantValue, type Expression, nullStrict } from '../expression.ts';
import {
  formatNumberAs,
  type NumberPattern,
  numberParser,
  readNumberPattern,
} from '../patterns/number-pattern.ts';
import { STRING } from '../types/coercion.ts';
import { decimalType, implicitDecimalType } from '../types/decimal-types.ts';
import { attempted } from './attempt.ts';
import { dateFormat } from './date-conversion.ts';
import { type Bind, type CallContext, type FunctionDefinition, scalar } from './definition.ts';
import { binaryFormat } from './encodings.ts';
import { withSeparators } from './formatting.ts';
import { coerce, compiled, numeric, requireCount, strict } from './signature.ts';

const MAX_PLACES = 300;

/** Java rounds a double by its exact binary value, but writes no more digits than identify it. */
function decimalToRound(value: number | bigint | Decimal, places: number): Decimal | undefined {
  const shortest = Decimal.parse(String(value));
  const isInexact =
    typeof value === 'number' && shortest && shortest.scale > places && Math.abs(value) < 1e21;
  return isInexact ? Decimal.parse(value.toFixed(100)) : shortest;
}

/** How `format_number` lays out digits. */
interface Layout {
  readonly leastWhole: number;
  readonly groupSize: number;
  readonly leastPlaces: number;
  readonly mostPlaces: number;
}

/** Reads the part of Java's `DecimalFormat` that is digits, commas and a point. */
function readLayout(pattern: string): Layout {
  const [, whole, fraction = ''] =
    (pattern.length <= MAX_PLACES && /^([#,]*[#0][0,]*)(?:\.(?=.)(0*#*))?$/.exec(pattern || '#,##0')) || [];
  if (!whole || whole.endsWith(','))
    throw new InvalidExpression('Write the pattern like #,##0.00#, with no other characters.');
  const zeros = (part: string): number => part.split('0').length - 1;
  return {
    // In a pattern with a point and no zero at all, Java takes the last # before the point as one.
    leastWhole: fraction !== '' && zeros(pattern) === 0 ? 1 : zeros(whole),
    groupSize: whole.includes(',') ? whole.length - whole.lastIndexOf(',') - 1 : 0,
    leastPlaces: zeros(fraction),
    mostPlaces: fraction.length,
  };
}

function laidOut(
  value: number | bigint | Decimal,
  { leastWhole, groupSize, leastPlaces, mostPlaces }: Layout,
): string {
  const rounded = decimalToRound(value, mostPlaces)?.toScale(mostPlaces, 'halfEven').withoutTrailingZeros();
  const sign = String(value).startsWith('-') || Object.is(value, -0) ? '-' : '';
  if (!rounded) return Number.isNaN(value) ? 'NaN' : `${sign}∞`;
  const [whole = '', fraction] = rounded
    .toScale(Math.max(rounded.scale, leastPlaces))
    .toString()
    .replace(/^-?0?/, '')
    .split('.');
  const digits =
    withSeparators(whole.padStart(leastWhole, '0'), groupSize) + (fraction ? `.${fraction}` : '');
  return sign + (digits || '0');
}

const formatNumber: Bind<Expression> = (args, context) => {
  requireCount(args, context, 2);
  const [value, format] = [numeric(at(args, 0), context), at(args, 1)];
  if (isText(format.type)) {
    const layoutFor = compiled(format, 'number pattern', readLayout);
    return nullStrict(STRING, [value, format], (own: number | bigint | Decimal, pattern: string) =>
      laidOut(own, layoutFor(pattern)),
    );
  }
  return nullStrict(
    STRING,
    [value, coerce(format, 'int', context)],
    (own: number | bigint | Decimal, wanted: number) => {
      const places = Math.min(wanted, MAX_PLACES);
      return places < 0
        ? null
        : laidOut(own, { leastWhole: 1, groupSize: 3, leastPlaces: places, mostPlaces: places });
    },
  );
};

function numberPattern(format: Expression, context: CallContext): NumberPattern | undefined {
  const text = constantValue(coerce(format, 'string', context), 'The format');
  return text === null ? undefined : readNumberPattern(text as string);
}

const toNumber: Bind<Expression> = (args, context) => {
  requireCount(args, context, 2);
  const pattern = numberPattern(at(args, 1), context);
  if (!pattern) return constant(decimalType(10, 0), null);
  const parse = numberParser(pattern);
  return strict(['string'], pattern.type, (text) => {
    const value = parse(text);
    if (value) return value;
    throw new RowError(
      'BAD_ARGUMENT',
      'The text does not fit the number format. Use try_to_number to get null instead.',
    );
  })(args.slice(0, 1), context);
};

const toChar: Bind<Expression> = (args, context) => {
  requireCount(args, context, 2);
  const [value, format] = [at(args, 0), at(args, 1)];
  if (isTemporal(value.type)) return dateFormat(args, context);
  if (value.type.kind === 'binary') {
    const named = binaryFormat(format, context);
    return nullStrict(STRING, [value], (bytes: Buffer) => named?.write(bytes) ?? null);
  }
  const pattern = numberPattern(format, context);
  const decimal = context.cast(
    value,
    implicitDecimalType(isText(value.type) ? value.type : numeric(value, context).type),
  );
  return nullStrict(STRING, [decimal], (own: Decimal) => (pattern ? formatNumberAs(own, pattern) : null));
};

export const NUMBER_FORMATS: readonly FunctionDefinition[] = [
  scalar(
    'format_number(x, places or pattern)',
    'Writes a number like 1,234.50, or by a pattern such as #,##0.0#.',
    formatNumber,
  ),
  scalar(
    'to_char(x, format)',
    'Writes a number in a format such as S$9,999.00, a date by a pattern, or binary as hex, base64 or utf-8.',
    toChar,
    { names: ['to_varchar'] },
  ),
  scalar(
    'to_number(text, format)',
    'Reads a decimal in such a format. Text that does not fit fails the row.',
    toNumber,
  ),
  scalar('try_to_number(text, format)', 'The same, or null.', attempted(toNumber)),
];
