/** Which of a manifest's sources a namespace is read by. */

import { distinctBy } from '../../core/collections.ts';
import {
  bySpecificity,
  commonNamespace,
  formatNamespace,
  matchesNamespace,
  namesOneTable,
  namespaceOf,
  WILDCARD,
} from '../../core/namespace.ts';
import { isPattern } from '../../core/pattern.ts';
import { narrowedSource } from '../../formats/registry.ts';
import { namespacesRead } from '../../spec/flow.ts';
import { declaredSource, type Manifest } from '../../spec/manifest.ts';
import type { Remark } from '../../spec/remarks.ts';
import type { Source } from '../../spec/source.ts';
import { sourceSchema } from './source-schema.ts';

/** Without a declared source, a namespace is plain UMS. */
export function sourceFor(manifest: Manifest, namespace: string): Source {
  const declared = declaredSource(manifest, namespace);
  if (!declared) return sourceSchema.parse({ namespace });
  const source = { ...withInheritedTopic(manifest, declared), namespace };
  const { table } = namespaceOf(namespace);
  const isOneOfMany =
    table !== WILDCARD &&
    (namespaceOf(declared.namespace).table === WILDCARD || source.topic !== declared.topic);
  return isOneOfMany ? narrowedSource(source) : source;
}

/** One table's own settings need not repeat the pattern that its topic is found by. */
export function withInheritedTopic(manifest: Manifest, source: Source): Source {
  const wider = patternOver(manifest, source);
  return wider?.format === source.format ? { ...source, topic: wider.topic } : source;
}

/** For a source that names no topic, the source above it that has a pattern of topics. */
export function patternOver({ sources }: Manifest, source: Source): Source | undefined {
  if (source.topic !== undefined) return undefined;
  const namespace = namespaceOf(source.namespace);
  return sources
    .filter((own) => isPattern(own.topic) && matchesNamespace(namespaceOf(own.namespace), namespace))
    .sort(bySpecificity)[0];
}

/** The parts of a wildcard that are read in another way than the rest, the most specific first. */
export function sourcesUnder(manifest: Manifest, wide: Source): Source[] {
  const whole = namespaceOf(wide.namespace);
  if (namesOneTable(whole)) return [];
  const declared = manifest.sources.map(({ namespace }) => namespaceOf(namespace));
  // Plain UMS needs no source, so only its Flows tell of its topics.
  const undeclared = manifest.flows
    .flatMap(namespacesRead)
    .filter((source) => !declaredSource(manifest, source))
    .map((source) => namespaceOf(`${source.split('.', 3).join('.')}.${WILDCARD}`));
  const parts = [...declared, ...undeclared]
    .flatMap((own) => commonNamespace(whole, own) ?? [])
    .map(formatNamespace);
  return distinctBy(parts, (part) => part.toLowerCase())
    .filter((part) => !matchesNamespace(namespaceOf(part), whole))
    .map((part) => sourceFor(manifest, part))
    .sort(bySpecificity);
}

/** A new source takes over from a wider one, and has none of that one's settings unless it repeats them. */
export function displacedSettings(before: Manifest, after: Manifest): Remark[] {
  return after.sources.flatMap((source, index) => {
    const wider = declaredSource(before, source.namespace);
    if (!wider || bySpecificity(source, wider) >= 0 || !isRead(before, source)) return [];
    const [own, bare] = [source, sourceSchema.parse({ namespace: source.namespace })].map(
      (one) => new Map(Object.entries(one)),
    );
    const lost = Object.entries(wider).flatMap(([name, value]) =>
      !HOLD_FOR_ALL.includes(name) && own?.get(name) === bare?.get(name) && value !== own?.get(name)
        ? name
        : [],
    );
    const message = `It takes the place of ${wider.namespace} for its rows, and lacks that source's ${lost.join(', ')}. Repeat what should still hold.`;
    return lost.length > 0 ? [{ path: ['sources', index], message }] : [];
  });
}

const HOLD_FOR_ALL = ['namespace', 'topic', 'table', 'mask'];

function isRead({ flows }: Manifest, { namespace }: Source): boolean {
  return flows
    .flatMap(namespacesRead)
    .some((own) => commonNamespace(namespaceOf(own), namespaceOf(namespace)));
}
