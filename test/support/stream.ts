import { expect, inject, onTestFinished } from 'vitest';
import { startLocalTable } from '../../cli/local/local-table.ts';
import { defineFlows } from '../../shared/control/manifest/define-flows.ts';
import { reviewManifest } from '../../shared/control/manifest/review.ts';
import { manifestSchema } from '../../shared/control/manifest/schema.ts';
import { systemClock } from '../../shared/core/ports.ts';
import { createStreamHandler } from '../../shared/runners/stream/handler.ts';
import { eventOf } from '../../shared/runners/stream/kafka-event.ts';
import { FlowCatalog } from '../../shared/storage/flow-catalog.ts';
import { Connections, connectWith } from '../../shared/stores/connections.ts';
import { query, SYSTEM_COLUMNS, uniqueName } from './database.ts';
import { ORDERS, recordOf } from './messages.ts';
import { newObjectStore, setAsideAs } from './objects.ts';

export function flowInto(table, { sql, sink, instance = 'dw', ...flow } = {}) {
  return {
    name: 'orders',
    ...(flow.inputs
      ? { kind: 'view', sql }
      : { source: ORDERS, steps: [sql ?? []].flat().map((text) => ({ sql: text })) }),
    sink: {
      namespace: `postgresql.${instance}.postgres.${table}`,
      keys: ['id'],
      ...(!sink?.namespace && { createTable: true }),
      ...sink,
    },
    ...flow,
  };
}

const extensionsOf = (modules) => async (name) => ({ default: modules[name] });

export async function definitionsOf({ instances = [], modules = {}, ...parts }) {
  const dw = { system: 'postgresql', name: 'dw', url: inject('postgresUrl') };
  const manifest = manifestSchema.parse({ project: 'shop', instances: [dw, ...instances], ...parts });
  expect((await reviewManifest(manifest, extensionsOf(modules))).problems).toEqual([]);
  return defineFlows(manifest);
}

/** The production handler on dynalite, with this run's Postgres and object store. */
export async function openStream(manifest, { secrets = {}, ...overrides } = {}) {
  const local = await startLocalTable();
  onTestFinished(() => local.close());
  const objects = overrides.objects ?? (await newObjectStore());
  const logs = [];
  const log = (message, fields) => logs.push({ message, ...fields });
  const catalog = new FlowCatalog(local.table);

  /** Each call stands for another Lambda instance, with its own caches and connections. */
  const newPorts = () => {
    const extensions = extensionsOf(manifest?.modules ?? {});
    const connect = connectWith({ secrets: { read: async (name) => secrets[name] }, extensions });
    const connections = new Connections(connect, systemClock);
    onTestFinished(() => connections.close());
    const ports = {
      table: local.table,
      objects,
      connections,
      clock: systemClock,
      logger: { info: log, warn: log },
    };
    return { ...ports, extensions, ...overrides };
  };
  const newHandler = () => createStreamHandler('main', newPorts());
  const handler = newHandler();
  let nextOffset = 0;
  const stream = {
    local,
    table: local.table,
    objects,
    logs,
    handler,
    newHandler,
    newPorts,
    publish: async (parts) => catalog.publish(parts.project ?? 'shop', await definitionsOf(parts)),
    /** Sends one batch, and gives each Flow's counts without the zeros. */
    async send(...messages) {
      const report = await handler(eventOf(messages.map((message) => recordOf(message, nextOffset++))));
      return {
        ...Object.fromEntries(report.flows.map(({ flow, counts }) => [flow, checkedCounts(counts)])),
        report,
      };
    },
    deadLetters: () => setAsideAs(objects, 'dead-letters'),
    parked: () => setAsideAs(objects, 'parked'),
  };
  if (manifest) await stream.publish(manifest);
  return stream;
}

export function checkedCounts({ read, ...outcomes }) {
  expect(Object.values(outcomes).reduce((total, count) => total + count)).toBe(read);
  return Object.fromEntries(Object.entries(outcomes).filter(([, count]) => count > 0));
}

/** One Flow into a table of its own, which exists already if `columns` is given. */
export async function openFlow({ columns, sources, instances, udfs, modules, ports, ...flow } = {}) {
  const name = uniqueName();
  if (columns) await query(`create table ${name} (${columns}, ${SYSTEM_COLUMNS})`);
  const stream = await openStream(
    { sources, instances, udfs, modules, flows: [flowInto(name, flow)] },
    ports,
  );
  return {
    ...stream,
    name,
    write: async (...messages) => (await stream.send(...messages)).orders,
    rows: (select) => query(`select ${select} from ${name} order by 1`),
  };
}
