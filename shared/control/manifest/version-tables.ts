import { namespaceOf } from '../../core/namespace.ts';
import type { Flow } from '../../spec/flow.ts';
import type { Manifest } from '../../spec/manifest.ts';
import { tryDefineJob } from './define-jobs.ts';

type Sink = Flow['sink'];

/** The sinks of a manifest's Flows and Jobs. */
export function sinksIn(manifest: Manifest): Sink[] {
  const ofJobs = manifest.jobs.flatMap((job) => tryDefineJob(manifest, job)?.flow.flow.sink ?? []);
  return [
    ...manifest.flows.flatMap((flow) => (flow.kind === 'default' || flow.kind === 'view' ? [flow.sink] : [])),
    ...ofJobs,
  ];
}

/** A version table has one row for each key, so a second table's changes would lose to the first's as stale. */
export function versionTableConflict(sink: Sink, others: readonly Sink[]): string | undefined {
  const own = tablesOf(sink);
  for (const other of others.map(tablesOf)) {
    if (own.versions && own.versions === other.versions && own.rows !== other.rows)
      return `"${sink.versionTable}" is also the versionTable of another table, and each would take the other's versions for its own. Give each table its own versionTable.`;
    if (own.versions === other.rows || own.rows === other.versions)
      return "One sink's table is another's versionTable. Give the versionTable a name of its own.";
  }
  return undefined;
}

function tablesOf(sink: Sink): { rows: string; versions: string | undefined } {
  const { system, instance, database, table } = namespaceOf(sink.namespace);
  const schema = typeof sink.schema === 'string' ? sink.schema : 'public';
  const address = (name: unknown): string =>
    [system, instance, database, schema, name].join('.').toLowerCase();
  return { rows: address(table), versions: sink.versionTable ? address(sink.versionTable) : undefined };
}
