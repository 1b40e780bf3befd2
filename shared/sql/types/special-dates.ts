import { lastResult } from '../../core/collections.ts';
import { addDays, MIDNIGHT } from '../../core/values/calendar.ts';
import { TimeZone } from '../../core/values/time-zone.ts';
import { type DataType, isTemporal, isText } from '../../core/values/types.ts';
import { constant, type Expression } from '../expression.ts';

/** The time of the batch. It counts its uses, so that the binder can tell which expressions depend on it. */
export class Clock {
  uses = 0;
  readonly #run: { readonly nowMs: number };

  constructor(run: { readonly nowMs: number }) {
    this.#run = run;
  }

  /** Gives a function that tells the time in epoch milliseconds, whichever batch is being run. */
  epochReader(): () => number {
    this.uses++;
    return () => this.#run.nowMs;
  }

  /** The same on a zone's clock. */
  reader(timeZone: TimeZone): () => string {
    const [now, datetimeAt] = [
      this.epochReader(),
      lastResult((nowMs: number) => timeZone.datetimeAtMicros(BigInt(nowMs) * 1000n)),
    ];
    return () => datetimeAt(now());
  }
}

const DAYS_FROM_TODAY = new Map([
  ['yesterday', -1],
  ['today', 0],
  ['tomorrow', 1],
]);

/** The word in text such as `Today` or `epoch UTC`. Spark allows a zone after it, and then ignores the zone. */
export function specialWord(text: string): string | undefined {
  const [, word, zone] =
    /^(epoch|now|today|tomorrow|yesterday)(?![a-z])[ \t]*(\S*)$/i.exec(text.trim()) ?? [];
  const lowered = word?.toLowerCase();
  return !zone || (lowered !== 'now' && TimeZone.named(zone)) ? lowered : undefined;
}

/** As in Spark, only a constant is read this way. A row that holds "today" does not say which day it means. */
export function specialDate(
  operand: Expression,
  to: DataType,
  timeZone: TimeZone,
  clock: Clock,
): Expression | undefined {
  const text = operand.isConstant && isText(operand.type) && isTemporal(to) ? operand.evaluate([]) : null;
  const word = typeof text === 'string' ? specialWord(text) : undefined;
  if (word === undefined) return undefined;
  const asType = (datetime: string): string => (to.kind === 'date' ? datetime.slice(0, 10) : datetime);
  if (word === 'epoch') {
    const isInstant = to.kind === 'datetime' && !to.isZoneless;
    return constant(to, asType((isInstant ? timeZone : TimeZone.UTC).datetimeAt(0)));
  }
  const [now, days] = [clock.reader(timeZone), DAYS_FROM_TODAY.get(word)];
  return {
    type: to,
    evaluate: () => asType(days === undefined ? now() : addDays(now().slice(0, 10), days) + MIDNIGHT),
  };
}
