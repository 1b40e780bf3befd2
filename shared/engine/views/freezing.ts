import { Misfit } from '../../core/errors.ts';
import { wallMs } from '../../core/values/calendar.ts';
import type { Values } from '../../sql/expression.ts';
import type { Head, QueryTable, StoredGeneration } from './head.ts';
import type { ViewPlan } from './plans.ts';

/**
 * What `retain` means for a view's answer. Its rules all keep one thing true: no change is taken
 * that bears on a row of the answer whose other rows may have been dropped.
 */

const HOUR_MS = 3_600_000;

/** Intervals are added to instants, so a sum on the wall clock is out by an hour where the clocks change. */
function slackMs({ timeZone }: StoredGeneration['query']): number {
  return timeZone === 'UTC' ? 0 : HOUR_MS;
}

/** How far before the horizon a row can still bear on an open window. */
export function reachMs({ retention }: ViewPlan, query: StoredGeneration['query']): number {
  return (
    (retention?.beforeMs ?? 0) + (retention?.afterMs ?? 0) + (retention?.lastEnd ? 0 : 2 * slackMs(query))
  );
}

/** The time before which a row of the answer has no input rows. Undefined without `retain`. */
export function earliestInputMs({ age }: StoredGeneration, values: Values): number | undefined {
  const value = age && values[age.position];
  const text = Array.isArray(value) ? value[1] : value;
  return age && typeof text === 'string' ? wallMs(text) - age.leadMs : undefined;
}

export function ageOf({ retention }: ViewPlan, query: StoredGeneration['query']): StoredGeneration['age'] {
  return (
    retention && {
      position: retention.position,
      leadMs: retention.leadMs + (retention.lastEnd ? 0 : slackMs(query)),
    }
  );
}

export function isFrozen({ expiry }: Head, generation: StoredGeneration, values: Values): boolean {
  return (
    expiry?.droppedBeforeMs !== undefined &&
    (earliestInputMs(generation, values) ?? expiry.droppedBeforeMs) < expiry.droppedBeforeMs
  );
}

/** By the names of the tables in the state, the inputs that drop rows, each with the position of its event time. */
export function eventTimesOf({ retention, tables }: ViewPlan): Map<string, [QueryTable, number]> {
  const own = retention?.times.map(
    ({ table, position }) => [tables.find(({ name }) => name === table) as QueryTable, position] as const,
  );
  return new Map(own?.map(([table, position]) => [table.stored, [table, position]]));
}

/** Why this plan cannot follow one that has dropped rows, if it cannot. */
export function needsDroppedRows({ expiry, wanted }: Head, plan: ViewPlan): Misfit | undefined {
  if (expiry?.droppedBeforeMs === undefined) return undefined;
  const times = eventTimesOf(plan);
  const hasSameTimes = plan.tables.every(
    ({ stored, columns }) =>
      !expiry.columns[stored] || expiry.columns[stored] === columns[times.get(stored)?.[1] ?? -1]?.name,
  );
  if (
    plan.retention &&
    hasSameTimes &&
    expiry.droppedBeforeMs + reachMs(plan, wanted.query) <= (expiry.horizonMs ?? 0)
  )
    return undefined;
  return new Misfit(
    'INVALID_FLOW',
    'These settings need rows that "retain" has dropped. Keep "retain", with the same event times and windows that are no longer, or make a new view, which replays the backup.',
  );
}
