import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { defineJob } from '../../shared/control/manifest/define-jobs.ts';
import { manifestSchema } from '../../shared/control/manifest/schema.ts';
import { systemClock } from '../../shared/core/ports.ts';
import { JobHandler } from '../../shared/runners/jobs/handler.ts';
import { Jobs } from '../../shared/runners/jobs/jobs.ts';
import { startMinio } from '../services/servers.ts';
import { ORDERS } from '../support/messages.ts';
import { newBucket } from '../support/objects.ts';

/** Backs the input up in MinIO. Each run of the contender is a Job on that backup, with two functions as its workers. */
export async function jobOn(bench, input, parts) {
  const { endpoint } = bench.untilMeasured(await startMinio());
  const bucket = { endpoint, ...(await newBucket(endpoint)) };
  const flows = [{ name: 'backup', kind: 'backup', source: ORDERS }];
  const backup = (await bench.deploy('stream', { ...parts, flows }, { bucket })).start(2);
  await backup.invoke(input.events).finally(backup.stop);

  const deployment = await bench.deploy('job', parts, { bucket });
  const workers = deployment.start(2);
  const manifest = manifestSchema.parse(
    bench.manifest({ ...parts, jobs: [{ name: 'job', flow: 'orders' }] }),
  );
  const ports = {
    objects: bucket.objects,
    table: deployment.table,
    clock: systemClock,
    logger: { info() {}, warn: console.error },
  };
  const [handler, jobs] = [new JobHandler(ports), new Jobs({ ...ports, launcher: { async launch() {} } })];

  return bench.filling(input, async () => {
    const startMs = performance.now();
    const start = { ...(await jobs.start(defineJob(manifest, manifest.jobs[0]))), attempt: 1 };
    const planAfter = (after) => handler.plan({ start, execution: 'bench', after });
    const usage = { cpuSeconds: 0, peakMb: 0 };
    for (
      let planned = await planAfter('none');
      planned.next === 'work';
      planned = await planAfter(planned.phase)
    ) {
      const tasks = await taskFiles(bench.folder, planned, bucket.objects);
      const turns = workers.each.map((_, own) =>
        tasks.filter((_, index) => index % Math.min(planned.concurrency, 2) === own),
      );
      const { cpuSeconds, peakMb } = await workers.invoke(turns);
      Object.assign(usage, { cpuSeconds: usage.cpuSeconds + cpuSeconds, peakMb });
    }
    await handler.finish(start, undefined, Number.POSITIVE_INFINITY);
    return { ...usage, seconds: (performance.now() - startMs) / 1000 };
  });
}

async function taskFiles(folder, { run, phase, unitsKey }, objects) {
  return JSON.parse(await objects.get(unitsKey)).map(({ unit }) => {
    const path = join(folder, `task-${unit}.json`);
    writeFileSync(path, JSON.stringify({ task: 'work', run, phase, unit }));
    return path;
  });
}
