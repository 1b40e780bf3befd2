import { Misfit } from '../../core/errors.ts';
import { Decimal } from '../../core/values/decimal.ts';
import { valueText } from '../../core/values/text.ts';
import { type DataType, isFloating } from '../../core/values/types.ts';
import {
  type CellOptions,
  type CellWriter,
  type Fit,
  floatingWriter,
  misfit,
  numericWriter,
  outOfRange,
  requireWellFormed,
  temporalWriter,
  tooLong,
  wouldRound,
} from '../sql/cells.ts';
import type { TableColumn } from '../sql/table.ts';
import type { OracleSinkSettings } from './settings.ts';
import { boundsOf, MAX_DIGITS, MAX_TEXT_BYTES } from './types.ts';

/** Oracle rounds numbers and times, and makes empty text null, all without an error. */
export function cellWriter(
  type: DataType,
  column: TableColumn,
  options: CellOptions,
  onEmpty: OracleSinkSettings['onEmpty'],
): CellWriter {
  const write = plainWriter({ type, column, ...options });
  return (value) => {
    const text = write(value);
    if (text !== '') return text;
    if (options.isKey)
      throw misfit(
        column,
        'EMPTY_VALUE',
        'is a key, and Oracle takes an empty value for null. Give it a value in a SQL step.',
      );
    if (onEmpty === 'setNull') return null;
    throw misfit(
      column,
      'EMPTY_VALUE',
      'would store an empty value as null. To allow that, set the sink\'s onEmpty to "setNull".',
    );
  };
}

function plainWriter(fit: Fit): CellWriter {
  const { name, baseType, castType, declaredType } = fit.column;
  switch (baseType) {
    case 'numeric':
    case 'decfloat':
      return numberWriter(fit);
    case 'float4':
    case 'float8':
      return binaryFloatWriter(fit);
    case 'timestamp':
    case 'timestamptz': {
      const write = temporalWriter(fit);
      return (value) =>
        write(value)
          ?.replace(/\+00$/, '+00:00')
          .slice(0, castType === 'date' ? 19 : undefined) ?? null;
    }
    case 'bytea':
      return bytesWriter(fit);
    case 'text':
      return textWriter(fit);
    default:
      throw new Misfit(
        'UNSUPPORTED_COLUMN',
        `Column "${name}" is ${declaredType}, which the sink cannot write. Change its type, or leave it out with resultFields.`,
      );
  }
}

function numberWriter(fit: Fit): CellWriter {
  const { column } = fit;
  const write = numericWriter(fit, boundsOf(column));
  // The precision of a float is declared in bits.
  const digits = column.castType === 'float' ? Math.ceil(column.modifier * Math.log10(2)) : MAX_DIGITS;
  const mayRound = fit.mayRound || (isFloating(fit.type) && !fit.isKey);
  return (value) => {
    if (typeof value === 'number' && !Number.isFinite(value))
      throw misfit(column, 'BAD_VALUE', 'cannot hold NaN or infinity. Make it binary_double.');
    const text = write(value) as string;
    if (text.length <= digits) return text;
    if (/^-?(\d{127}|0\.0{130}0*[1-9])/.test(text)) throw outOfRange(fit);
    const significant = text.replace(/[-.]/g, '').replace(/^0+|0+$/g, '');
    if (significant.length > digits && !mayRound) throw wouldRound(fit);
    return text;
  };
}

function binaryFloatWriter(fit: Fit): CellWriter {
  const write = floatingWriter(fit);
  return (value) => {
    const text = write(value);
    const overflows = fit.column.baseType === 'float4' && !Number.isFinite(Math.fround(Number(text)));
    if (overflows && Decimal.parse(text ?? '')) throw outOfRange(fit);
    return text;
  };
}

function bytesWriter({ type, column }: Fit): CellWriter {
  return (value) => {
    const bytes = Buffer.isBuffer(value) ? value : Buffer.from(valueText(value, type));
    if (column.castType === 'raw' && bytes.length > column.modifier) throw tooLong(column);
    return bytes.toString('hex');
  };
}

/** A length in bytes depends on the database's character set, so the server has the last word on that. */
function textWriter({ type, column }: Fit): CellWriter {
  const { castType, modifier } = column;
  const maxBytes = modifier > MAX_TEXT_BYTES ? 32_767 : MAX_TEXT_BYTES;
  const isTooLong = (text: string): boolean =>
    (text.length > modifier && [...text].length > modifier) || Buffer.byteLength(text) > maxBytes;
  return (value) => {
    const text = valueText(value, type);
    requireWellFormed(text, column);
    if (!castType.endsWith('clob') && isTooLong(text)) throw tooLong(column);
    if (castType.endsWith('char') && text.endsWith(' '))
      throw misfit(column, 'BAD_VALUE', 'cannot tell a space at the end from its padding. Make it varchar2.');
    return text;
  };
}
