import { Truncation } from '../../core/changes/truncation.ts';
import { at } from '../../core/collections.ts';
import { RowError } from '../../core/errors.ts';
import { TimeZone } from '../../core/values/time-zone.ts';
import type { Delivery } from '../flow-batch.ts';
import type { TimeRange } from './layout.ts';

/** The last millisecond of the year 9999. */
const LATEST_MS = 253_402_300_799_999;

/** Each row's event time. One that has none takes a neighbour's, or failing that, Kafka's timestamp. */
export function eventTimes({ record, content }: Delivery): string[] {
  const arrival = (): string =>
    TimeZone.UTC.datetimeAtMicros(
      BigInt(Math.trunc(Math.min(Math.max(record.timestamp, 0), LATEST_MS))) * 1000n,
    );
  if (content instanceof Truncation) return [content.point.time];
  if (content === 'tombstone' || content instanceof RowError || content.rows.length === 0) return [arrival()];
  const times = content.rows.map((_, position) => content.timeOf(position));
  const fallback = times.find((time) => time !== undefined) ?? arrival();
  return times.map((time) => time ?? fallback);
}

export function spanOf(times: readonly string[]): TimeRange {
  const sorted = times.toSorted();
  return { from: at(sorted, 0), to: at(sorted, sorted.length - 1) };
}
