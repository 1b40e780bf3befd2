import { inject, onTestFinished } from 'vitest';
import { LocalLauncher } from '../../cli/local/local-launcher.ts';
import { defineJob } from '../../shared/control/manifest/define-jobs.ts';
import { manifestSchema } from '../../shared/control/manifest/schema.ts';
import { addCounts, zeroCounts } from '../../shared/engine/counts.ts';
import { JobHandler } from '../../shared/runners/jobs/handler.ts';
import { Jobs } from '../../shared/runners/jobs/jobs.ts';
import { DeadLetters } from '../../shared/runners/recovery/dead-letters.ts';
import { Recovery } from '../../shared/runners/recovery/recovery.ts';
import { query, SYSTEM_COLUMNS, uniqueName } from './database.ts';
import { ORDERS } from './messages.ts';
import { checkedCounts, flowInto, openStream } from './stream.ts';

export const BACKUP = { name: 'backup', kind: 'backup', source: ORDERS };

/** A clock that a test moves by hand, and on which sleeping takes no time. */
export function manualClock(nowMs = Date.UTC(2026, 0, 1)) {
  const clock = {
    nowMs,
    now: () => clock.nowMs,
    async sleep(milliseconds) {
      clock.nowMs += milliseconds;
    },
  };
  return clock;
}

/** A Flow and its backup, with Jobs and recovery on the same ports. */
export async function openPlatform({
  columns,
  sources,
  instances = [],
  modules,
  sizes,
  ports,
  backups = [BACKUP],
  ...flow
} = {}) {
  const name = uniqueName();
  if (columns) await query(`create table ${name} (${columns}, ${SYSTEM_COLUMNS})`);
  const clock = manualClock();
  let parts = { sources, instances, modules, flows: [flowInto(name, flow), ...backups] };
  const stream = await openStream(parts, { clock, ...ports });
  const own = { ...stream.newPorts(), sizes };
  const handler = new JobHandler(own);
  const launcher = new LocalLauncher(handler, own);
  const [jobs, recovery] = [new Jobs({ ...own, launcher }), new Recovery(own)];
  onTestFinished(() => launcher.idle());
  const manifest = (more) => {
    const { modules: _, ...settings } = parts;
    const dw = { system: 'postgresql', name: 'dw', url: inject('postgresUrl') };
    return manifestSchema.parse({
      project: 'shop',
      ...settings,
      instances: [dw, ...parts.instances],
      ...more,
    });
  };
  const total = (reports) => {
    const sum = zeroCounts();
    for (const { counts } of reports) addCounts(sum, counts);
    return checkedCounts(sum);
  };
  const platform = {
    ...stream,
    name,
    clock,
    ports: own,
    jobs,
    jobHandler: handler,
    launcher,
    manifest,
    letters: new DeadLetters(stream.objects, 'shop', 'orders'),
    write: async (...messages) => (await stream.send(...messages)).orders,
    rows: (select, table = name) => query(`select ${select} from ${table} order by 1`),
    edit(changes, more, otherFlows = []) {
      const flows = [flowInto(name, { ...flow, ...changes }), ...backups, ...otherFlows];
      parts = { ...parts, ...more, flows };
      return stream.publish(parts);
    },
    define(job) {
      const parsed = manifest({ jobs: [{ name: 'job', flow: 'orders', ...job }] });
      return defineJob(parsed, parsed.jobs[0]);
    },
    async outcome(address) {
      await launcher.idle();
      const status = await jobs.status(address);
      return { ...status, outcomes: checkedCounts(status.counts) };
    },
    runJob: async (job) => platform.outcome(await jobs.start(platform.define(job))),
    async drain(deadlineMs) {
      const reports = [];
      await recovery.run({ report: (report) => reports.push(report) }, deadlineMs);
      return total(reports);
    },
    async redrive(ids = 'all') {
      const reports = [];
      for await (const report of platform.letters.redrive(
        (await recovery.flows()).get('shop/orders'),
        ids,
        own,
      ))
        reports.push(report);
      return total(reports);
    },
  };
  return platform;
}
