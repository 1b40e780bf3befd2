import { Misfit, type Outage } from '../../core/errors.ts';
import {
  formatNamespace,
  matchesNamespace,
  type Namespace,
  namespaceOf,
  tableAddress,
  WILDCARD,
} from '../../core/namespace.ts';
import { matchesTable } from '../../core/pattern.ts';
import type { KafkaRecord } from '../../core/record.ts';
import { narrowedSource } from '../../formats/registry.ts';
import { type Flow, type FlowDefinition, sourcesRead } from '../../spec/flow.ts';
import { sinkIdentity } from '../../spec/job.ts';
import { listsTable, type MirrorPart, settingFor, spellingInTopic, storedName } from '../../spec/mirror.ts';
import { readsTopic, type Source, tableOfTopic, topicOf } from '../../spec/source.ts';
import type { Connector } from '../../stores/connector.ts';
import { findConnector } from '../../stores/registry.ts';
import { LEDGER_TABLE } from '../../stores/sql/hashed-ledger.ts';
import type { AddressedDelivery } from '../route/routing.ts';

/** Which of a mirror's tables a record is of, and the Flow that each table amounts to. */

export type Place = MirrorPart | 'excluded' | undefined;

/** Undefined if neither the record nor its topic says. */
export function placeOf(
  mirror: FlowDefinition,
  {
    address,
    origin,
    record,
  }: Pick<AddressedDelivery, 'address' | 'origin'> & { readonly record: Pick<KafkaRecord, 'topic'> },
): Place {
  const named = address?.namespace.table === WILDCARD ? undefined : address?.namespace;
  const namespace = named ?? namespaceOnTopic(mirror, record.topic);
  if (!namespace) return undefined;
  const table = namespace.table.toLowerCase();
  const topicPath = record.topic.toLowerCase().split('.');
  const above = origin?.length
    ? origin.slice(0, -1)
    : topicPath.at(-1) === table
      ? topicPath.slice(0, -1)
      : [namespace.database];
  const isIt = (pattern: string): boolean => matchesTable(pattern, [...above, table]);
  const { include, exclude, rename = {} } = mirror.flow.tables ?? {};
  const isListed = (pattern: string): boolean =>
    isIt(pattern) || pattern.toLowerCase() === spellingInTopic(table);
  if (exclude?.some(isListed) || (include && !include.some(isListed))) return 'excluded';
  const qualified = Object.keys(rename).find((name) => name.includes('.') && isIt(name));
  return {
    mirror: mirror.flow.name,
    table: qualified?.toLowerCase() ?? table,
    namespace: tableAddress(namespace),
  };
}

/** A pattern that ends in `.*` has a topic for each table. */
function namespaceOnTopic(mirror: FlowDefinition, topic: string): Namespace | undefined {
  const source = sourcesRead(mirror).findLast(
    (own) => topicOf(own)?.endsWith('.*') && readsTopic(own, topic),
  );
  const table = tableOfTopic(topic);
  const whole = source && namespaceOf(source.namespace);
  return whole?.table === WILDCARD && table !== '' ? { ...whole, table } : undefined;
}

export function defineTable(mirror: FlowDefinition, part: MirrorPart): FlowDefinition {
  const { covers: _covers, ...definition } = mirror;
  const { tables = {}, ...flow } = mirror.flow;
  const { table } = part;
  const isAppend = flow.sink.mode === 'append' || listsTable(tables.append, table);
  const { version, dbPartition, tablePartition } = namespaceOf(flow.source);
  const source = [part.namespace, version, dbPartition, tablePartition].join('.');
  const hasNativeTypes = 'nativeTypes' in (connectorOf(flow.sink)?.sinkSettings.shape ?? {});
  return {
    ...definition,
    part,
    source: { ...sourceOfTable(mirror, part), namespace: source },
    flow: {
      ...flow,
      ...(isAppend && { onFiltered: 'drop', onSnapshot: 'merge', onTruncate: flow.onTruncate && 'ignore' }),
      name: storedName({ flow: flow.name, table }),
      source,
      steps: settingFor(tables.steps, table) ?? flow.steps,
      sink: {
        ...(hasNativeTypes && { nativeTypes: true }),
        ...flow.sink,
        namespace: sinkOfTable(mirror.flow, table),
        mode: isAppend ? 'append' : 'upsert',
        keys: settingFor(tables.keys, table) ?? [...(part.keys ?? [])],
      },
    },
  };
}

export function sourceOfTable(mirror: FlowDefinition, { namespace }: Pick<MirrorPart, 'namespace'>): Source {
  const covers = (own: Source): boolean =>
    matchesNamespace(namespaceOf(tableAddress(namespaceOf(own.namespace))), namespaceOf(namespace));
  return mirror.covers?.find(covers) ?? mirror.source;
}

/** The mirror with just the sources that one of its tables may come from, for finding that table in the backup. */
export function narrowedMirror(mirror: FlowDefinition, table: string): FlowDefinition {
  const name = table.slice(table.lastIndexOf('.') + 1);
  const narrow = (source: Source): Source[] => {
    const whole = namespaceOf(source.namespace);
    if (whole.table !== WILDCARD) return whole.table.toLowerCase() === name.toLowerCase() ? [source] : [];
    return [narrowedSource({ ...source, namespace: formatNamespace({ ...whole, table: name }) })];
  };
  const [source = mirror.source] = narrow(mirror.source);
  return {
    ...mirror,
    flow: { ...mirror.flow, source: source.namespace },
    source,
    covers: mirror.covers?.flatMap(narrow),
  };
}

export function sinkOfTable({ sink, tables }: Flow, table: string): string {
  const [whole, name] = [namespaceOf(sink.namespace), settingFor(tables?.rename, table) ?? table];
  const own = connectorOf(sink)?.tableNamespace?.(whole, name) ?? { ...whole, table: name };
  return formatNamespace(own).replace(/(\.\*){3}$/, '');
}

/** Why the store cannot have this table, if that is so. A manifest's own sinks are checked when it is read. */
export function tableProblem({ flow: { sink }, part, viewTables }: FlowDefinition): Outage | undefined {
  const [connector, namespace] = [connectorOf(sink), namespaceOf(sink.namespace)];
  const refuse = (problem: string, setting: string): Outage =>
    new Misfit(
      'INVALID_FLOW',
      `Table "${part?.table}": ${problem} Give it ${setting}, or list it in tables.exclude.`,
    );
  const ofName =
    (namespace.table.toLowerCase() === LEDGER_TABLE && "That name is the platform's own.") ||
    (viewTables?.includes(sinkIdentity(sink)) && 'A view owns the table of that name.') ||
    connector?.namespaceProblem?.(namespace);
  if (ofName) return refuse(ofName, 'another name in tables.rename');
  if (!connector?.profile.modes.includes(sink.mode))
    return refuse(`The store has no mode ${sink.mode}.`, 'keys in tables.keys');
  const [ofKeys] = connector.settingsProblems?.({ ...sink, ...connector.sinkSettings.parse(sink) }) ?? [];
  return ofKeys && refuse(ofKeys.message, 'its own tables.keys and tables.steps');
}

function connectorOf({ namespace }: Flow['sink']): Connector | undefined {
  return findConnector(namespaceOf(namespace).system);
}
