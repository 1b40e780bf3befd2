import { ConfigurationError } from '../../core/errors.ts';
import { commonNamespace, namesOneTable, namespaceOf, parseNamespace } from '../../core/namespace.ts';
import { DATA_KINDS } from '../../core/protocol.ts';
import { suggestion } from '../../core/suggest.ts';
import type { RowScope, Writer } from '../../runners/rows/sought.ts';
import { allSteps, type Flow, namespacesRead, runnable } from '../../spec/flow.ts';
import { sinkIdentity } from '../../spec/job.ts';
import { declaredSource, type Manifest } from '../../spec/manifest.ts';
import type { Source } from '../../spec/source.ts';
import { backupsOf } from './backups.ts';
import { defineFlow, withOrigins } from './define-flows.ts';
import { tryDefineJob } from './define-jobs.ts';

/** For a trace or an erasure. @throws ConfigurationError if the namespace is not one table that the project reads. */
export function rowScopeOf(
  manifest: Manifest,
  source: string,
  mayReadOrigin: (source: Source) => boolean = () => true,
): RowScope {
  const table = parseNamespace(source);
  if (!table || !namesOneTable(table))
    throw new ConfigurationError('Name one table as the source, like kafka.local.shop.orders, with no "*".');
  const reads = (flow: Parameters<typeof namespacesRead>[0]): boolean =>
    namespacesRead(flow).some((own) => commonNamespace(namespaceOf(own), table));
  if (!manifest.flows.some(reads) && !declaredSource(manifest, source)) {
    const known = [...new Set(manifest.flows.flatMap(namespacesRead))];
    throw new ConfigurationError(
      `Nothing in the project reads ${source}.${suggestion(source, known) || ` Its Flows read: ${known.join(', ')}.`}`,
    );
  }
  const all = writersIn(manifest);
  const plain = defineFlow(manifest, readerOf(source));
  const others = all.filter(({ definition }) => !reads(definition.flow));
  const sharedTables = others.map(({ definition }) => sinkIdentity(definition.flow.sink));
  return {
    reader: plain.source.origin && mayReadOrigin(plain.source) ? withOrigins(manifest, plain) : plain,
    writers: all.filter((own) => !others.includes(own)).map((own) => ({ ...own, sharedTables })),
    hasBackup: backupsOf(manifest, plain.flow).length > 0,
    lookups: all
      .filter(({ definition }) => allSteps(definition.flow).some(({ step }) => step.lookup))
      .map(({ name }) => name),
  };
}

function writersIn(manifest: Manifest): Omit<Writer, 'sharedTables'>[] {
  const flows = manifest.flows.flatMap((flow) =>
    flow.kind === 'backup' ? [] : { name: flow.name, definition: defineFlow(manifest, runnable(flow)) },
  );
  const jobs = manifest.jobs.flatMap((job) => {
    const definition =
      job.sink && !job.verify ? tryDefineJob(manifest, { ...job, read: undefined })?.flow : undefined;
    return definition ? { name: `job.${job.name}`, definition } : [];
  });
  return [...flows, ...jobs];
}

/** It never runs, so its sink is only a name. */
function readerOf(source: string): Flow {
  const sink = { namespace: source, mode: 'append' as const, keys: [], keepUid: false };
  const unused = {
    stream: 'main',
    stopped: false,
    paused: false,
    onOutage: 'park',
    onFiltered: 'drop',
  } as const;
  return {
    ...unused,
    name: 'search',
    kind: 'default',
    source,
    protocols: [...DATA_KINDS],
    steps: [],
    resultFields: [],
    sink,
  };
}
