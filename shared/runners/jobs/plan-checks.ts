import type { PipelinePorts } from '../../engine/run-batch.ts';
import { flowNames, hasParts, isMirror } from '../../spec/flow.ts';
import { readsOrigin, settleMsOf } from '../../spec/job.ts';
import { ofTable } from '../../spec/mirror.ts';
import { readActivity, readTableActivities } from '../monitoring/activity.ts';
import { tablesToSweep } from './origin/plan.ts';
import { suspectsPrefix } from './origin/suspects.ts';
import { Places } from './places.ts';
import type { Totals } from './run.ts';
import { emptyTotals, type Plan, type Run, type SweepUnit, type SweptTable, type Unit } from './run.ts';
import type { RunStore } from './run-store.ts';
import { extraNotChecked } from './sweep.ts';
import { tablesInBackup } from './tables-in-backup.ts';

/** The plans of the phases that a comparison has before and after its reading. */

const NO_UNITS: Plan = { units: 0, bytes: 0, buckets: 0, gaps: [] };
const SAME_BATCH_MS = 2000;

export async function planSweeping(run: Run, store: RunStore, ports: PipelinePorts): Promise<Plan> {
  // The first release began with the reading, and the sink must not be listed after that.
  if (await store.plan('read').get()) return NO_UNITS;
  const { definition } = run;
  const tables = readsOrigin(definition)
    ? await tablesToSweep(run, ports)
    : isMirror(definition.flow.flow)
      ? await tablesInBackup(definition, ports)
      : [{}];
  await store.putUnits(
    'sweep',
    tables.map((sweep) => ({ sweep })),
  );
  return { ...NO_UNITS, units: tables.length };
}

/** A backup stores a message at about the time that the Flow writes its row, which may be a little after it. */
export async function letBackupCatchUp(
  { definition: { flow, job, surroundings } }: Run,
  { table, clock }: PipelinePorts,
): Promise<void> {
  const names = flowNames(flow);
  const activities = [
    await readActivity(table, names.project, names.flow),
    ...(await readTableActivities(table, names)).values(),
  ];
  const lastMs = Math.max(...activities.map(({ writtenMs = 0 }) => writtenMs));
  const lagMs =
    surroundings?.hasBackupBeside && job.settleSeconds === undefined ? SAME_BATCH_MS : settleMsOf(job);
  const waitMs = Math.min(lastMs, clock.now()) + lagMs - clock.now();
  if (waitMs > 0) await clock.sleep(waitMs);
}

export async function planRechecking(
  run: Run,
  store: RunStore,
  sliceRows: number,
  { clock }: PipelinePorts,
): Promise<Plan> {
  const { job, flow } = run.definition;
  const [units, leftOut, totals]: [Unit[], string[], Totals] = [[], [], emptyTotals()];
  for await (const { key } of store.objects.list(suspectsPrefix(store))) units.push({ suspects: key });
  for (const phase of ['read', 'merge'] as const) await store.addUnits(totals, phase, hasParts(flow.flow));
  const swept = new Set<string | undefined>();
  const sweeps = (await store.plan('sweep').get())?.units ?? 0;
  for (let number = 0; number < sweeps; number++) {
    const { sweep } = (await store.unit('sweep', number).require()) as SweepUnit;
    const own =
      sweep.table === undefined ? totals : totals.tables?.find(({ table }) => table === sweep.table);
    swept.add(sweep.table);
    // Rows that could not be compared account for nothing, and the run fails for them. A table that was not scanned has no totals.
    if (own ? own.counts.parked > 0 : sweep.scans) continue;
    units.push(...(await unseenUnits(store, sweep, sliceRows, (own?.counts.deadLettered ?? 0) > 0)));
  }
  for (const { table, keys } of totals.tables ?? [])
    if (keys && !swept.has(table))
      leftOut.push(ofTable(table, extraNotChecked('the table was not found before the run read the backup')));
  if (flow.flow.view && job.verify) units.push({ isAnswer: true });
  await store.putUnits('recheck', units);
  const { blindSpots } = await store.plan('read').require();
  return {
    ...NO_UNITS,
    units: units.length,
    leftOut,
    blindSpots,
    settledMs: job.verify ? clock.now() + settleMsOf(job) : 0,
  };
}

async function unseenUnits(
  store: RunStore,
  unseen: SweptTable,
  sliceRows: number,
  hasFailures: boolean,
): Promise<Unit[]> {
  const { buckets = 0, rows = 0 } = (await new Places(store, unseen.table).swept.get()) ?? {};
  const slices = Math.max(Math.ceil(rows / Math.max(buckets, 1) / sliceRows), 1);
  return Array.from({ length: buckets * slices }, (_, index) => ({
    unseen,
    within: { bucket: Math.floor(index / slices), slice: index % slices, slices },
    hasFailures,
  }));
}
