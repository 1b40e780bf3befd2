import { at } from '../../core/collections.ts';
import { RowError } from '../../core/errors.ts';
import { addDays, epochDays } from '../../core/values/calendar.ts';
import type { TimeZone } from '../../core/values/time-zone.ts';
import { isInteger, isTemporal, type Present } from '../../core/values/types.ts';
import { type Expression, nullStrict } from '../expression.ts';
import { fitInteger } from '../types/cast.ts';
import { arrayOf, LONG, TIMESTAMP } from '../types/coercion.ts';
import {
  asCalendarInterval,
  CALENDAR_INTERVAL,
  type CalendarInterval,
  MICROS_PER_DAY,
} from '../types/intervals.ts';
import type { Bind, CallContext } from './definition.ts';
import { moveDatetime, zoneOf } from './interval-arithmetic.ts';
import { requireArrayRoom } from './room.ts';
import { requireCount, unify, wrongType } from './signature.ts';

function wrongWay(): RowError {
  return new RowError('BAD_ARGUMENT', "A sequence's step must lead from its start towards its end.");
}

export function steps(start: bigint, stop: bigint, step: bigint = stop < start ? -1n : 1n): bigint[] {
  if (start !== stop && (step === 0n || step < 0n !== stop < start)) throw wrongWay();
  const length = start === stop ? 1 : Number((stop - start) / step) + 1;
  requireArrayRoom(length);
  return Array.from({ length }, (_, index) => start + BigInt(index) * step);
}

/** Each is measured from the start, so that a short month does not pull the later ones back. */
function datetimeSteps(
  start: string,
  stop: string,
  [months, days, micros]: CalendarInterval,
  zone: TimeZone,
): string[] {
  const direction = Math.sign(Number((months * 28n + days) * MICROS_PER_DAY + micros));
  if (start === stop) return [start];
  if (direction !== (stop < start ? -1 : 1)) throw wrongWay();
  const datetimes: string[] = [];
  for (let count = 0n; ; count++) {
    const next = moveDatetime(start, [months * count, days * count, micros * count], zone);
    if (direction > 0 ? next > stop : next < stop) return datetimes;
    requireArrayRoom(datetimes.push(next));
  }
}

function temporalSequence(
  bounds: readonly Expression[],
  step: Expression | undefined,
  context: CallContext,
): Expression {
  const { type } = at(bounds, 0);
  if (type.kind === 'date' && !step) {
    return nullStrict(arrayOf(type), bounds, (start: string, stop: string) =>
      steps(0n, BigInt(epochDays(stop) - epochDays(start))).map((days) => addDays(start, Number(days))),
    );
  }
  const stepType = step?.type ?? CALENDAR_INTERVAL;
  if (stepType.kind !== 'interval') throw wrongType(step as Expression, 'an interval as its step', context);
  const operands = [...bounds.map((bound) => context.cast(bound, TIMESTAMP)), ...(step ? [step] : [])];
  return nullStrict(arrayOf(type), operands, (start: string, stop: string, ...[given]: Present[]) => {
    const interval = asCalendarInterval(given ?? [0n, stop < start ? -1n : 1n, 0n], stepType);
    if (type.kind === 'date' && interval[0] === 0n && interval[1] === 0n)
      throw new RowError('BAD_ARGUMENT', 'A sequence of dates needs a step of a day or more.');
    const datetimes = datetimeSteps(start, stop, interval, zoneOf(type, context));
    return type.kind === 'date' ? datetimes.map((datetime) => datetime.slice(0, 10)) : datetimes;
  });
}

export const sequence: Bind<Expression> = (args, context) => {
  requireCount(args, context, 2, 3);
  const ends = unify(args.slice(0, 2), context, false);
  if (isTemporal(ends.type)) return temporalSequence(ends.args, args[2], context);
  const { type, args: bounds } = unify(args, context, false);
  if (!isInteger(type)) throw wrongType(at(bounds, 0), 'integers, dates or timestamps', context);
  return nullStrict(
    arrayOf(type),
    bounds.map((bound) => context.cast(bound, LONG)),
    (start: bigint, stop: bigint, ...step: bigint[]) =>
      steps(start, stop, step[0]).map((value) => fitInteger(value, type.kind)),
  );
};
