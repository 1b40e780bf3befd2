import { bySpecificity, matchesNamespace, namespaceOf, WILDCARD } from '../core/namespace.ts';
import type { AnyFlow } from './flow.ts';
import type { Instance } from './instance.ts';
import type { Job } from './job.ts';
import type { Source } from './source.ts';
import type { Udf } from './udf.ts';

export interface Manifest {
  project: string;
  instances: Instance[];
  sources: Source[];
  udfs: Udf[];
  extensions: Record<string, string>;
  flows: AnyFlow[];
  jobs: Job[];
}

/** The most specific one that covers a namespace. */
export function declaredSource(manifest: Manifest, namespace: string): Source | undefined {
  const wanted = namespaceOf(namespace);
  const anyVersion = { version: WILDCARD, dbPartition: WILDCARD, tablePartition: WILDCARD };
  const covers = (source: Source): boolean => matchesNamespace(namespaceOf(source.namespace), wanted);
  const coversTable = (source: Source): boolean =>
    matchesNamespace({ ...namespaceOf(source.namespace), ...anyVersion }, wanted);
  const sources = manifest.sources.toSorted(bySpecificity);
  return sources.find(covers) ?? sources.find(coversTable);
}
