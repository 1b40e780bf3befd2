import * as z from 'zod';
import { visibleProjects } from '../../control/access.ts';
import { manifestOf, runningDefinitions } from '../../control/project-manifest.ts';
import { matchesPattern } from '../../core/pattern.ts';
import { topicsRead } from '../../spec/flow.ts';
import { readMappingStates } from '../../storage/mapping-states.ts';
import { pageOf, pageQuery, pageSchema } from '../paging.ts';
import { type Route, route } from '../route.ts';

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
      const topics = new Set(own.flatMap(topicsRead));
      const mappings = deployment
        ? await readMappingStates(table, name)
        : [...topics].map((topic) => ({ topic, state: 'Enabled' }));
      return {
        name,
        flows: own.map(({ project, flow }) => `${project}/${flow.name}`),
        topics: mappings.filter(
          ({ topic }) => caller.role === 'admin' || [...topics].some((read) => matchesPattern(read, topic)),
        ),
      };
    };
    return { items: await Promise.all(items.map(describe)), next };
  },
});

export const STREAM_ROUTES: readonly Route[] = [streams];
