import {
  type CloudWatchClient,
  type GetMetricDataInput,
  paginateGetMetricData,
} from '@aws-sdk/client-cloudwatch';
import { at } from '../../core/collections.ts';
import { dimensionOf } from './metrics.ts';
import { metricNamespace } from './names.ts';
import { checkQuery, type MetricSeries, type Series, type SeriesQuery, seriesOf } from './series.ts';

export function cloudWatchSeries(client: CloudWatchClient, environment: string): MetricSeries {
  return {
    async read(query) {
      checkQuery(query);
      const series = seriesOf(query).map((own): Series => ({ ...own, points: [] }));
      for await (const page of paginateGetMetricData({ client }, requestFor(query, series, environment))) {
        for (const { Id, Timestamps = [], Values = [], StatusCode } of page.MetricDataResults ?? []) {
          const { metric, points } = at(series, Number(Id?.slice(1)));
          // An empty series would read as a Flow with no traffic.
          if (StatusCode === 'InternalError' || StatusCode === 'Forbidden')
            throw new Error(`CloudWatch answered ${StatusCode} for the metric ${metric}.`);
          points.push(
            ...Timestamps.map((time, index) => ({ at: time.toISOString(), value: at(Values, index) })),
          );
        }
      }
      return series;
    },
  };
}

function requestFor(query: SeriesQuery, series: readonly Series[], environment: string): GetMetricDataInput {
  const { name, value } = dimensionOf(query.subject);
  return {
    StartTime: new Date(query.fromMs),
    EndTime: new Date(query.toMs),
    ScanBy: 'TimestampAscending',
    MetricDataQueries: series.map(({ metric, statistic }, index) => ({
      Id: `m${index}`,
      MetricStat: {
        Metric: {
          Namespace: metricNamespace(environment),
          MetricName: metric,
          Dimensions: [{ Name: name, Value: value }],
        },
        Period: query.periodSeconds,
        Stat: statistic,
      },
    })),
  };
}
