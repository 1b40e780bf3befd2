import { setTimeout } from 'node:timers/promises';
import { expect } from 'vitest';
import { waitUntil } from '../services/servers.ts';

/** Jobs that read the source databases, while those are being written. */

const WAIT_MS = 180_000;
const INVENTED = 3;

/** The mirror, and of the other source a table with large values and the one with the most rows. */
const chosen = (copies) =>
  copies.filter(({ flow, table }) => flow === 'mirror' || ['products', 'orders'].includes(table));
const flowsOf = (copies) => [...new Set(chosen(copies).map(({ flow }) => flow))];

export function originJobs(copies) {
  return flowsOf(copies).flatMap((flow) => [
    { name: `load-${flow}`, flow, read: 'origin', rowsPerSecond: flow.endsWith('products') ? 50 : 2000 },
    { name: `audit-${flow}`, flow, read: 'origin', verify: true, settleSeconds: 8 },
    {
      name: `mend-${flow}`,
      flow,
      read: 'origin',
      repair: true,
      rowsPerSecond: flow.endsWith('products') ? 50 : 2000,
    },
    { name: `repair-${flow}`, flow, repair: true },
  ]);
}

function start(rig, verb) {
  return Promise.all(
    flowsOf(rig.copies).map(
      async (flow) => (await rig.command('jobs', 'run', 'shop', `${verb}-${flow}`)).runId,
    ),
  );
}

async function ends(rig, runIds) {
  const runs = [];
  for (const runId of runIds) runs.push(await rig.command('jobs', 'show', 'shop', runId, '--wait'));
  expect(runs.map(({ state, error }) => error ?? state)).toEqual(runs.map(() => 'done'));
  return runs;
}

/** The connectors fall behind meanwhile, so the changes from before the Job's reads come after its rows. */
async function runKilledAndAhead({ rig, connect, sources }, verb, prepare = async () => {}) {
  for (const source of sources) await connect.pause(source.name);
  await setTimeout(3000);
  await prepare();
  const runIds = await start(rig, verb);
  await rig.killProduct();
  await rig.startProduct();
  const stateOf = async (runId) => (await rig.command('jobs', 'show', 'shop', runId)).state;
  const states = [];
  for (const runId of runIds) {
    await waitUntil('the run is taken for lost', async () => (await stateOf(runId)) !== 'running', WAIT_MS);
    states.push(await stateOf(runId));
    if (states.at(-1) !== 'done') await rig.command('jobs', 'resume', 'shop', runId);
  }
  expect(states, 'the kill cut a run short').toContain('failed');
  const runs = await ends(rig, runIds);
  for (const source of sources) await connect.resume(source.name);
  await rig.streams();
  return runs;
}

export function loadEmptiedTables(parts) {
  const { sink, copies } = parts;
  return runKilledAndAhead(parts, 'load', () =>
    sink.run(`truncate ${chosen(copies).map(({ name }) => name)}`),
  );
}

export async function auditAndMend(parts) {
  const { rig, sink, copies } = parts;
  const faultsOf = ({ verification: { examples } }) => examples;
  expect(
    (await ends(rig, await start(rig, 'audit'))).flatMap(faultsOf),
    'no row that is only changing is reported',
  ).toEqual([]);

  for (const { name, table } of chosen(copies)) {
    if (table === 'products') await sink.run(`update ${name} set description = 'tampered'`);
    if (table !== 'orders') continue;
    await sink.run(`
      update ${name} set total = -1 where id % 7 = 0; delete from ${name} where id % 7 = 1;
      insert into ${name} (id, customer_id, status, ums_id_, ums_ts_, ums_active_)
        select -number, 0, 'invented', 1, now(), 1 from generate_series(1, ${INVENTED}) number`);
  }
  const mends = await runKilledAndAhead(parts, 'mend');
  for (const { job, verification } of mends.filter((run) => !run.job.endsWith('products'))) {
    expect(verification.keys.extra, job).toBeGreaterThanOrEqual(INVENTED);
    expect(verification.mended, job).toBeGreaterThan(500);
  }
  await ends(rig, await start(rig, 'repair'));
}
