import * as z from 'zod';
import { ConfigurationError } from '../../core/errors.ts';
import { type Subject, unitOf } from './metrics.ts';
import { OUTCOME_METRICS, TIME_METRICS, UNMATCHED_METRIC, VIEW_METRICS } from './names.ts';

export const seriesSchema = z.object({
  metric: z.string(),
  unit: z.enum(['Count', 'Milliseconds', 'Seconds', 'Bytes']),
  statistic: z.enum(['Sum', 'Average', 'Maximum']).describe('How the values of one period are combined.'),
  points: z
    .array(z.object({ at: z.iso.datetime().describe('The start of the period.'), value: z.number() }))
    .describe('Oldest first. A period in which nothing was published has no point.'),
});

export type Series = z.output<typeof seriesSchema>;

export interface SeriesQuery {
  readonly subject: Subject;
  /** The subject is a view, which has more series than other Flows. */
  readonly isView?: boolean;
  readonly fromMs: number;
  /** Exclusive. */
  readonly toMs: number;
  readonly periodSeconds: number;
}

export interface MetricSeries {
  /** @throws ConfigurationError if the range or the period cannot be served. */
  read(query: SeriesQuery): Promise<Series[]>;
}

const MAX_POINTS = 1500;

const PEAKS: readonly string[] = [
  TIME_METRICS.lagMs,
  VIEW_METRICS.stateBytes,
  VIEW_METRICS.outboxAge,
  VIEW_METRICS.errorRows,
];

/** The series that a subject has, without their points. */
export function seriesOf({ subject, isView }: SeriesQuery): Omit<Series, 'points'>[] {
  const rows = [...Object.values(OUTCOME_METRICS), ...('stream' in subject ? [UNMATCHED_METRIC] : [])];
  return [...rows, ...Object.values(TIME_METRICS), ...(isView ? Object.values(VIEW_METRICS) : [])].map(
    (metric) => {
      const ofLevels = PEAKS.includes(metric) ? 'Maximum' : 'Average';
      return { metric, unit: unitOf(metric), statistic: rows.includes(metric) ? 'Sum' : ofLevels };
    },
  );
}

export function checkQuery({ fromMs, toMs, periodSeconds }: SeriesQuery): void {
  if (!(periodSeconds > 0 && periodSeconds % 60 === 0))
    throw new ConfigurationError(
      `Metrics are kept by the minute. Give a period that is a multiple of 60 seconds, not ${periodSeconds}.`,
    );
  if (!(fromMs < toMs))
    throw new ConfigurationError('The range is empty. Give a start that is before its end.');
  if ((toMs - fromMs) / 1000 / periodSeconds > MAX_POINTS)
    throw new ConfigurationError(
      `The range has more than ${MAX_POINTS} periods. Shorten it, or give a longer period.`,
    );
}
