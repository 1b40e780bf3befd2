import { IDS_WENT_BACKWARDS } from '../../engine/cautions.ts';
import type { Counts, Outcome } from '../../engine/counts.ts';
import type { SetAsideSummary } from '../../engine/set-aside.ts';
import { DIMENSIONS, ENVIRONMENT_METRICS, OUTCOME_METRICS, TIME_METRICS, VIEW_METRICS } from './names.ts';

export type Subject = { readonly stream: string } | { readonly project: string; readonly flow: string };

/** By metric name. */
export type MetricValues = Readonly<Record<string, number>>;

export interface Metrics {
  /** Without a subject, the values are the whole environment's. It must neither wait nor throw. */
  publish(values: MetricValues, subject?: Subject): void;
}

export type Unit = 'Count' | 'Milliseconds' | 'Seconds' | 'Bytes';

export function unitOf(metric: string): Unit {
  if (metric === ENVIRONMENT_METRICS.oldestParkedAge || metric === VIEW_METRICS.outboxAge) return 'Seconds';
  if (metric === VIEW_METRICS.stateBytes) return 'Bytes';
  return [...Object.values<string>(TIME_METRICS), VIEW_METRICS.lockTime].includes(metric)
    ? 'Milliseconds'
    : 'Count';
}

export function dimensionOf(subject: Subject): { readonly name: string; readonly value: string } {
  return 'stream' in subject
    ? { name: DIMENSIONS.stream, value: subject.stream }
    : { name: DIMENSIONS.flow, value: `${subject.project}/${subject.flow}` };
}

export function outcomeValues(counts: Counts): MetricValues {
  const outcomes = (Object.keys(OUTCOME_METRICS) as Outcome[]).filter((outcome) => counts[outcome] > 0);
  return Object.fromEntries(outcomes.map((outcome) => [OUTCOME_METRICS[outcome], counts[outcome]]));
}

export function publishNewDeadLetters(metrics: Metrics | undefined, rows: number): void {
  if (rows > 0) metrics?.publish({ [ENVIRONMENT_METRICS.newDeadLetters]: rows });
}

export function publishBackwardIds(metrics: Metrics | undefined, setAside: readonly SetAsideSummary[]): void {
  const backward = setAside.filter(({ code }) => code === IDS_WENT_BACKWARDS.code);
  const rows = backward.reduce((total, summary) => total + summary.rows, 0);
  if (rows > 0) metrics?.publish({ [ENVIRONMENT_METRICS.backwardIds]: rows });
}
