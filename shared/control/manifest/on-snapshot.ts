import { ConfigurationError } from '../../core/errors.ts';
import { namesOneTable, namespaceOf, tableAddress, WILDCARD } from '../../core/namespace.ts';
import { TIME_FIELD } from '../../core/row.ts';
import { formatOf } from '../../formats/registry.ts';
import type { Flow } from '../../spec/flow.ts';
import type { Manifest } from '../../spec/manifest.ts';
import { defineFlow } from './define-flows.ts';

/** Other ways of setting them show only when rows come, and those are parked. */
const OWN_SYSTEM_FIELD = /\bas\s+`?ums_(id|ts)_\b/i;
const SYSTEMS = ['postgresql', 'mysql', 'mariadb'];

/** `onSnapshot: replace` deletes every row that is older than one table's snapshot, so no other rows may be there. */
export function requireReplaceable(manifest: Manifest, flow: Flow): void {
  if (flow.onSnapshot !== 'replace') return;
  const { source } = defineFlow(manifest, flow);
  const { sink } = flow;
  const tableOf = ({ namespace, schema = 'public' }: Record<string, unknown>): string =>
    `${tableAddress(namespaceOf(String(namespace)))} ${schema}`;
  const isRival = (other: Manifest['flows'][number]): boolean =>
    other.kind === 'default' && other.name !== flow.name && tableOf(other.sink) === tableOf(sink);
  const system = namespaceOf(sink.namespace).system.toLowerCase();
  const needs: [isMet: boolean, need: string][] = [
    [
      formatOf(source).marksSnapshots === true && source.idFrom !== 'offset',
      "a Debezium source whose ids are its log's positions",
    ],
    [namesOneTable(namespaceOf(flow.source)) && !source.table?.includes(WILDCARD), 'a source of one table'],
    [flow.protocols.includes('initial'), 'the protocol initial'],
    [sink.mode === 'upsert' && SYSTEMS.includes(system), 'an upsert into Postgres or MySQL'],
    [!sink.versionTable, 'a sink without a versionTable'],
    [!String(sink.neverUpdate).toLowerCase().includes(TIME_FIELD), `a sink that updates ${TIME_FIELD}`],
    [
      !flow.steps.some(({ sql = '' }) => OWN_SYSTEM_FIELD.test(sql)),
      'steps that leave ums_id_ and ums_ts_ as they are',
    ],
    [!manifest.flows.some(isRival), 'a table that no other Flow writes'],
  ];
  const unmet = needs.find(([isMet]) => !isMet);
  if (unmet)
    throw new ConfigurationError(`onSnapshot: replace needs ${unmet[1]}. Change that, or use merge.`);
}
