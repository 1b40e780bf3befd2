import { existsSync } from 'node:fs';
import { setFlagsFromString } from 'node:v8';
import { defineJob } from '../../shared/control/manifest/define-jobs.ts';
import { suggestion } from '../../shared/core/suggest.ts';
import type { Jobs } from '../../shared/runners/jobs/jobs.ts';
import type { RunAddress } from '../../shared/runners/jobs/run.ts';
import type { RunStatus } from '../../shared/runners/jobs/run-status.ts';
import type { Job } from '../../shared/spec/job.ts';
import type { Manifest } from '../../shared/spec/manifest.ts';
import { EXIT, UsageError } from '../errors.ts';
import { readManifest } from '../input/manifest-file.ts';
import type { ValuesOption } from '../input/variables.ts';
import { recallViews } from '../local/kept-views.ts';
import { LocalRuntime } from '../local/runtime.ts';
import { viewNotes } from '../local/view-notes.ts';
import { isClean, jobNotes, progressBar, verificationReport } from '../output/job-report.ts';
import { redrawLine } from '../output/print.ts';
import { Tally } from '../output/tally.ts';

interface RunJobOptions extends ValuesOption {
  readonly table?: string;
  readonly job: string;
  readonly data?: string;
  readonly resume?: boolean;
  readonly now?: number;
  readonly json?: boolean;
}

const PROGRESS_INTERVAL_MS = 250;

export async function runJobCommand(manifestPath: string, options: RunJobOptions): Promise<number> {
  // By default V8 lets garbage reach several times the live heap, so a long Job's memory would creep up.
  setFlagsFromString('--heap-growing-percent=50');
  // A batch's objects all die with it, although they outlive a collection or two.
  setFlagsFromString('--no-allocation-site-pretenuring');
  setFlagsFromString('--no-minor-gc-task');
  const local = await readManifest(manifestPath, options);
  const declared = findJob(local.manifest, options.job);
  const job = options.table ? { ...declared, tables: [options.table.toLowerCase()] } : declared;
  const folder = options.data;
  if (!folder || (!existsSync(folder) && job.read !== 'origin'))
    throw new UsageError(
      job.read === 'origin'
        ? 'A Job keeps its progress and its rows in a folder. Give --data the one of your runs.'
        : 'A Job replays a backup. Give --data the folder of the runs that made it.',
    );

  const runtime = await LocalRuntime.start({ folder, keepsTable: false, postgresPort: 0, now: options.now });
  try {
    const manifest = await runtime.apply(local);
    await recallViews(runtime.ports, manifest);
    const address = options.resume
      ? await resumeLatest(runtime.jobs, manifest, job.name)
      : await runtime.jobs.start(defineJob(manifest, job));
    const status = await follow(runtime, address);
    if (status.state === 'done') await runtime.recovery.applySnapshots(0);
    printRun(status, job.flow ?? job.name, folder, options);
    const notes = job.verify || !job.flow ? [] : await viewNotes(runtime, job.flow);
    for (const note of notes) console.error(note);
    return isClean(status) && notes.length === 0 ? EXIT.delivered : EXIT.undelivered;
  } finally {
    await runtime.close();
  }
}

function findJob({ jobs }: Manifest, name: string): Job {
  const job = jobs.find((own) => own.name === name);
  if (job) return job;
  const names = jobs.map((own) => own.name);
  throw new UsageError(`The manifest has no Job "${name}".${suggestion(name, names)}`);
}

async function resumeLatest(jobs: Jobs, { project, instances }: Manifest, job: string): Promise<RunAddress> {
  let latest: RunAddress | undefined;
  for await (const address of jobs.runs(project, job)) latest = address;
  if (!latest)
    throw new UsageError(`Job "${job}" has not run in this folder, so there is nothing to resume.`);
  await jobs.resume(latest, instances);
  return latest;
}

/** Ctrl-C asks the Job to stop, and a second one ends the process. */
async function follow({ jobs, launcher }: LocalRuntime, address: RunAddress): Promise<RunStatus> {
  const stop = (): void => void jobs.stop(address);
  process.once('SIGINT', stop).once('SIGTERM', stop);
  let isRunning = true;
  const draw = (status: RunStatus): void => {
    if (isRunning) redrawLine(progressBar(status));
  };
  const timer = process.stderr.isTTY
    ? setInterval(() => jobs.status(address).then(draw, () => {}), PROGRESS_INTERVAL_MS)
    : undefined;
  try {
    await launcher.idle();
    const status = await jobs.status(address);
    if (timer) redrawLine(`${progressBar(status)}\n`);
    return status;
  } finally {
    isRunning = false;
    clearInterval(timer);
    process.off('SIGINT', stop).off('SIGTERM', stop);
  }
}

function printRun(status: RunStatus, flow: string, folder: string, { json }: RunJobOptions): void {
  const { project, counts, troubles = [] } = status;
  const { job: name, runId, state, error, range, gaps, verification, tables } = status;
  const tally = new Tally([flow]);
  tally.addFlow({
    project,
    flow,
    counts,
    setAside: troubles.flatMap(({ shelf: kind, ...summary }) =>
      kind === 'parked' ? [] : { kind, ...summary },
    ),
  });
  for (const own of tables ?? []) tally.addTable(flow, own.table, own.counts);
  if (json)
    console.log(
      JSON.stringify({
        ...tally.toJSON(),
        job: { name, runId, state, error, range, gaps, verification, tables },
      }),
    );
  else console.log(verification ? verificationReport(verification, tables, state === 'done') : tally.table());
  for (const note of [...tally.notes(folder), ...jobNotes(status)]) console.error(note);
  if (state !== 'done' && status.units > 0)
    console.error('Add --resume to carry on from where it is, unless you edit the Job or its Flow.');
}
