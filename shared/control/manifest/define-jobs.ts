import { ConfigurationError } from '../../core/errors.ts';
import { matchesNamespace, namespaceOf } from '../../core/namespace.ts';
import { suggestion } from '../../core/suggest.ts';
import type { History } from '../../runners/jobs/jobs.ts';
import {
  type AnyFlow,
  type Flow,
  isMirror,
  namespacesRead,
  runnable,
  type ViewFlow,
} from '../../spec/flow.ts';
import { type Job, type JobDefinition, ownSettings, readsOrigin, sinkIdentity } from '../../spec/job.ts';
import type { Manifest } from '../../spec/manifest.ts';
import { inputIdentity } from '../../spec/view.ts';
import { contentId } from '../../storage/stored-format.ts';
import { backupsOf } from './backups.ts';
import { defineFlow, withOrigins } from './define-flows.ts';
import { flowSchema, jobSchema } from './schema.ts';
import { surroundingsOf } from './surroundings.ts';

/** The Flow that a Job runs: the one that it names, with the Job's own settings in place of that one's. */
function flowOfJob(manifest: Manifest, job: Job): Flow {
  const view = manifest.flows.find((flow) => flow.name === job.flow && flow.kind === 'view');
  if (view?.kind === 'view') return flowOfViewJob(view, job);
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

function flowOfViewJob(view: ViewFlow, job: Job): Flow {
  const [own] = [
    ...Object.keys(ownSettings(job)),
    ...(['snapshot', 'sourceKeys', 'tables'] as const).filter((setting) => job[setting]),
  ];
  if (own)
    throw new ConfigurationError(`The Job of a view replays its inputs as they are. Leave out "${own}".`);
  if (job.verify && (job.to || job.from || job.versions))
    throw new ConfigurationError(
      "A view's answer is over all its rows, so its verify has no range. Leave that out.",
    );
  if (job.verify && view.alert)
    throw new ConfigurationError(
      'Alerts are sent once and never follow the answer, so there is no table to verify.',
    );
  return runnable({ ...view, paused: false, stopped: false });
}

/** Positions are recorded per Flow, so a Job that appends to a Flow's table has to do so in that Flow's name. */
function appender(flows: readonly Flow[], own: Flow, base: Flow | undefined): string | undefined {
  const covers = (wide: Flow, narrow: Flow): boolean =>
    matchesNamespace(namespaceOf(wide.source), namespaceOf(narrow.source));
  const others = flows.filter(
    (flow) =>
      flow.sink.mode === 'append' &&
      sinkIdentity(flow.sink) === sinkIdentity(own.sink) &&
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
  const plain = defineFlow(manifest, flowOfJob(manifest, job));
  const flow = readsOrigin({ job }) ? withOrigins(manifest, plain) : plain;
  if (flow.readsOrigin && flow.flow.sink.mode === 'append' && !flow.flow.view)
    throw new ConfigurationError(
      'Only an upsert can take rows from the origin, since an append would get those of the stream twice.',
    );
  const isPlainReplay = !job.verify && !job.repair && !flow.readsOrigin;
  return isPlainReplay ? { job, flow } : { job, flow, surroundings: surroundingsOf(manifest, job, flow) };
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

/** One for each running Flow with `startFrom`, and for each running view that has a backup. */
export function historyJobs(manifest: Manifest, flows: readonly AnyFlow[] = manifest.flows): History[] {
  return flows.flatMap((flow): History[] => {
    if (flow.kind === 'backup' || flow.kind === 'routing' || flow.paused || flow.stopped) return [];
    const define = (): JobDefinition =>
      defineJob(manifest, jobSchema.parse({ name: flow.name, flow: flow.name, from: flow.startFrom }));
    const prefix = `${flow.name}.history-`;
    if (flow.kind === 'default')
      return flow.startFrom
        ? [
            {
              runId: prefix + contentId(`${flow.startFrom} ${flow.sink.namespace}`).slice(0, 8),
              definition: define(),
            },
          ]
        : [];
    if (namespacesRead(flow).every((source) => backupsOf(manifest, { ...flow, source }).length === 0))
      return [];
    const inputs = Object.values(flow.inputs).map((input) => [inputIdentity(input), input.keys]);
    return [
      {
        runId: prefix,
        of: contentId(JSON.stringify([flow.startFrom, flow.state, inputs.sort()])),
        definition: { ...define(), isHistory: true },
      },
    ];
  });
}
