import { at } from '../../core/collections.ts';
import { InvalidExpression } from '../../core/errors.ts';
import { Decimal } from '../../core/values/decimal.ts';
import {
  type Column,
  type DataType,
  isInteger,
  isNested,
  isTemporal,
  isText,
  type Value,
} from '../../core/values/types.ts';
import { constant, constantValue, type Expression, nullStrict, type Values } from '../expression.ts';
import { numberType } from '../json/infer.ts';
import { LIMITS } from '../limits.ts';
import { type CsvDialect, cellText, readCells } from '../patterns/csv.ts';
import { type TimeReader, timeReader, timeWriter } from '../patterns/time-formats.ts';
import { fitInteger } from '../types/cast.ts';
import { BOOLEAN, DATE, DOUBLE, INT, STRING, TIMESTAMP } from '../types/coercion.ts';
import { fitDecimal } from '../types/decimal-types.ts';
import { readDate, readDatetime, readDouble, readInteger } from '../types/from-text.ts';
import { sparkText } from '../types/to-text.ts';
import { type Bind, type CallContext, type FunctionDefinition, scalar } from './definition.ts';
import { Options, schemaOf, schemaText, TIME_OPTIONS } from './options.ts';
import { joined, requireArrayRoom } from './room.ts';
import { coerce, requireCount, strict } from './signature.ts';

const DIALECT_OPTIONS = [
  'sep',
  'delimiter',
  'quote',
  'escape',
  'ignoreLeadingWhiteSpace',
  'ignoreTrailingWhiteSpace',
];

function dialectOf(options: Options, trimsByDefault: boolean): CsvDialect {
  const dialect = {
    separator: (options.text('sep') ?? options.text('delimiter') ?? ',').replaceAll('\\t', '\t'),
    quote: options.text('quote') ?? '"',
    escape: options.text('escape') ?? '\\',
    trimsStart: options.flag('ignoreLeadingWhiteSpace', trimsByDefault),
    trimsEnd: options.flag('ignoreTrailingWhiteSpace', trimsByDefault),
  };
  if (
    dialect.separator === '' ||
    dialect.separator.includes('\\') ||
    dialect.quote.length !== 1 ||
    dialect.escape.length !== 1
  )
    throw new InvalidExpression(
      'The options "quote" and "escape" are one character each, and "sep" is one or more, without a backslash.',
    );
  return dialect;
}

const NOT_FINITE = new Map([
  ['Inf', Number.POSITIVE_INFINITY],
  ['-Inf', Number.NEGATIVE_INFINITY],
]);

/** Unlike a cast, it takes no spaces around most types, and no fraction in an integer. Null if the text does not fit. */
function cellValue(text: string, type: DataType, readTime: TimeReader): Value {
  if (isText(type)) return text;
  if (isTemporal(type)) return readTime(text, type);
  if (isInteger(type)) {
    const value = text === text.trim() ? readInteger(text, false) : null;
    return value === null ? null : fitInteger(value, type.kind);
  }
  if (type.kind === 'boolean') return /^(true|false)$/i.test(text) ? text.length === 4 : null;
  if (type.kind === 'decimal') {
    const value = Decimal.parse(text.replaceAll(',', ''));
    return value ? fitDecimal(value, type) : null;
  }
  const value = NOT_FINITE.get(text) ?? (/\d|NaN|Infinity/.test(text) ? readDouble(text) : null);
  return value !== null && type.kind === 'float' ? Math.fround(value) : value;
}

function flatFields(type: DataType, { name }: CallContext): readonly Column[] {
  if (
    type.kind === 'struct' &&
    type.fields.every((field) => !isNested(field.type) && field.type.kind !== 'binary')
  )
    return type.fields;
  throw new InvalidExpression(
    `"${name}" needs a struct whose fields are neither nested nor binary. Use JSON for those.`,
  );
}

