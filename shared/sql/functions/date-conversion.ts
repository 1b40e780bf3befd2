import { at } from '../../core/collections.ts';
import {
  dateOfEpochDays,
  epochDays,
  formatDate,
  formatDatetime,
  isRealDate,
  isRealDatetime,
} from '../../core/values/calendar.ts';
import { type Decimal, divideRounded } from '../../core/values/decimal.ts';
import { TimeZone } from '../../core/values/time-zone.ts';
import { type DataType, isInteger, isNumeric, isTemporal, isText } from '../../core/values/types.ts';
import { constant, type Expression, nullStrict } from '../expression.ts';
import { datetimeFormatter } from '../patterns/format-datetime.ts';
import { datetimeParser } from '../patterns/parse-datetime.ts';
import { zoneNamed } from '../patterns/zone-names.ts';
import { cast } from '../types/cast.ts';
import { isZoneless, STRING, TIMESTAMP, TIMESTAMP_NTZ } from '../types/coercion.ts';
import { decimalType } from '../types/decimal-types.ts';
import { type Bind, type FunctionDefinition, scalar } from './definition.ts';
import {
  coerce,
  compiled,
  numeric,
  onlyArgument,
  requireCount,
  strict,
  strictIn,
  wrongType,
} from './signature.ts';

const DEFAULT_PATTERN = constant(STRING, 'yyyy-MM-dd HH:mm:ss');

export const dateFormat = strictIn(['datetime', 'string'], 'string', ({ timeZone }, args) => {
  const formatterFor = compiled(args[1], 'date pattern', (pattern) => datetimeFormatter(pattern, timeZone));
  return (datetime, pattern) => formatterFor(pattern)(datetime);
});

function toDatetime(type: DataType): Bind<Expression> {
  const parse = strictIn(['string', 'string'], type, ({ timeZone }, args) => {
    const zone = isZoneless(type) ? undefined : timeZone;
    const parserFor = compiled(args[1], 'date pattern', (pattern) => datetimeParser(pattern, zone));
    return (text, pattern) => parserFor(pattern)(text);
  });
  return (args, context) => {
    requireCount(args, context, 1, 2);
    const source = at(args, 0);
    if (isZoneless(type) && isNumeric(source.type) && args.length === 1)
      throw wrongType(source, 'text, a date or a timestamp', context);
    return args.length === 1 || isTemporal(source.type) ? cast(source, type, context) : parse(args, context);
  };
}

const toTimestamp = toDatetime(TIMESTAMP);

const toDate: Bind<Expression> = (args, context) => {
  const source = args[0];
  const isText = source && args.length === 1 && !isTemporal(source.type);
  return cast(
    isText ? coerce(source, 'string', context) : toTimestamp(args, context),
    { kind: 'date' },
    context,
  );
};

const unixTimestamp: Bind<Expression> = (args, context) => {
  const [source, pattern = DEFAULT_PATTERN] = args;
  if (!source) {
    const now = context.clock.epochReader();
    return { type: { kind: 'long' }, evaluate: () => BigInt(Math.floor(now() / 1000)) };
  }
  requireCount(args, context, 1, 2);
  // Unlike a cast, this rounds a time before 1970 towards zero.
  const seconds = (datetime: string): bigint => context.timeZone.epochMicros(datetime) / 1_000_000n;
  return nullStrict({ kind: 'long' }, [toTimestamp([source, pattern], context)], seconds);
};

const fromUnixTime: Bind<Expression> = (args, context) => {
  requireCount(args, context, 1, 2);
  const datetime = cast(coerce(at(args, 0), 'long', context), TIMESTAMP, context);
  return dateFormat([datetime, args[1] ?? DEFAULT_PATTERN], context);
};

/** Spark moves the instant by the zone's offset, whichever zone the session is in. */
function shiftZone(direction: 'fromUtc' | 'toUtc'): Bind<Expression> {
  return strictIn(['datetime', 'string'], 'datetime', ({ timeZone }, args) => {
    const zoneFor = compiled(args[1], 'time zone', zoneNamed);
    return (datetime, name) => {
      const inUtc = TimeZone.UTC.convertFrom(timeZone, datetime);
      const zone = zoneFor(name);
      const shifted =
        direction === 'fromUtc'
          ? zone.convertFrom(TimeZone.UTC, inUtc)
          : TimeZone.UTC.convertFrom(zone, inUtc);
      return timeZone.convertFrom(TimeZone.UTC, shifted);
    };
  });
}

const convertTimeZone: Bind<Expression> = (args, context) => {
  const withSource = args.length === 2 ? [constant(STRING, context.timeZone.name), ...args] : args;
  // The text of a timestamp is read as it is written, without regard to a zone in it.
  const written = withSource.map((argument, index) =>
    index === 2 && isText(argument.type) ? cast(argument, TIMESTAMP_NTZ, context) : argument,
  );
  return strictIn(['string', 'string', 'datetime'], TIMESTAMP_NTZ, (_, [from, to]) => {
    const [fromZone, toZone] = [compiled(from, 'time zone', zoneNamed), compiled(to, 'time zone', zoneNamed)];
    return (fromName, toName, datetime) => toZone(toName).convertFrom(fromZone(fromName), datetime);
  })(written, context);
};

