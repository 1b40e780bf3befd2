import { at } from '../../core/collections.ts';
import { orRowError, RowError } from '../../core/errors.ts';
import { TimeZone } from '../../core/values/time-zone.ts';
import type { Expression } from '../expression.ts';
import type { Walker } from '../plan/walker.ts';

/** Gives each row its session's start, and the end that the session would have if this row were its last. */
export function sessionWalker(time: Expression, gapMicros: bigint, zone: TimeZone): Walker {
  return {
    lookback: 1,
    spanMs: Math.ceil(Number(gapMicros) / 1000),
    step(rows, start, earlier) {
      const timeAt = (place: number): string => time.evaluate(at(rows, place)) as string;
      const [own, next] = [timeAt(start), start + 1];
      const micros = zone.epochMicros(own);
      const goesOn = earlier !== null && micros <= zone.epochMicros(timeAt(start - 1)) + gapMicros;
      const step = { end: next, next, reach: start, since: goesOn ? earlier : own };
      const end = orRowError(() => endOf(own, gapMicros, zone));
      return end instanceof RowError
        ? { ...step, made: [], failure: [start, end] }
        : { ...step, made: [[start, [[step.since, end]]]] };
    },
  };
}

/** Where the clocks go back, the end could read earlier than the row. It is then counted on the wall clock. */
function endOf(time: string, gapMicros: bigint, zone: TimeZone): string {
  const end = zone.datetimeAtMicros(zone.epochMicros(time) + gapMicros);
  return end > time ? end : endOf(time, gapMicros, TimeZone.UTC);
}
