import { defineFlow } from '../../shared/control/manifest/define-flows.ts';
import { flowSchema } from '../../shared/control/manifest/schema.ts';
import { formatNamespace, namesOneTable, namespaceOf } from '../../shared/core/namespace.ts';
import { Reader } from '../../shared/engine/route/reader.ts';
import { namespacesRead } from '../../shared/spec/flow.ts';
import type { Manifest } from '../../shared/spec/manifest.ts';

const NO_SINK = { namespace: 'custom.none.none.none', mode: 'append' };

/**
 * A reader for each namespace that the manifest declares or reads, patterns last. Routing takes Flows, so each
 * is a Flow that never runs.
 */
export function sourceReaders(manifest: Manifest, timeZone: string | undefined): Reader[] {
  const namespaces = [
    ...manifest.sources.map(({ namespace }) => namespace),
    ...manifest.flows.flatMap((flow) => (flow.kind === 'backup' ? [] : namespacesRead(flow))),
  ];
  return [...new Set(namespaces.map((text) => formatNamespace(namespaceOf(text))))]
    .map((source) => {
      const flow = flowSchema.parse({ name: 'query', kind: 'default', source, sink: NO_SINK });
      const own = defineFlow(manifest, flow);
      return new Reader({ ...own, source: { ...own.source, ...(timeZone && { timeZone }) } }, '');
    })
    .sort((left, right) => Number(namesOneTable(right.source)) - Number(namesOneTable(left.source)));
}