function fromEpoch(microsPerUnit: bigint): Bind<Expression> {
  return (args, context) => {
    const count = onlyArgument(args, context);
    if (microsPerUnit === 1_000_000n) return cast(numeric(count, context), TIMESTAMP, context);
    if (!isInteger(count.type) && count.type.kind !== 'null') throw wrongType(count, 'an integer', context);
    return nullStrict(TIMESTAMP, args, (value: number | bigint) =>
      context.timeZone.datetimeAtMicros(BigInt(value) * microsPerUnit),
    );
  };
}

function toEpoch(microsPerUnit: bigint): Bind<Expression> {
  return strictIn(
    ['datetime'],
    'long',
    ({ timeZone }) =>
      (datetime) =>
        divideRounded(timeZone.epochMicros(datetime), microsPerUnit, 'floor'),
  );
}

function datetimeOf(
  year: number,
  month: number,
  day: number,
  hour: number,
  minute: number,
  seconds: Decimal,
): string | null {
  const micros = Number(seconds.unscaled);
  // Exactly sixty seconds is a leap second, which rolls over to the next minute.
  const carried = micros === 60e6 ? micros : 0;
  const fields = {
    year,
    month,
    day,
    hour,
    minute,
    second: Math.floor((micros - carried) / 1e6),
    micro: micros % 1e6,
  };
  if (!isRealDatetime(fields)) return null;
  return TimeZone.UTC.datetimeAtMicros(TimeZone.UTC.epochMicros(formatDatetime(fields)) + BigInt(carried));
}

function makeTimestamp(type: DataType): Bind<Expression> {
  return (args, context) => {
    if (args.length === 1) return cast(coerce(at(args, 0), 'date', context), type, context);
    requireCount(args, context, 6, isZoneless(type) ? 6 : 7);
    const whole = args.slice(0, 5).map((argument) => coerce(argument, 'int', context));
    const written = nullStrict(type, [...whole, cast(at(args, 5), decimalType(16, 6), context)], datetimeOf);
    const zone = args[6];
    return zone
      ? cast(
          convertTimeZone([zone, constant(STRING, context.timeZone.name), written], context),
          type,
          context,
        )
      : written;
  };
}

const makeDate = strict(['int', 'int', 'int'], 'date', (year, month, day) =>
  isRealDate({ year, month, day }) ? formatDate({ year, month, day }) : null,
);

export const DATE_CONVERSION: readonly FunctionDefinition[] = [
  scalar('to_date(text[, pattern])', 'Reads a date; null if it does not fit.', toDate, {
    names: ['try_to_date'],
  }),
  scalar('to_timestamp(text[, pattern])', 'Reads a timestamp; null if it does not fit.', toTimestamp, {
    names: ['try_to_timestamp', 'to_timestamp_ltz'],
  }),
  scalar(
    'to_timestamp_ntz(text[, pattern])',
    'The same, but a zone in the text is ignored.',
    toDatetime(TIMESTAMP_NTZ),
  ),
  scalar('date_format(timestamp, pattern)', 'Writes a timestamp.', dateFormat),
  scalar(
    'unix_timestamp([source[, pattern]])',
    'Epoch seconds of a timestamp, of text, or of now.',
    unixTimestamp,
    {
      names: ['to_unix_timestamp'],
      isVolatile: (argumentCount) => argumentCount === 0,
    },
  ),
  scalar('from_unixtime(seconds[, pattern])', 'Writes epoch seconds as text.', fromUnixTime),
  scalar('from_utc_timestamp(timestamp, zone)', "A UTC time on a zone's clock.", shiftZone('fromUtc')),
  scalar('to_utc_timestamp(timestamp, zone)', "A zone's time on the UTC clock.", shiftZone('toUtc')),
  scalar('convert_timezone([from, ]to, timestamp)', "One zone's time on another's clock.", convertTimeZone),
  scalar(
    'current_timezone()',
    "The source's time zone.",
    strictIn(
      [],
      'string',
      ({ timeZone }) =>
        () =>
          timeZone.name,
    ),
  ),
  scalar('timestamp_seconds(seconds)', 'The timestamp of epoch seconds.', fromEpoch(1_000_000n)),
  scalar('timestamp_millis(milliseconds)', 'The timestamp of epoch milliseconds.', fromEpoch(1000n)),
  scalar('timestamp_micros(microseconds)', 'The timestamp of epoch microseconds.', fromEpoch(1n)),
  scalar('unix_seconds(timestamp)', 'Epoch seconds.', toEpoch(1_000_000n)),
  scalar('unix_millis(timestamp)', 'Epoch milliseconds.', toEpoch(1000n)),
  scalar('unix_micros(timestamp)', 'Epoch microseconds.', toEpoch(1n)),
  scalar('unix_date(date)', 'Days since 1970-01-01.', strict(['date'], 'int', epochDays)),
  scalar(
    'date_from_unix_date(days)',
    'The date that many days after 1970-01-01.',
    strict(['int'], 'date', dateOfEpochDays),
  ),
  scalar('make_date(year, month, day)', 'A date; null if there is none.', makeDate),
  scalar(
    'make_timestamp(year, month, day, hour, minute, second[, zone])',
    'A timestamp; null if there is none. It also takes a date alone.',
    makeTimestamp(TIMESTAMP),
    { names: ['make_timestamp_ltz', 'try_make_timestamp', 'try_make_timestamp_ltz'] },
  ),
  scalar(
    'make_timestamp_ntz(year, month, day, hour, minute, second)',
    'The same, without a time zone.',
    makeTimestamp(TIMESTAMP_NTZ),
    { names: ['try_make_timestamp_ntz'] },
  ),
];
