import { ConfigurationError } from '../../core/errors.ts';
import { addDays, MIDNIGHT } from '../../core/values/calendar.ts';
import type { TimeSettings } from '../../core/values/datetime.ts';
import { parseDatetime } from '../../core/values/datetime.ts';
import { TimeZone } from '../../core/values/time-zone.ts';
import type { TimeRange } from '../../engine/backup/layout.ts';
import type { Job, JobDefinition } from '../../spec/job.ts';
import { type Schedule, windowSeconds } from '../../spec/schedule.ts';
import { timeSettingsOf } from '../../spec/source.ts';

/** On the source's clock. An end that is absent is open. */
export type JobRange = Partial<TimeRange>;

export const ALL_TIME: TimeRange = { from: `0001-01-01${MIDNIGHT}`, to: '9999-12-31 23:59:59.999999' };

export function closed({ from = ALL_TIME.from, to = ALL_TIME.to }: JobRange): TimeRange {
  return { from, to };
}

/** A day wider at each end, which is more than any zone is from UTC. */
export function widened({ from, to }: TimeRange): TimeRange {
  return {
    from: from < '0001-01-03' ? ALL_TIME.from : addDays(from, -1),
    to: to > '9999-12-29' ? ALL_TIME.to : addDays(to, 1),
  };
}

export function rangeOf({ job, flow }: JobDefinition, scheduledMs: number): JobRange {
  const time = timeSettingsOf(flow.source);
  // A view's answer is over all its rows, whatever a schedule's window is.
  if (flow.flow.view && job.verify)
    return { from: flow.flow.startFrom && (parseDatetime(flow.flow.startFrom, time) ?? undefined) };
  if (job.schedule?.window) return windowOf(job.schedule, scheduledMs, time.timeZone);
  return rangeBetween(job, time);
}

/** A date alone as `to` means the end of that day. @throws ConfigurationError */
export function rangeBetween(ends: Pick<Job, 'from' | 'to'>, time: TimeSettings): JobRange {
  const read = (text: string | undefined): string | undefined =>
    (text && parseDatetime(text, time)) || undefined;
  const isDateAlone = /^(\d{8}|[\d/-]{8,10})$/.test(ends.to ?? '');
  const range = { from: read(ends.from), to: read(isDateAlone ? `${ends.to} 23:59:59.999999` : ends.to) };
  if (closed(range).from > closed(range).to)
    throw new ConfigurationError('"from" is later than "to". Swap them.');
  return range;
}

/** It ends just before the next one would begin, so that the runs of a schedule neither overlap nor leave a gap. */
function windowOf(schedule: Schedule, scheduledMs: number, sourceZone: TimeZone): TimeRange {
  const zone = TimeZone.named(schedule.timeZone) ?? TimeZone.UTC;
  const scheduled = Math.floor(scheduledMs / 1000);
  const length = windowSeconds(schedule);
  const today = zone.datetimeAt(scheduled).slice(0, 10) + MIDNIGHT;
  const [start, end] = length
    ? [scheduled - length, scheduled]
    : [zone.epochSeconds(addDays(today, -1)), zone.epochSeconds(today)];
  return { from: sourceZone.datetimeAt(start), to: sourceZone.datetimeAt(end - 1, 999_999) };
}
