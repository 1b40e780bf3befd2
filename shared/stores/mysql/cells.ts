import { pad } from '../../core/values/calendar.ts';
import { Decimal } from '../../core/values/decimal.ts';
import { valueText } from '../../core/values/text.ts';
import { type DataType, isTemporal } from '../../core/values/types.ts';
import {
  type CellOptions,
  type CellWriter,
  type Fit,
  floatingWriter,
  integerWriter,
  misfit,
  numericWriter,
  requireWellFormed,
  temporalWriter,
  tooLong,
  wouldRound,
} from '../sql/cells.ts';
import type { TableColumn } from '../sql/table.ts';
import { capacityOf, scaleOf } from './types.ts';

/** Even in strict mode, MySQL rounds fractions and drops trailing spaces without an error. */
export function cellWriter(type: DataType, column: TableColumn, options: CellOptions): CellWriter {
  const fit = { type, column, ...options };
  switch (column.baseType) {
    case 'int8':
      return wholeWriter(fit);
    case 'numeric':
      return finite(fit, numericWriter(fit, { precision: column.modifier, scale: scaleOf(column) ?? 0 }));
    case 'float4':
    case 'float8':
      return finite(fit, approximateWriter(fit));
    case 'date':
    case 'timestamp':
    case 'timestamptz': {
      const write = temporalWriter(fit);
      return (value) =>
        write(value)
          ?.replace(/\+00$/, '')
          .slice(0, column.baseType === 'date' ? 10 : undefined) ?? null;
    }
    case 'bytea':
      return bytesWriter(fit);
    default:
      if (column.castType === 'set') return setWriter(fit);
      return column.castType === 'time' && fit.mayRound ? roundedTimeWriter(fit) : textWriter(fit);
  }
}

function wholeWriter(fit: Fit): CellWriter {
  const capacity = capacityOf(fit.column);
  if (capacity?.kind === 'integer') return integerWriter(fit, capacity.bits, capacity.isUnsigned);
  if (fit.column.castType === 'bit') return integerWriter(fit, fit.column.modifier, true);
  const write = integerWriter(fit, 64);
  return (value) => {
    const year = write(value);
    // The year 24 would become 2024.
    if (Number(year) >= 1901 && Number(year) <= 2155) return year;
    throw misfit(
      fit.column,
      'OUT_OF_RANGE',
      'holds only the years 1901 to 2155. Give the year four digits in a SQL step, or make the column smallint.',
    );
  };
}

function approximateWriter(fit: Fit): CellWriter {
  const [write, scale] = [floatingWriter(fit), scaleOf(fit.column)];
  return (value) => {
    const text = write(value);
    if (scale === undefined) return text;
    const decimal = Decimal.parse(text ?? '');
    if (!decimal || decimal.fitsScale(scale)) return text;
    if (!fit.mayRound) throw wouldRound(fit);
    return decimal.toScale(scale).toString();
  };
}

/** MariaDB would cut the fraction. Text of another form is left for the server to judge. */
function roundedTimeWriter(fit: Fit): CellWriter {
  const write = textWriter(fit);
  const places = fit.column.modifier;
  return (value) => {
    const text = write(value);
    const parts = /^(?:\d{4}-\d\d-\d\d )?(-?)(\d{1,3}):([0-5]\d):([0-5]\d)(\.\d+)?$/.exec(text ?? '');
    if (!parts) return text;
    const [, sign, hours, minutes, seconds, fraction = ''] = parts;
    const exact = Decimal.parse(
      `${Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds)}${fraction}`,
    ) as Decimal;
    const [whole, kept] = exact.toScale(places).toString().split('.');
    const total = Number(whole);
    const clock = [Math.floor(total / 3600), Math.floor(total / 60) % 60, total % 60].map((part) =>
      pad(part, 2),
    );
    return `${sign}${clock.join(':')}${kept ? `.${kept}` : ''}`;
  };
}

function finite({ column }: Fit, write: CellWriter): CellWriter {
  return (value) => {
    if (typeof value !== 'number' || Number.isFinite(value)) return write(value);
    throw misfit(column, 'BAD_VALUE', 'cannot hold NaN or infinity. Make it null in a SQL step.');
  };
}

function bytesWriter({ type, column }: Fit): CellWriter {
  return (value) => {
    const bytes = Buffer.isBuffer(value) ? value : Buffer.from(valueText(value, type));
    if (column.castType === 'binary' && bytes.length < column.modifier)
      throw misfit(column, 'BAD_VALUE', 'would pad the value. Make it varbinary.');
    if (column.modifier > 0 && bytes.length > column.modifier) throw tooLong(column);
    return bytes.toString('hex').toUpperCase();
  };
}

function textWriter(fit: Fit): CellWriter {
  const { type, column } = fit;
  const isBounded = column.castType === 'char' || column.castType === 'varchar';
  const isAltered = alterationTest(fit);
  return (value) => {
    const text = valueText(value, type);
    requireWellFormed(text, column);
    if (isBounded && text.length > column.modifier && [...text].length > column.modifier)
      throw tooLong(column);
    if (isAltered?.(text))
      throw misfit(
        column,
        'BAD_VALUE',
        'would not keep the value as it is. Make it text, or convert the value in a SQL step.',
      );
    return text;
  };
}

/** The server keeps a set's members once each, in the column's order, so the cell is spelled that way too. */
function setWriter(fit: Fit): CellWriter {
  const [write, members] = [textWriter(fit), membersOf(fit.column)];
  return (value) => {
    const text = write(value) ?? '';
    const given = text.split(',');
    const ordered = members.filter((member) => given.includes(member)).join();
    if (!fit.isKey || ordered === text) return ordered;
    throw misfit(
      fit.column,
      'BAD_VALUE',
      'is a key, and would reorder the members of the value. Make it varchar.',
    );
  };
}

function membersOf({ declaredType }: TableColumn): string[] {
  return [...declaredType.matchAll(/'((?:[^']|'')*)'/g)].map(([, member = '']) =>
    member.replaceAll("''", "'").replaceAll('\\\\', '\\'),
  );
}

function alterationTest({ type, column, mayRound }: Fit): ((text: string) => boolean) | undefined {
  switch (column.castType) {
    case 'char':
      return (text) => text.endsWith(' ');
    case 'enum': {
      const allowed = membersOf(column);
      return (text) => !allowed.includes(text);
    }
    case 'set': {
      const allowed = membersOf(column);
      return (text) => text !== '' && text.split(',').some((member) => !allowed.includes(member));
    }
    case 'time': {
      const exact = new RegExp(`^-?\\d+:\\d\\d:\\d\\d(\\.\\d{0,${column.modifier}}0*)?$`);
      return mayRound ? undefined : (text) => isTemporal(type) || !exact.test(text);
    }
    case 'json':
      return mayRound ? undefined : hasLongNumber;
    default:
      return undefined;
  }
}

/** MySQL keeps a JSON number as a 64-bit integer or a double. */
function hasLongNumber(json: string): boolean {
  const numbers = json.replace(/"(?:[^"\\]|\\.)*"/g, '').match(/-?\d[\d.]*(?:e[+-]?\d+)?/gi) ?? [];
  return numbers.some((text) => {
    if (/^-?\d+$/.test(text) && BigInt.asIntN(64, BigInt(text)) === BigInt(text)) return false;
    const [exact, kept] = [Decimal.parse(text), Decimal.parse(String(Number(text)))];
    return !exact || !kept || exact.compare(kept) !== 0;
  });
}
