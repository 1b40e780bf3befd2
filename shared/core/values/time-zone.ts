import { LRUCache } from 'lru-cache';
import { getOrCreate } from '../collections.ts';
import {
  datetimeOfWallSeconds,
  MICROS_PER_SECOND,
  microOf,
  SECONDS_PER_DAY,
  wallSeconds,
} from './calendar.ts';
import { divideRounded } from './decimal.ts';
import { detached } from './text.ts';

const FIXED_OFFSET = /^(?:UTC|GMT|UT)?([+-])(\d{1,2})(?::?(\d{2})(?::?(\d{2}))?)?$/;
const MAX_OFFSET_SECONDS = 18 * 3600;
const zones = new LRUCache<string, TimeZone>({ max: 1000 });

/** Converts between instants and wall-clock datetimes, without regard to the process's `TZ`. */
export class TimeZone {
  static readonly UTC: TimeZone = new TimeZone('UTC', () => 0);

  readonly name: string;
  /** Seconds east of UTC at an instant. */
  readonly offsetAt: (epochSeconds: number) => number;

  private constructor(name: string, offsetAt: (epochSeconds: number) => number) {
    this.name = name;
    this.offsetAt = offsetAt;
  }

  /** A region such as `Europe/Oslo` or an offset such as `+08:00`; undefined for anything else. */
  static named(name: string): TimeZone | undefined {
    if (['UTC', 'GMT', 'UT', 'Z'].includes(name)) return TimeZone.UTC;
    const known = zones.get(name);
    if (known) return known;
    const own = detached(name);
    const fixed = parseOffset(own);
    const offsetAt = fixed === undefined ? regionOffsets(own) : () => fixed;
    return offsetAt && getOrCreate(zones, own, () => new TimeZone(own, offsetAt));
  }

  datetimeAt(epochSeconds: number, micro = 0): string {
    return datetimeOfWallSeconds(epochSeconds + this.offsetAt(epochSeconds), micro);
  }

  datetimeAtMicros(epochMicros: bigint): string {
    const seconds = divideRounded(epochMicros, MICROS_PER_SECOND, 'floor');
    return this.datetimeAt(Number(seconds), Number(epochMicros - seconds * MICROS_PER_SECOND));
  }

  /** As in Java: a repeated hour means its first occurrence, and a skipped one moves forward. */
  epochSeconds(datetime: string): number {
    const wall = wallSeconds(datetime);
    if (this === TimeZone.UTC) return wall;
    const before = this.offsetAt(wall - SECONDS_PER_DAY);
    if (this.offsetAt(wall - before) === before) return wall - before;
    const after = this.offsetAt(wall + SECONDS_PER_DAY);
    return wall - (this.offsetAt(wall - after) === after ? after : before);
  }

  /** Whether the clock shows this twice, as it does where daylight saving ends. */
  repeats(datetime: string): boolean {
    const wall = wallSeconds(datetime);
    const [before, after] = [this.offsetAt(wall - SECONDS_PER_DAY), this.offsetAt(wall + SECONDS_PER_DAY)];
    return (
      before !== after && this.offsetAt(wall - before) === before && this.offsetAt(wall - after) === after
    );
  }

  epochMicros(datetime: string): bigint {
    return BigInt(this.epochSeconds(datetime)) * MICROS_PER_SECOND + BigInt(microOf(datetime));
  }

  /** What this zone's clock shows when the other's shows `datetime`. */
  convertFrom(other: TimeZone, datetime: string): string {
    return this.datetimeAt(other.epochSeconds(datetime), microOf(datetime));
  }
}

function parseOffset(text: string): number | undefined {
  const match = FIXED_OFFSET.exec(text);
  if (!match) return undefined;
  const [hours = 0, minutes = 0, seconds = 0] = match.slice(2).map((part) => Number(part ?? 0));
  const total = hours * 3600 + minutes * 60 + seconds;
  if (minutes > 59 || seconds > 59 || total > MAX_OFFSET_SECONDS) return undefined;
  return match[1] === '-' ? -total : total;
}

function regionOffsets(name: string): ((epochSeconds: number) => number) | undefined {
  let format: Intl.DateTimeFormat;
  try {
    format = new Intl.DateTimeFormat('en-US', { timeZone: name, timeZoneName: 'longOffset' });
  } catch {
    return undefined;
  }
  const lookUp = (epochSeconds: number): number => {
    const date = new Date(epochSeconds * 1000);
    // An instant beyond Date's range is refused when it is formatted as a datetime.
    if (Number.isNaN(date.getTime())) return 0;
    return parseOffset(format.format(date).split(' ').at(-1) ?? '') ?? 0;
  };
  // Intl is slow, and nearly every day has one offset from start to end.
  const dayStarts = new LRUCache<number, number>({ max: 512 });
  const atDayStart = (day: number): number =>
    getOrCreate(dayStarts, day, () => lookUp(day * SECONDS_PER_DAY));
  return (epochSeconds) => {
    const day = Math.floor(epochSeconds / SECONDS_PER_DAY);
    const offset = atDayStart(day);
    return offset === atDayStart(day + 1) ? offset : lookUp(epochSeconds);
  };
}
