import { Stack } from 'aws-cdk-lib';
import {
  AlarmStatusWidget,
  Dashboard,
  GraphWidget,
  type IAlarm,
  type IMetric,
  type IWidget,
  MathExpression,
} from 'aws-cdk-lib/aws-cloudwatch';
import type { Construct } from 'constructs';
import {
  DIMENSIONS,
  ENVIRONMENT_METRICS,
  metricNamespace,
  OUTCOME_METRICS,
  TIME_METRICS,
  UNMATCHED_METRIC,
} from '../shared/runners/monitoring/names.ts';
import { functionsOf, offsetLag, ownMetric, PERIOD, type Watched } from './metrics.ts';
import type { Stream } from './stream.ts';

const FULL_WIDTH = 24;
const GRAPHS_IN_A_ROW = 4;

/** The alarms, then a row for each Stream, one for Flows, and one for the rest of the platform. */
export function createDashboard(scope: Construct, watched: Watched, alarms: readonly IAlarm[]): Dashboard {
  return new Dashboard(scope, 'Dashboard', {
    // Dashboards are global, so one environment in two regions needs two names.
    dashboardName: `wormhole_${watched.environment.name}_${Stack.of(scope).region}`,
    widgets: [
      [new AlarmStatusWidget({ title: 'Alarms', alarms: [...alarms], width: FULL_WIDTH })],
      ...watched.streams.map((stream) => streamRow(watched, stream)),
      flowRow(watched),
      platformRow(watched),
    ],
  });
}

function streamRow({ environment }: Watched, stream: Stream): IWidget[] {
  const metrics = (names: readonly string[], statistic: string): IMetric[] =>
    names.map((name) => ownMetric(environment, name, statistic, { [DIMENSIONS.stream]: stream.name }));
  const { lagMs, ...phases } = TIME_METRICS;
  return [
    graph(`${stream.name}: rows`, metrics([...Object.values(OUTCOME_METRICS), UNMATCHED_METRIC], 'Sum')),
    graph(`${stream.name}: records behind Kafka`, [offsetLag(stream)]),
    graph(`${stream.name}: event-time lag, ms`, metrics([lagMs], 'Maximum')),
    graph(`${stream.name}: time for a batch, ms`, metrics(Object.values(phases), 'Average')),
  ];
}

/** By search, because Flows come and go without a deployment. */
function flowRow({ environment }: Watched): IWidget[] {
  const search = (name: string, statistic: string): IMetric[] => {
    const schema = `{"${metricNamespace(environment.name)}",${DIMENSIONS.flow}}`;
    const expression = `SEARCH('${schema} MetricName="${name}"', '${statistic}', ${PERIOD.toSeconds()})`;
    return [new MathExpression({ expression, label: '', period: PERIOD })];
  };
  return [
    graph('Flows: rows written', search(OUTCOME_METRICS.written, 'Sum')),
    graph('Flows: dead letters', search(OUTCOME_METRICS.deadLettered, 'Sum')),
    graph('Flows: rows parked', search(OUTCOME_METRICS.parked, 'Sum')),
    graph('Flows: event-time lag, ms', search(TIME_METRICS.lagMs, 'Maximum')),
  ];
}

function platformRow(watched: Watched): IWidget[] {
  const { environment, jobs, api } = watched;
  const failures = functionsOf(watched).flatMap(([name, own]) => [
    own.metricErrors({ label: `${name} errors` }),
    own.metricThrottles({ label: `${name} throttles` }),
  ]);
  return [
    graph('Oldest parked rows, seconds', [
      ownMetric(environment, ENVIRONMENT_METRICS.oldestParkedAge, 'Maximum'),
    ]),
    graph('Functions', failures),
    graph('Jobs', [jobs.stateMachine.metricSucceeded(), jobs.stateMachine.metricFailed()]),
    graph('API errors', [api.httpApi.metricClientError(), api.httpApi.metricServerError()]),
  ];
}

function graph(title: string, left: IMetric[]): GraphWidget {
  return new GraphWidget({ title, left, width: FULL_WIDTH / GRAPHS_IN_A_ROW, leftYAxis: { min: 0 } });
}
