import * as z from 'zod';
import { settings } from '../../config/fields.ts';
import { topicOf } from '../../config/source.ts';
import { visibleProjects } from '../../control/access.ts';
import { manifestOf, runningDefinitions } from '../../control/project-manifest.ts';
import { Refusal } from '../../control/refusal.ts';
import { type MetricSeries, seriesSchema } from '../../monitoring/series.ts';
import { readMappingStates } from '../../storage/mapping-states.ts';
import { pageOf, pageQuery, pageSchema } from '../paging.ts';
import { type Route, type RouteRequest, route } from '../route.ts';
import { FLOW_PATH, flowIn } from './flows.ts';

const MINUTE_MS = 60_000;

const streamSchema = z.object({
  name: z.string(),
  flows: z.array(z.string()).describe("The caller's running Flows, as project/name."),
  topics: z.array(z.object({ topic: z.string(), state: z.string(), problem: z.string().optional() })),
});

const streams = route({
  method: 'GET',
  path: '/streams',
  summary: 'List the Streams, with the Flows and topics that the caller may see',
  access: 'signedIn',
  query: pageQuery,
  response: pageSchema(streamSchema),
  async handle({ configuration, caller, control, query }) {
    const { deployment, table } = control.ports;
    const definitions = visibleProjects(configuration, caller).flatMap((project) =>
      runningDefinitions(configuration, manifestOf(configuration, project)),
    );
    const names = deployment?.streams ?? new Set(['main', ...definitions.map(({ flow }) => flow.stream)]);
    const { items, next } = pageOf(
      [...names].map((name) => ({ name })),
      query,
    );
    const describe = async ({ name }: { name: string }): Promise<object> => {
      const own = definitions.filter(({ flow }) => flow.stream === name);
      const topics = new Set(own.flatMap(({ source }) => topicOf(source) ?? []));
      const mappings = deployment
        ? await readMappingStates(table, name)
        : [...topics].map((topic) => ({ topic, state: 'Enabled' }));
      return {
        name,
        flows: own.map(({ project, flow }) => `${project}/${flow.name}`),
        topics: mappings.filter(({ topic }) => caller.role === 'admin' || topics.has(topic)),
      };
    };
    return { items: await Promise.all(items.map(describe)), next };
  },
});

const metricsQuery = settings({
  minutes: z.coerce
    .number()
    .int()
    .min(1)
    .max(15 * 24 * 60)
    .default(60)
    .describe('How far back to go.'),
  periodMinutes: z.coerce.number().int().min(1).default(1).describe('The length of each point.'),
});

const metrics = {
  method: 'GET',
  query: metricsQuery,
  response: z.object({ series: z.array(seriesSchema) }),
} as const;

async function readMetrics(
  { control, query }: RouteRequest<z.output<typeof metricsQuery>>,
  subject: Parameters<MetricSeries['read']>[0]['subject'],
): Promise<object> {
  const { minutes, periodMinutes } = query;
  const toMs = (Math.floor(control.ports.clock.now() / MINUTE_MS) + 1) * MINUTE_MS;
  const range = { fromMs: toMs - minutes * MINUTE_MS, toMs, periodSeconds: periodMinutes * 60 };
  return { series: await control.ports.series.read({ subject, ...range }) };
}

const streamMetrics = route({
  ...metrics,
  path: '/streams/:stream/metrics',
  summary: "Give a Stream's metrics, which add up all its projects",
  access: 'admin',
  handle(request) {
    const stream = request.parameter('stream');
    if (request.control.ports.deployment?.streams.includes(stream) === false)
      throw new Refusal('NOT_FOUND', `There is no Stream "${stream}". List them to see their names.`);
    return readMetrics(request, { stream });
  },
});

const flowMetrics = route({
  ...metrics,
  path: `${FLOW_PATH}/metrics`,
  summary: "Give a Flow's metrics",
  access: 'viewer',
  handle(request) {
    const { project, name } = flowIn(request.configuration, request);
    return readMetrics(request, { project, flow: name });
  },
});

export const STREAM_ROUTES: readonly Route[] = [streams, streamMetrics, flowMetrics];
