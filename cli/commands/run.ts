import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { historyJobs } from '../../shared/control/manifest/define-jobs.ts';
import { groupBy } from '../../shared/core/collections.ts';
import type { KafkaRecord } from '../../shared/core/record.ts';
import { mayBePartial } from '../../shared/formats/registry.ts';
import type { History } from '../../shared/runners/jobs/jobs.ts';
import { isView, sourcesRead } from '../../shared/spec/flow.ts';
import type { Manifest } from '../../shared/spec/manifest.ts';
import { unseenNotice, unseenTables } from '../../shared/spec/mirror.ts';
import { stateOf } from '../../shared/spec/view.ts';
import { EXIT, UsageError } from '../errors.ts';
import { type FileRecord, fileRecords } from '../input/file-records.ts';
import { ForgottenOffsets } from '../input/forgotten-offsets.ts';
import { InputFile } from '../input/input-file.ts';
import { type LocalManifest, readManifest } from '../input/manifest-file.ts';
import type { ValuesOption } from '../input/variables.ts';
import { Backlog } from '../local/backlog.ts';
import { batches } from '../local/batches.ts';
import { recallViews, rememberViews } from '../local/kept-views.ts';
import { LocalRuntime } from '../local/runtime.ts';
import { viewNotes } from '../local/view-notes.ts';
import { isClean, jobNotes } from '../output/job-report.ts';
import { Tally } from '../output/tally.ts';

interface RunOptions extends ValuesOption {
  readonly input?: readonly string[];
  readonly now?: number;
  readonly data?: string;
  readonly asNew?: boolean;
  readonly json?: boolean;
}

export async function runCommand(manifestPath: string, options: RunOptions): Promise<number> {
  const local = await readManifest(manifestPath, options);
  if (local.manifest.flows.length === 0)
    throw new UsageError(`${manifestPath} has no Flows. Add one to "flows".`);
  // All of them are opened first, so that a mistyped name stops the run before it writes anything.
  const files: InputFile[] = [];
  for (const name of options.input ?? []) files.push(await InputFile.open(name));

  if (!options.data && local.manifest.flows.some(({ kind }) => kind === 'backup')) {
    console.error('Warning: without --data, the backup is not kept.');
  }
  if (!options.data && local.manifest.flows.some((flow) => flow.kind === 'view' && !stateOf(flow, flow.sink)))
    console.error(
      'Warning: without --data or "state", the state of a view is not kept, and the next run starts from nothing.',
    );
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
  for (const note of [...tally.notes(folder), ...unseenNotes(local.manifest, tally)]) console.error(note);
  return tally.isAllDelivered && isBacklogClean ? EXIT.delivered : EXIT.undelivered;
}

function unseenNotes({ flows }: Manifest, { tables }: Tally): string[] {
  return flows.flatMap((flow) => {
    const unseen =
      flow.kind === 'default' ? unseenTables(flow.tables, [...(tables.get(flow.name)?.keys() ?? [])]) : [];
    return unseen.length > 0 ? `Note: ${flow.name}: ${unseenNotice(unseen, ' in this input')}` : [];
  });
}

/** False if work from before this run, which the tally leaves out, ended badly. */
async function feed(
  files: readonly InputFile[],
  local: LocalManifest,
  folder: string,
  tally: Tally,
  { data, asNew, now }: RunOptions,
): Promise<boolean> {
  const startedMs = Date.now();
  const runtime = await LocalRuntime.start({
    folder,
    keepsTable: false,
    keepsNoStatus: true,
    postgresPort: 0,
    now,
  });
  try {
    const manifest = await runtime.apply(local);
    await recallViews(runtime.ports, manifest);
    const histories = groupBy(historyJobs(manifest), ({ definition }) => isView(definition.flow));
    // A view that began with this run's rows would show half of its answer.
    const areViewsFilled = await fillHistories(runtime, histories.get(true));
    await runtime.recovery.keepViews(undefined, true);
    // Updates that leave a value unchanged would otherwise wait behind parked rows, until the next run.
    const drainsFirst = runtime.flows.flatMap(sourcesRead).some(mayBePartial);
    const backlog = new Backlog(runtime, tally, startedMs);
    if (drainsFirst) await backlog.drain((flow) => !isView(flow));
    const forgotten = data ? undefined : new ForgottenOffsets(runtime.flows);
    await deliverAhead(decodedBatches(files, runtime, tally, { asNew, forgotten }));
    if (!drainsFirst || runtime.flows.some(isView))
      await backlog.drain((flow) => !drainsFirst || isView(flow));
    const areHistoriesClean = await fillHistories(runtime, histories.get(false));
    await runtime.recovery.applySnapshots(0);
    await runtime.recovery.keepViews();
    await rememberViews(runtime.ports, manifest);
    const notes = await viewNotes(runtime);
    for (const note of [...backlog.notes(folder), ...notes]) console.error(note);
    return backlog.isDelivered && areViewsFilled && areHistoriesClean && notes.length === 0;
  } finally {
    await runtime.close();
  }
}

/** Batches are delivered in order, and each is read and decoded while the store works on the one before it. */
async function deliverAhead(deliveries: AsyncIterable<() => Promise<void>>): Promise<void> {
  let delivering: Promise<void> | undefined;
  try {
    for await (const deliver of deliveries) {
      await delivering;
      delivering = deliver();
      // Its failure is thrown where it is awaited.
      delivering.catch(() => {});
    }
  } finally {
    await delivering;
  }
}

async function* decodedBatches(
  files: readonly InputFile[],
  runtime: LocalRuntime,
  tally: Tally,
  { asNew, forgotten }: { asNew?: boolean; forgotten?: ForgottenOffsets },
): AsyncIterable<() => Promise<void>> {
  const options = { asNew, onRefeed: (notice: string) => console.error(notice) };
  for (const file of files) {
    let isEmpty = true;
    for await (const batch of batches(
      fileRecords(file, runtime.flows, runtime.objects, options),
      ({ record }) => record,
    )) {
      isEmpty = false;
      for (const warning of (await forgotten?.warningsFor(batch, runtime.ports)) ?? [])
        console.error(warning);
      const deliver = await runtime.decodeForAll(batch.map(({ record }) => record));
      yield async () => tally.add(await deliver(), (position) => placeIn(file, batch, position));
    }
    if (isEmpty) console.error(`Warning: ${file.name} holds no message.`);
  }
}

function placeIn(
  file: InputFile,
  batch: readonly FileRecord[],
  { topic, partition, offset }: Pick<KafkaRecord, 'topic' | 'partition' | 'offset'>,
): string | undefined {
  const found = batch.find(
    ({ record }) => record.offset === offset && record.partition === partition && record.topic === topic,
  );
  return found && `${file.name}:${found.line}`;
}

async function fillHistories(
  { jobs, launcher }: LocalRuntime,
  histories: readonly History[] = [],
): Promise<boolean> {
  const runs = await jobs.fillHistories(histories);
  await launcher.idle();
  const statuses = await Promise.all(runs.map((address) => jobs.status(address)));
  for (const status of statuses.filter((own) => own.counts.read > 0 || !isClean(own)))
    console.error([`History of ${status.job}: ${status.counts.read} rows.`, ...jobNotes(status)].join('\n'));
  return statuses.every(isClean);
}
