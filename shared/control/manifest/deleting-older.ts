import { ConfigurationError } from '../../core/errors.ts';
import { namesOneTable, namespaceOf, WILDCARD } from '../../core/namespace.ts';
import { TIME_FIELD } from '../../core/row.ts';
import { formatOf } from '../../formats/registry.ts';
import { ums } from '../../formats/ums/format.ts';
import type { Flow } from '../../spec/flow.ts';
import {
  type AnyFlow,
  type FlowDefinition,
  isMirror,
  setsSystemField,
  sourcesRead,
} from '../../spec/flow.ts';
import { sinkIdentity } from '../../spec/job.ts';
import type { Manifest } from '../../spec/manifest.ts';
import { defineFlow } from './define-flows.ts';
import { inputDefinitions } from './views.ts';

const SYSTEMS = ['postgresql', 'mysql', 'mariadb'];

const SETTINGS = { onSnapshot: ['replace', 'merge'], onTruncate: ['delete', 'deadLetter'] } as const;

/** These settings delete every row that is older than one table's snapshot or TRUNCATE, so no other rows may be there. */
export function requireOwnTable(manifest: Manifest, flow: Flow, setting: keyof typeof SETTINGS): void {
  if (flow[setting] !== SETTINGS[setting][0]) return;
  const definition = defineFlow(manifest, flow);
  // A view's inputs are tables of its own, in Postgres.
  for (const [, input] of inputDefinitions(definition)) requireOwn(manifest, input, setting);
  if (!flow.view) requireOwn(manifest, definition, setting);
}

function requireOwn(manifest: Manifest, definition: FlowDefinition, setting: keyof typeof SETTINGS): void {
  const [[deleting, other], { flow, source, covers = [] }] = [SETTINGS[setting], definition];
  const { sink } = flow;
  const isRival = (rival: AnyFlow): boolean =>
    rival.kind === 'default' && rival.name !== flow.name && sinkIdentity(rival.sink) === sinkIdentity(sink);
  const isSnapshot = setting === 'onSnapshot';
  // A mirror's own source may be only a name for those under it.
  const sources = covers.length > 0 && source.format === ums.name ? covers : sourcesRead(definition);
  const isOneTable = namesOneTable(namespaceOf(flow.source)) && !source.table?.includes(WILDCARD);
  const system = namespaceOf(sink.namespace).system.toLowerCase();
  const needs: [isMet: boolean, need: string][] = [
    [
      !isSnapshot || sources.every((own) => formatOf(own).marksSnapshots && own.idFrom !== 'offset'),
      "a Debezium source whose ids are its log's positions",
    ],
    [
      isMirror(flow) ? !flow.tables?.merge?.length : isOneTable,
      isMirror(flow) ? 'a mirror that merges no tables' : 'a source of one table',
    ],
    [
      flow.protocols.includes(isSnapshot ? 'initial' : 'increment'),
      `the protocol ${isSnapshot ? 'initial' : 'increment'}`,
    ],
    [sink.mode === 'upsert' && SYSTEMS.includes(system), 'an upsert into Postgres or MySQL'],
    [!sink.versionTable, 'a sink without a versionTable'],
    [!String(sink.neverUpdate).toLowerCase().includes(TIME_FIELD), `a sink that updates ${TIME_FIELD}`],
    [
      !setsSystemField(flow, 'id') && !setsSystemField(flow, 'ts'),
      'steps that leave ums_id_ and ums_ts_ as they are',
    ],
    [!manifest.flows.some(isRival), 'a table that no other Flow writes'],
  ];
  const unmet = needs.find(([isMet]) => !isMet);
  if (unmet)
    throw new ConfigurationError(`${setting}: ${deleting} needs ${unmet[1]}. Change that, or use ${other}.`);
}
