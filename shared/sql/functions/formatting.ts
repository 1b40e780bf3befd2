import { at } from '../../core/collections.ts';
import { InvalidExpression } from '../../core/errors.ts';
import { Decimal } from '../../core/values/decimal.ts';
import {
  type DataType,
  isInteger,
  isNested,
  isNumeric,
  isTemporal,
  type Present,
  typeName,
  type Value,
} from '../../core/values/types.ts';
import type { Expression } from '../expression.ts';
import { STRING } from '../types/coercion.ts';
import { sparkText } from '../types/to-text.ts';
import { type Bind, type FunctionDefinition, scalar } from './definition.ts';
import { coerce, compiled, MANY, requireCount } from './signature.ts';

type Writer = (values: readonly Value[]) => string;

interface Specifier {
  readonly flags: string;
  readonly width: number;
  readonly precision: number | undefined;
  readonly conversion: string;
}

const SPECIFIER = /%(?:(\d+)\$)?([-+ 0,]*)(\d{1,4})?(?:\.(\d{1,3}))?(.?)|[^%]+/gs;

export function withSeparators(digits: string, groupSize = 3): string {
  const [whole = '', fraction] = digits.split('.');
  const grouped =
    groupSize > 0 ? whole.replace(new RegExp(String.raw`\B(?=(\d{${groupSize}})+$)`, 'g'), ',') : whole;
  return grouped + (fraction === undefined ? '' : `.${fraction}`);
}

/** Compiles the part of Java's `String.format` that is used for data: %s, %d, %f, %x and %%. */
function compileFormat(format: string, types: readonly DataType[]): Writer {
  let next = 0;
  const writers = [...format.matchAll(SPECIFIER)].map(
    ([piece, position, flags = '', width, precision, conversion]): Writer => {
      if (conversion === undefined || piece === '%%' || piece === '%n')
        return () => ({ '%%': '%', '%n': '\n' })[piece] ?? piece;
      const index = position ? Number(position) - 1 : next++;
      const type = types[index];
      if (!type) throw new InvalidExpression(`The format's ${piece} has no argument.`);
      const specifier = {
        flags,
        width: Number(width ?? 0),
        precision: precision ? Number(precision) : undefined,
        conversion,
      };
      requireFit(specifier, type, piece);
      return (values) => {
        const value = values[index] ?? null;
        const text = value === null ? 'null'.slice(0, specifier.precision) : valueIn(specifier, value, type);
        const cased = /[SX]/.test(conversion) ? text.toUpperCase() : text;
        return flags.includes('-') ? cased.padEnd(specifier.width) : cased.padStart(specifier.width);
      };
    },
  );
  return (values) => writers.map((write) => write(values)).join('');
}

function requireFit({ conversion }: Specifier, type: DataType, piece: string): void {
  const fits: Record<string, boolean> = {
    s: !isTemporal(type) && !isNested(type) && type.kind !== 'binary',
    d: isInteger(type),
    x: type.kind === 'int' || type.kind === 'long',
    f: isNumeric(type) && !isInteger(type),
  };
  const fit = fits[conversion.replace(/[SX]/, (letter) => letter.toLowerCase())];
  if (fit === undefined)
    throw new InvalidExpression(`The format's ${piece} is not supported. Use %s, %d, %f or %x.`);
  if (!fit && type.kind !== 'null')
    throw new InvalidExpression(`The format's ${piece} cannot write ${typeName(type)}. Cast it first.`);
}

function valueIn({ flags, width, precision, conversion }: Specifier, value: Present, type: DataType): string {
  if (/s/i.test(conversion)) return sparkText(value, type).slice(0, precision);
  const fill = (digits: string, sign = ''): string =>
    sign + digits.padStart(flags.includes('0') ? width - sign.length : 0, '0');
  if (/x/i.test(conversion))
    return fill(BigInt.asUintN(type.kind === 'long' ? 64 : 32, BigInt(value as number)).toString(16));

  const isNegative = String(value).startsWith('-') || Object.is(value, -0);
  const sign = isNegative ? '-' : (['+', ' '].find((flag) => flags.includes(flag)) ?? '');
  const magnitude = Decimal.parse(String(value).replace(/^-/, ''));
  if (!magnitude) return Number.isNaN(value) ? 'NaN' : `${sign}Infinity`;
  const digits = magnitude.toScale(conversion === 'f' ? (precision ?? 6) : 0).toString();
  return fill(flags.includes(',') ? withSeparators(digits) : digits, sign);
}

const formatString: Bind<Expression> = (args, context) => {
  requireCount(args, context, 1, MANY);
  const [format, values] = [coerce(at(args, 0), 'string', context), args.slice(1)];
  const writerFor = compiled(format, 'format', (text) =>
    compileFormat(
      text,
      values.map(({ type }) => type),
    ),
  );
  return {
    type: STRING,
    evaluate(row) {
      const text = format.evaluate(row);
      return text === null ? null : writerFor(text as string)(values.map(({ evaluate }) => evaluate(row)));
    },
  };
};

export const FORMATTING: readonly FunctionDefinition[] = [
  scalar(
    'format_string(format, a, ...)',
    'Fills in %s, %d, %f and %x, with flags, width and precision.',
    formatString,
    { names: ['printf'] },
  ),
];