const fromCsv: Bind<Expression> = (args, context) => {
  requireCount(args, context, 2, 3);
  const type = schemaOf(at(args, 1));
  const fields = flatFields(type, context);
  const options = new Options(args[2], [...TIME_OPTIONS, ...DIALECT_OPTIONS, 'nullValue', 'mode'], context);
  const [dialect, readTime, onMismatch] = [
    dialectOf(options, false),
    timeReader(options.timeFormats()),
    options.onMismatch(),
  ];
  const nullText = options.text('nullValue') ?? '';
  return strict(['string'], type, (line) => {
    const cells = readCells(line, dialect, fields.length + 1);
    if (cells.length !== fields.length) onMismatch();
    return fields.map((field, index) => {
      const cell = cells[index];
      if (!cell || cell.text === nullText || (cell.text === '' && !cell.isQuoted)) return null;
      return cellValue(cell.text, field.type, readTime) ?? onMismatch();
    });
  })(args.slice(0, 1), context);
};

const toCsv: Bind<Expression> = (args, context) => {
  requireCount(args, context, 1, 2);
  const fields = flatFields(at(args, 0).type, context);
  const options = new Options(
    args[1],
    [...TIME_OPTIONS, ...DIALECT_OPTIONS, 'nullValue', 'quoteAll'],
    context,
  );
  const [dialect, writeTime, quotesAll] = [
    dialectOf(options, true),
    timeWriter(options.timeFormats()),
    options.flag('quoteAll'),
  ];
  const nullText = options.text('nullValue') ?? '';
  const write = (value: Value, index: number): string => {
    if (value === null && nullText === '' && !quotesAll) return '';
    const { type } = at(fields, index);
    const text =
      value === null
        ? nullText
        : isTemporal(type)
          ? writeTime(value as string, type)
          : sparkText(value, type);
    // A line that starts with # would be read as a comment.
    return cellText(text, dialect, quotesAll || (index === 0 && text.startsWith('#')));
  };
  return nullStrict(
    STRING,
    args.slice(0, 1),
    (values: Values) => joined(values.map(write), dialect.separator) || null,
  );
};

function cellType(text: string): DataType {
  if (/^[+-]?\d+$/.test(text)) return (Number(text) | 0) === Number(text) ? INT : numberType(text, false);
  if (/^[+-]?\d+\.$/.test(text)) return numberType(text, true);
  if (NOT_FINITE.has(text) || (/\d|NaN|Infinity/.test(text) && readDouble(text) !== null)) return DOUBLE;
  if (/^\d{4}-\d\d-\d\d$/.test(text) && readDate(text)) return DATE;
  // A time alone is a timestamp too.
  if (
    readDatetime(text, undefined) ??
    (/^\d\d?:/.test(text) && readDatetime(`2000-01-01 ${text}`, undefined))
  )
    return TIMESTAMP;
  return /^(true|false)$/i.test(text) ? BOOLEAN : STRING;
}

const schemaOfCsv: Bind<Expression> = (args, context) => {
  requireCount(args, context, 1, 2);
  const sample = constantValue(coerce(at(args, 0), 'string', context), 'The sample');
  if (!sample) throw new InvalidExpression('The sample cannot be null or empty.');
  const dialect = dialectOf(new Options(args[1], DIALECT_OPTIONS, context), false);
  const cells = readCells(sample as string, dialect, LIMITS.arrayLength + 1);
  requireArrayRoom(cells.length);
  const fields = cells.map(({ text }, index) => ({ name: `_c${index}`, type: cellType(text) }));
  return constant(STRING, schemaText({ kind: 'struct', fields }));
};

export const CSV_FUNCTIONS: readonly FunctionDefinition[] = [
  scalar(
    'from_csv(line, schema[, options])',
    "Reads one line of CSV into a struct such as 'id bigint, name string'.",
    fromCsv,
  ),
  scalar('to_csv(struct[, options])', 'Writes a struct as one line of CSV.', toCsv),
  scalar(
    'schema_of_csv(sample[, options])',
    'A schema for from_csv that fits a constant sample.',
    schemaOfCsv,
  ),
];
