import { LRUCache } from 'lru-cache';
import { at, getOrCreate } from '../../core/collections.ts';
import { InvalidExpression, RowError } from '../../core/errors.ts';
import { TimeZone } from '../../core/values/time-zone.ts';
import { type DataType, isNumeric, isText } from '../../core/values/types.ts';
import { constantValue, type Expression, nullStrict, type Values } from '../expression.ts';
import { LIMITS } from '../limits.ts';
import { asCalendarInterval, MICROS_PER_DAY } from '../types/intervals.ts';
import { readUnits } from '../types/read-interval.ts';
import {
  type Bind,
  type CallContext,
  type FunctionDefinition,
  type Generator,
  scalar,
} from './definition.ts';
import { coerce, onlyArgument, requireCount, wrongType } from './signature.ts';

/** A datetime's text is the source's wall clock, so windows that are counted on it begin at that zone's midnight. */
const WALL = TimeZone.UTC;

const NO_TIME = new RowError(
  'BAD_VALUE',
  'The text is not a time like 2024-03-05 10:20:30. Read it with to_timestamp and its pattern.',
);

export function periodType(type: DataType): DataType {
  return { kind: 'struct', fields: ['start', 'end'].map((name) => ({ name, type })) };
}

/** In microseconds. `what` starts a refusal. */
export function durationOf(argument: Expression, what: string, mayBeAny = false): bigint {
  const [{ type }, value] = [argument, constantValue(argument, what)];
  const ofText = isText(type) && value !== null ? readUnits(value as string)?.interval : undefined;
  const [months, days = 0n, micros = 0n] =
    type.kind === 'interval' && value !== null ? asCalendarInterval(value, type) : (ofText ?? []);
  if (months === undefined) throw new InvalidExpression(`${what} is a length of time, such as '10 minutes'.`);
  if (months !== 0n)
    throw new InvalidExpression(
      `${what} cannot be in months or years, whose lengths vary. Give it in days, or group by date_trunc.`,
    );
  const length = days * MICROS_PER_DAY + micros;
  if (length <= 0n && !mayBeAny) throw new InvalidExpression(`${what} has to be longer than zero.`);
  return length;
}

const lastMoment: Bind<Expression> = (args, context) => {
  const window = onlyArgument(args, context);
  const end = window.type.kind === 'struct' ? window.type.fields[1] : undefined;
  if (end?.name !== 'end' || end.type.kind !== 'datetime') throw wrongType(window, 'a window', context);
  return nullStrict(end.type, [window], ([, own]: Values) =>
    own ? WALL.datetimeAtMicros(WALL.epochMicros(own as string) - 1n) : null,
  );
};

/** A window stands for its last moment, so that windows can be grouped into longer ones. */
export function timeIn(argument: Expression, context: CallContext): Expression {
  if (argument.type.kind === 'struct') return lastMoment([argument], context);
  if (isNumeric(argument.type))
    throw new InvalidExpression(
      `"${context.name}" needs a time, but is given a number. Give the column the type datetime, or use timestamp_millis or timestamp_seconds.`,
    );
  if (argument.type.kind === 'datetime') return argument;
  const time = coerce(argument, 'datetime', context);
  const evaluate: Expression['evaluate'] = (row) => {
    const value = time.evaluate(row);
    // Spark would leave such a row out of every window without a word.
    if (value === null && argument.evaluate(row) !== null) throw NO_TIME;
    return value;
  };
  return { type: time.type, evaluate };
}

export const windowsOfRow: Bind<Generator> = (args, context) => {
  requireCount(args, context, 2, 4);
  const [time, length] = [timeIn(at(args, 0), context), durationOf(at(args, 1), "A window's length")];
  const slide = args[2] ? durationOf(args[2], "A window's slide") : length;
  const offset = args[3] ? durationOf(args[3], "A window's offset", true) : 0n;
  if (slide > length)
    throw new InvalidExpression(
      "A window's slide cannot be longer than the window, or rows would fall between two.",
    );
  if (offset >= slide || -offset >= slide)
    throw new InvalidExpression("A window's offset has to be shorter than its slide.");
  const overlap = Number((length + slide - 1n) / slide);
  if (overlap > LIMITS.windowsOfRow)
    throw new InvalidExpression(
      `Each row would be in ${overlap} windows, and the most is ${LIMITS.windowsOfRow}. Give it a longer slide.`,
    );

  const lastStart = (micros: bigint): bigint => micros - ((((micros - offset) % slide) + slide) % slide);
  const rowAt = lastWindows(overlap, (start) => [
    [WALL.datetimeAtMicros(start), WALL.datetimeAtMicros(start + length)],
  ]);
  return {
    columns: [{ name: 'window', type: periodType(time.type) }],
    generate(row) {
      const [datetime, rows] = [time.evaluate(row), [] as Values[]];
      if (datetime === null) return rows;
      const micros = WALL.epochMicros(datetime as string);
      for (let start = lastStart(micros); start + length > micros; start -= slide) rows.push(rowAt(start));
      return rows;
    },
    period: {
      lengthMs: Math.ceil(Number(length) / 1000),
      overlap,
      lastEnd: (datetime) => WALL.datetimeAtMicros(lastStart(WALL.epochMicros(datetime) - length) + length),
    },
  };
};

/** Neighbouring rows are mostly in the same windows. */
function lastWindows(count: number, make: (start: bigint) => Values): (start: bigint) => Values {
  const known = new LRUCache<bigint, Values>({ max: 2 * count });
  return (start) => getOrCreate(known, start, () => make(start));
}

export const PERIODS: readonly FunctionDefinition[] = [
  {
    kind: 'period',
    usage: 'window(time, length[, slide[, offset]])',
    summary: 'For "group by": each window of this length that the time is in, with the fields start and end.',
  },
  {
    kind: 'period',
    usage: 'session_window(time, gap)',
    summary:
      'For "group by": the run of rows in which each is at most the gap after the one before, with the fields start and end.',
  },
  scalar('window_time(window)', "The last microsecond before a window's end.", lastMoment),
];

export const NAVIGATION: readonly FunctionDefinition[] = [
  {
    kind: 'navigation',
    usage: 'prev(x[, count])',
    summary: 'The value one row earlier in the partition, or that many rows.',
  },
  { kind: 'navigation', usage: 'classifier()', summary: "The name of the row's variable, in upper case." },
  { kind: 'navigation', usage: 'match_rowtime()', summary: "The time of the match's last row." },
];
