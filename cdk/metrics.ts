import { Duration } from 'aws-cdk-lib';
import { Metric } from 'aws-cdk-lib/aws-cloudwatch';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import { metricNamespace } from '../shared/runners/monitoring/names.ts';
import type { Api } from './api.ts';
import type { Environment } from './environment.ts';
import type { Jobs } from './jobs.ts';
import type { Reconciler } from './reconciler.ts';
import type { Recovery } from './recovery.ts';
import type { Stream } from './stream.ts';

/** What the alarms and the dashboard look at. */
export interface Watched {
  readonly environment: Environment;
  readonly streams: readonly Stream[];
  readonly recovery: Recovery;
  readonly jobs: Jobs;
  readonly reconciler: Reconciler;
  readonly api: Api;
}

export const PERIOD: Duration = Duration.minutes(5);

/** One of the metrics that the platform publishes itself. */
export function ownMetric(
  { name }: Environment,
  metricName: string,
  statistic: string,
  dimensionsMap?: Record<string, string>,
): Metric {
  return new Metric({
    namespace: metricNamespace(name),
    metricName,
    statistic,
    dimensionsMap,
    period: PERIOD,
  });
}

export function offsetLag(stream: Stream): Metric {
  return stream.function.metric('OffsetLag', { statistic: 'Maximum', period: PERIOD });
}

/** Every function, by the name that it has in alarms and graphs. */
export function functionsOf({ streams, recovery, jobs, reconciler, api }: Watched): [string, IFunction][] {
  return [
    ...streams.map((stream): [string, IFunction] => [`stream-${stream.name}`, stream.function]),
    ['recovery', recovery.function],
    ['jobs', jobs.function],
    ['reconciler', reconciler.function],
    ['api', api.function],
  ];
}
