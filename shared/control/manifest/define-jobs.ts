import { ConfigurationError } from '../../core/errors.ts';
import { matchesNamespace, namespaceOf, tableAddress } from '../../core/namespace.ts';
import { suggestion } from '../../core/suggest.ts';
import type { History } from '../../runners/jobs/jobs.ts';
import type { Flow } from '../../spec/flow.ts';
import { isMirror } from '../../spec/flow.ts';
import { type Job, type JobDefinition, ownSettings } from '../../spec/job.ts';
import type { Manifest } from '../../spec/manifest.ts';
import { contentId } from '../../storage/stored-format.ts';
import { defineFlow } from './define-flows.ts';
import { flowSchema, jobSchema } from './schema.ts';

/** The Flow that a Job runs: the one that it names, with the Job's own settings in place of that one's. */
function flowOfJob(manifest: Manifest, job: Job): Flow {
  const flows = manifest.flows.filter((flow) => flow.kind === 'default');
  const base = flows.find(({ name }) => name === job.flow);
  if (manifest.flows.some(({ name, kind }) => name === job.flow && kind === 'routing'))
    throw new ConfigurationError(
      'A Job cannot run a routing Flow. Give it a "source" and a Kafka "sink" instead.',
    );
  if (job.flow && !base) {
    const names = flows.map(({ name }) => name);
    throw new ConfigurationError(`No Flow with a sink is named "${job.flow}".${suggestion(job.flow, names)}`);
  }
  const parsed = flowSchema.safeParse({
    name: job.name,
    ...base,
    ...ownSettings(job),
    kind: 'default',
    paused: false,
    stopped: false,
  });
  if (!parsed.success)
    throw new ConfigurationError(parsed.error.issues.map(({ message }) => message).join(' '));
  if (job.tables && !isMirror(parsed.data))
    throw new ConfigurationError('Only the Job of a mirror has "tables". Leave that out.');
  if (parsed.data.sink.mode === 'append' && (job.verify || job.repair)) {
    throw new ConfigurationError(
      'Only an upsert can be verified or repaired. To rebuild an append table, drop it and replay.',
    );
  }
  // No Flow's name has a dot, so a Job's appends to a table of its own are never taken for a Flow's.
  return { ...parsed.data, name: appender(flows, parsed.data, base) ?? base?.name ?? `job.${job.name}` };
}

/** Positions are recorded per Flow, so a Job that appends to a Flow's table has to do so in that Flow's name. */
function appender(flows: readonly Flow[], own: Flow, base: Flow | undefined): string | undefined {
  const tableOf = ({ sink }: Flow): string =>
    `${tableAddress(namespaceOf(sink.namespace))} ${'schema' in sink ? sink.schema : undefined}`.toLowerCase();
  const covers = (wide: Flow, narrow: Flow): boolean =>
    matchesNamespace(namespaceOf(wide.source), namespaceOf(narrow.source));
  const others = flows.filter(
    (flow) =>
      flow.sink.mode === 'append' &&
      tableOf(flow) === tableOf(own) &&
      (covers(flow, own) || covers(own, flow)),
  );
  if (own.sink.mode !== 'append' || others.some((flow) => flow === base)) return undefined;
  if (others.length > 1) {
    const names = others.map(({ name }) => name).join(', ');
    throw new ConfigurationError(
      `Several Flows append this source to this table. Set "flow" to one of: ${names}.`,
    );
  }
  return others[0]?.name;
}

export function defineJob(manifest: Manifest, job: Job): JobDefinition {
  return { job, flow: defineFlow(manifest, flowOfJob(manifest, job)) };
}

/** Undefined for a Job that is wrong, which the manifest's review reports. */
export function tryDefineJob(manifest: Manifest, job: Job): JobDefinition | undefined {
  try {
    return defineJob(manifest, job);
  } catch (error) {
    if (error instanceof ConfigurationError) return undefined;
    throw error;
  }
}

export function scheduledJobs(manifest: Manifest): JobDefinition[] {
  return manifest.jobs.filter(({ schedule }) => schedule).map((job) => defineJob(manifest, job));
}

/** One for each running Flow with `startFrom`. */
export function historyJobs(manifest: Manifest): History[] {
  return manifest.flows.flatMap((flow) => {
    if (flow.kind !== 'default' || !flow.startFrom || flow.paused || flow.stopped) return [];
    const job = jobSchema.parse({ name: flow.name, flow: flow.name, from: flow.startFrom });
    const runId = `${flow.name}.history-${contentId(`${flow.startFrom} ${flow.sink.namespace}`).slice(0, 8)}`;
    return [{ runId, definition: defineJob(manifest, job) }];
  });
}
