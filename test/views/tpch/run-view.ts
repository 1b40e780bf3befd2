import { expect } from 'vitest';
import { defineFlows } from '../../../shared/control/manifest/define-flows.ts';
import { reviewManifest } from '../../../shared/control/manifest/review.ts';
import { manifestSchema } from '../../../shared/control/manifest/schema.ts';
import { systemClock } from '../../../shared/core/ports.ts';
import { compileFlow } from '../../../shared/engine/compile-flow.ts';
import { deliveriesFor } from '../../../shared/engine/route/dispatch.ts';
import { runFlow } from '../../../shared/engine/run-flow.ts';
import { Connections } from '../../../shared/stores/connections.ts';
import { recordOf, ums } from '../../support/messages.ts';
import { seededRandom } from '../../support/random.ts';
import { sparkAnswers } from './answers.ts';
import { stages } from './stream.ts';
import { TABLES } from './tables.ts';

const LONGEST_BATCH = 400;
const STAGES = stages();

const sourceOf = (table) => `kafka.local.tpch.${table}`;

function recordFor({ table, version, operation, row }) {
  const columns = Object.entries(TABLES[table].columns);
  const umsType = (type) => type.replace('bigint', 'long').replace(/\(.*/, '');
  const fields = columns.map(([name, type]) => `${name}:${umsType(type)}`).join(', ');
  const cells = columns.map(([name]) => String(row[name]));
  return recordOf(ums(fields, [[operation, version, ...cells]], { namespace: sourceOf(table) }), version);
}

async function reviewedView(name, { sql, keys }, tables, state) {
  const inputs = tables.map((table) => {
    const { key, columns } = TABLES[table];
    return [table, { source: sourceOf(table), keys: Object.keys(key(0)), columns }];
  });
  const sink = { namespace: `postgresql.dw.postgres.${name}`, keys, createTable: true };
  const manifest = manifestSchema.parse({
    project: 'tpch',
    instances: [{ system: 'postgresql', name: 'dw', url: 'postgres://postgres@127.0.0.1' }],
    flows: [{ name, kind: 'view', inputs: Object.fromEntries(inputs), sql, state, sink }],
  });
  expect(await reviewManifest(manifest)).toEqual({ problems: [], warnings: [] });
  return compileFlow(defineFlows(manifest)[0], 'revision');
}

async function deliver(view, records, ports) {
  for (const [flow, own] of await view.shareOut(await deliveriesFor(view, records, ports), ports))
    expect((await runFlow(flow, own, ports)).outages()).toEqual([]);
}

/** `store` has the sink, and the state too, in the database that `state` names. `liveRows` reads the sink's columns as text. */
export async function expectSparksAnswers(query, { name, state, store, liveRows }) {
  const tables = Object.keys(TABLES).filter((table) => new RegExp(`\\b${table}\\b`).test(query.sql));
  const view = await reviewedView(name, query, tables, state);
  const ports = { clock: systemClock, connections: new Connections(async () => store, systemClock) };
  const [random, answers, sent] = [seededRandom(Number(query.name.slice(1))), sparkAnswers(query.name), []];
  for (const [stage, { changes }] of STAGES.entries()) {
    const records = changes.filter(({ table }) => tables.includes(table)).map(recordFor);
    sent.push(...records);
    // The repeats come from earlier stages too, so they would undo updates and deletes.
    const repeats = sent.filter(() => random.chance(0.3));
    for (const batch of random.split(random.shuffle([...records, ...repeats]), LONGEST_BATCH))
      await deliver(view, batch, ports);
    const { columns, rows } = answers[stage];
    expect((await liveRows(columns)).sort(), `after stage ${stage}`).toEqual(rows);
  }
}
