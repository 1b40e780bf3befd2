import { type Flow, type FlowDefinition, namespacesRead } from '../../spec/flow.ts';
import { type Job, readsOrigin, type Surroundings, sinkIdentity } from '../../spec/job.ts';
import type { Manifest } from '../../spec/manifest.ts';
import { backupsOf } from './backups.ts';

export function surroundingsOf(manifest: Manifest, job: Job, { flow }: FlowDefinition): Surroundings {
  const backedUp = namespacesRead(flow).filter(
    (source) => backupsOf(manifest, { ...flow, source }).length > 0,
  );
  return {
    backedUp,
    sharedTables: tablesOfOthers(manifest, job, flow),
    partial: partialBy(manifest, job, flow),
    hasBackupBeside: backupsOf(manifest, flow).some(({ stream }) => stream === flow.stream),
  };
}

/** A Job of the same source only writes the same rows again. */
function tablesOfOthers({ flows, jobs }: Manifest, job: Job, own: Flow): string[] {
  const writers = flows.filter((flow) => flow.kind === 'default');
  const ofJobs = jobs.flatMap((other) => {
    const base = writers.find(({ name }) => name === other.flow);
    const [source, sink] = [other.source ?? base?.source, other.sink ?? base?.sink];
    const isOfItsFlow = !other.source && !other.sink;
    return sink && !other.verify && !isOfItsFlow && source !== own.source ? [sink] : [];
  });
  const ofFlows = writers.filter(({ name }) => name !== job.flow).map(({ sink }) => sink);
  return [...new Set([...ofFlows, ...ofJobs].map(sinkIdentity))];
}

function partialBy(manifest: Manifest, job: Job, flow: Flow): string | undefined {
  const setting = (['source', 'protocols', 'steps', 'versions'] as const).find((name) => job[name]);
  if (setting && ((job.flow && !job.sink) || setting === 'versions'))
    return `the Job has its own "${setting}"`;
  if (readsOrigin({ job })) return undefined;
  const isKept = (source: string): boolean =>
    flow.protocols.every((kind) => backupsOf(manifest, { source, protocols: [kind] }).length > 0);
  return namespacesRead(flow).every(isKept)
    ? undefined
    : "no running backup keeps all of the Flow's messages";
}
