import { matchesNamespace, namespaceOf, WILDCARD } from '../../core/namespace.ts';
import { matchesPattern } from '../../core/pattern.ts';
import { ums } from '../../formats/ums/format.ts';
import { type AnyFlow, type Flow, namespacesRead } from '../../spec/flow.ts';
import type { Manifest } from '../../spec/manifest.ts';
import { topicOf } from '../../spec/source.ts';
import { sourceFor } from './sources.ts';

/** The running backup Flows that keep all the records of a source. */
export function backupsOf(
  manifest: Manifest,
  { source: namespace, protocols }: Pick<Flow, 'source' | 'protocols'>,
): AnyFlow[] {
  const keepsIt = (backup: Pick<Flow, 'source'>): boolean => {
    if (matchesNamespace(namespaceOf(backup.source), namespaceOf(namespace))) return true;
    // Without a format, a backup takes whatever on its topic names no namespace.
    const [own, other] = [sourceFor(manifest, backup.source), sourceFor(manifest, namespace)];
    return (
      own.format === ums.name &&
      other.format !== ums.name &&
      matchesPattern(topicOf(own) ?? '', topicOf(other) ?? WILDCARD)
    );
  };
  return manifest.flows.filter(
    (own) =>
      own.kind === 'backup' &&
      !own.stopped &&
      protocols.some((kind) => own.protocols.includes(kind)) &&
      keepsIt(own),
  );
}

export function missingBackup(manifest: Manifest, flow: AnyFlow): string | undefined {
  if (flow.kind === 'backup' || flow.kind === 'routing' || flow.stopped) return undefined;
  const lacking = namespacesRead(flow).filter(
    (source) => backupsOf(manifest, { ...flow, source }).length === 0,
  );
  if (lacking.length === 0) return undefined;
  return `No backup covers ${lacking.join(' or ')}, so no Job can rebuild, verify or repair what this Flow writes. Add a Flow with kind: backup and that source.`;
}
