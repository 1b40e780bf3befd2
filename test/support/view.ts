import { defineFlows } from '../../shared/control/manifest/define-flows.ts';
import { defineJob, historyJobs } from '../../shared/control/manifest/define-jobs.ts';
import { systemClock } from '../../shared/core/ports.ts';
import { stateName } from '../../shared/engine/views/head.ts';
import { flowStatuses } from '../../shared/runners/monitoring/status.ts';
import { Recovery } from '../../shared/runners/recovery/recovery.ts';
import { query, uniqueName } from './database.ts';
import { ums } from './messages.ts';
import { openPlatform } from './platform.ts';
import { checkedCounts } from './stream.ts';

export const sourceOf = (table) => `kafka.local.shop.${table}`;
export const keyedInput = (table, more?) => ({ source: sourceOf(table), keys: ['id'], ...more });

/** A UMS message of one table. Each change is `[operation, version, ...values]`. */
export const changesOf =
  (table, fields) =>
  (...changes) =>
    ums(fields, changes, { namespace: sourceOf(table) });

/** A view with a name, and so a state, of its own, into a table of that name. */
export async function openView({
  name = uniqueName('v'),
  keys = ['id'],
  sink,
  sources,
  instances,
  udfs,
  ports,
  ...settings
}) {
  const platform = await openPlatform({ sources, instances, ports: { clock: systemClock, ...ports } });
  let parts = {};
  const edit = (changes = {}) => {
    const namespace = `postgresql.dw.postgres.${name}`;
    const view = {
      name,
      kind: 'view',
      inputs: { orders: keyedInput('orders') },
      sink: { namespace, keys, ...(!sink?.namespace?.startsWith('http.') && { createTable: true }), ...sink },
      ...settings,
      ...changes,
    };
    parts = { sources, udfs, flows: [view, { name: 'backup', kind: 'backup', source: sourceOf('*') }] };
    return platform.publish({ ...parts, instances });
  };
  await edit();
  const manifest = (more?) => platform.manifest({ ...parts, ...more });
  const definition = () => defineFlows(manifest())[0];
  const recovery = new Recovery(platform.ports);
  return {
    ...platform,
    name,
    edit,
    manifest,
    schema: stateName(definition()),
    /** Sends one batch, and gives the counts of each input. */
    async write(...messages) {
      const { flows } = (await platform.send(...messages)).report;
      return Object.fromEntries(
        flows.filter(({ flow }) => flow === name).map(({ table, counts }) => [table, checkedCounts(counts)]),
      );
    },
    rows: (select) => query(`select ${select} from ${name} where ums_active_ = 1 order by 1`),
    status: async () => (await flowStatuses([definition()], platform.ports, { maySee: () => true }))[0],
    errorRows: async () => (await recovery.flows()).get(`shop/${name}`).errorRows(platform.ports, '', 100),
    keepViews: (deadlineMs?) => recovery.keepViews(deadlineMs),
    async runJob(job) {
      const parsed = manifest({ jobs: [{ name: 'job', flow: name, ...job }] });
      return platform.outcome(await platform.jobs.start(defineJob(parsed, parsed.jobs[0])));
    },
    async fillHistory() {
      await platform.jobs.fillHistories(historyJobs(manifest()));
      await platform.launcher.idle();
    },
  };
}
