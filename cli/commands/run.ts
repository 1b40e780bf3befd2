import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { historyJobs } from '../../shared/control/manifest/define-jobs.ts';
import type { KafkaRecord } from '../../shared/core/record.ts';
import { mayBePartial } from '../../shared/formats/registry.ts';
import type { Manifest } from '../../shared/spec/manifest.ts';
import { EXIT, UsageError } from '../errors.ts';
import { fileRecords } from '../input/file-records.ts';
import { ForgottenOffsets } from '../input/forgotten-offsets.ts';
import { InputFile } from '../input/input-file.ts';
import { type LocalManifest, readManifest } from '../input/manifest-file.ts';
import { batches } from '../local/batches.ts';
import { LocalRuntime } from '../local/runtime.ts';
import { isClean, jobNotes } from '../output/job-report.ts';
import { Tally } from '../output/tally.ts';

interface RunOptions {
  readonly input: readonly string[];
  readonly data?: string;
  readonly asNew?: boolean;
  readonly json?: boolean;
}

export async function runCommand(manifestPath: string, options: RunOptions): Promise<number> {
  const local = await readManifest(manifestPath);
  if (local.manifest.flows.length === 0)
    throw new UsageError(`${manifestPath} has no Flows. Add one to "flows".`);
  // All of them are opened first, so that a mistyped name stops the run before it writes anything.
  const files: InputFile[] = [];
  for (const name of options.input) files.push(await InputFile.open(name));

  if (!options.data && local.manifest.flows.some(({ kind }) => kind === 'backup')) {
    console.error('Warning: without --data, the backup is not kept.');
  }
  const folder = options.data ?? (await mkdtemp(join(tmpdir(), 'wormhole-')));
  const tally = new Tally(local.manifest.flows.map(({ name }) => name));
  let isBacklogClean = false;
  try {
    isBacklogClean = await feed(files, local, folder, tally, options);
  } finally {
    await Promise.all(files.map((file) => file.close()));
    if (!options.data && tally.isAllDelivered) await rm(folder, { recursive: true, force: true });
  }
  console.log(options.json ? JSON.stringify(tally) : tally.table());
  for (const note of tally.notes(folder)) console.error(note);
  return tally.isAllDelivered && isBacklogClean ? EXIT.delivered : EXIT.undelivered;
}

/** False if work from before this run, which the tally leaves out, ended badly. */
async function feed(
  files: readonly InputFile[],
  local: LocalManifest,
  folder: string,
  tally: Tally,
  { data, asNew }: RunOptions,
): Promise<boolean> {
  const startedMs = Date.now();
  const runtime = await LocalRuntime.start({ folder, keepsTable: false, postgresPort: 0 });
  try {
    const manifest = await runtime.apply(local);
    // Updates that leave a value unchanged would otherwise wait behind parked rows, until the next run.
    const drainsFirst = runtime.flows.some(({ source }) => mayBePartial(source));
    let isDrainClean = true;
    if (drainsFirst) isDrainClean = await drain(runtime, folder, startedMs);
    const forgotten = data ? undefined : new ForgottenOffsets(runtime.flows);
    for (const file of files) await feedFile(file, runtime, tally, { asNew, forgotten });
    if (!drainsFirst) isDrainClean = await drain(runtime, folder, startedMs);
    const areHistoriesClean = await fillHistories(runtime, manifest);
    await runtime.recovery.applySnapshots(0);
    return isDrainClean && areHistoriesClean;
  } finally {
    await runtime.close();
  }
}

async function feedFile(
  file: InputFile,
  runtime: LocalRuntime,
  tally: Tally,
  { asNew, forgotten }: { asNew?: boolean; forgotten?: ForgottenOffsets },
): Promise<void> {
  const lines = new WeakMap<KafkaRecord, number>();
  const captured = new WeakSet<KafkaRecord>();
  const options = { asNew, onRefeed: (notice: string) => console.error(notice) };
  async function* records(): AsyncIterable<KafkaRecord> {
    for await (const { record, line, isCaptured } of fileRecords(
      file,
      runtime.flows,
      runtime.objects,
      options,
    )) {
      if (isCaptured) captured.add(record);
      lines.set(record, line);
      yield record;
    }
  }
  let isEmpty = true;
  for await (const batch of batches(records())) {
    isEmpty = false;
    for (const warning of (await forgotten?.warningsFor(
      batch,
      (record) => captured.has(record),
      runtime.ports,
    )) ?? [])
      console.error(warning);
    tally.add(await runtime.broadcast(batch), ({ topic, partition, offset }) => {
      const record = batch.find(
        (own) => own.offset === offset && own.partition === partition && own.topic === topic,
      );
      return record && `${file.name}:${lines.get(record)}`;
    });
  }
  if (isEmpty) console.error(`Warning: ${file.name} holds no message.`);
}

async function drain({ recovery }: LocalRuntime, folder: string, parkedBeforeMs: number): Promise<boolean> {
  const drained = new Tally([]);
  await recovery.run({ parkedBeforeMs, report: (report) => drained.addFlow(report) });
  if (drained.flows.size > 0)
    console.error(['Parked by earlier runs:', drained.table(), ...drained.notes(folder), ''].join('\n'));
  return drained.isAllDelivered;
}

async function fillHistories({ jobs, launcher }: LocalRuntime, manifest: Manifest): Promise<boolean> {
  const runs = await jobs.fillHistories(historyJobs(manifest));
  await launcher.idle();
  const statuses = await Promise.all(runs.map((address) => jobs.status(address)));
  for (const status of statuses)
    console.error([`History of ${status.job}: ${status.counts.read} rows.`, ...jobNotes(status)].join('\n'));
  return statuses.every(isClean);
}
