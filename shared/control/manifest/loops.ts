import { ConfigurationError } from '../../core/errors.ts';
import { formatNamespace, namespaceOf, WILDCARD } from '../../core/namespace.ts';
import { matchesPattern } from '../../core/pattern.ts';
import { type FlowDefinition, isBackup } from '../../spec/flow.ts';
import type { Manifest } from '../../spec/manifest.ts';
import { hasKeyRules, topicOf } from '../../spec/source.ts';
import { defineFlows } from './define-flows.ts';
import { inputDefinitions } from './views.ts';

/** @throws ConfigurationError if what the Flow writes to Kafka can come back to it, directly or through others. */
export function requireNoLoop(manifest: Manifest, name: string): void {
  const producers = manifest.flows.filter(
    (flow) => flow.kind !== 'backup' && namespaceOf(flow.sink.namespace).system.toLowerCase() === 'kafka',
  );
  if (!producers.some((flow) => flow.name === name)) return;
  const flows = defineFlows({ ...manifest, flows: producers }).filter(
    (own): own is FlowDefinition => !isBackup(own),
  );
  const start = flows.find(({ flow }) => flow.name === name);
  if (!start) return;

  const ways = new Map([[start, [] as string[]]]);
  for (const [writer, way] of ways) {
    if (feeds(writer, start)) {
      const through = way.length > 0 ? `, through ${way.join(' and ')}` : '';
      throw new ConfigurationError(
        `The Flow would read its own output${through}, without end. Write to another topic, under a namespace that its source does not cover.`,
      );
    }
    for (const reader of flows)
      if (!ways.has(reader) && feeds(writer, reader)) ways.set(reader, [...way, `"${reader.flow.name}"`]);
  }
}

function feeds(writer: FlowDefinition, reader: FlowDefinition): boolean {
  const inputs = inputDefinitions(reader).map(([, input]) => input);
  return (inputs.length > 0 ? inputs : [reader]).some((own) => feedsSource(writer, own));
}

function feedsSource({ flow: writer }: FlowDefinition, { flow: reader, source }: FlowDefinition): boolean {
  const [sink, read] = [namespaceOf(writer.sink.namespace), namespaceOf(reader.source)];
  const partsOf = (namespace: string): string[] =>
    formatNamespace(namespaceOf(namespace)).toLowerCase().split('.');
  const inherited = writer.kind === 'routing' ? partsOf(writer.source) : [];
  const written = partsOf(writer.sink.namespace).map((part, index) =>
    part === WILDCARD ? (inherited[index] ?? part) : part,
  );
  if (partsOf(reader.source).every((part, index) => mayEqual(part, written[index] ?? WILDCARD))) return true;

  // A forwarded record may name no namespace, and a source may take records whatever they name.
  const goesByTopic = writer.kind === 'routing' || hasKeyRules(source);
  const mayShareCluster = read.system.toLowerCase() !== 'kafka' || mayEqual(read.instance, sink.instance);
  return (
    goesByTopic &&
    mayShareCluster &&
    matchesPattern(topicOf(source) ?? '', String(writer.sink.topic ?? sink.database))
  );
}

function mayEqual(left: string, right: string): boolean {
  return left === WILDCARD || right === WILDCARD || left.toLowerCase() === right.toLowerCase();
}
