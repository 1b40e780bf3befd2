import { setTimeout } from 'node:timers/promises';
import type { Page } from '../../../shared/api/paging.ts';
import type { EntryView } from '../../../shared/api/saving.ts';
import type { RunStatus } from '../../../shared/runners/jobs/run-status.ts';
import { EXIT } from '../../errors.ts';
import { isClean, jobNotes, progressBar, verificationReport } from '../../output/job-report.ts';
import { print, printNextPage, redrawLine } from '../../output/print.ts';
import { formatTable } from '../../output/table.ts';
import { countsTable, rowsWithTables } from '../../output/tally.ts';
import { ApiClient, path } from '../../remote/client.ts';
import type { TargetOptions } from '../../remote/target.ts';

interface RunOptions extends TargetOptions {
  readonly wait?: boolean;
  readonly table?: string;
}

const POLL_MS = 1000;

export async function list(project: string, options: TargetOptions): Promise<void> {
  const jobs = await (await ApiClient.open(options)).all<EntryView<'job'>>(path`/projects/${project}/jobs`);
  const rows = jobs.map(({ name, value }) => [
    name,
    value.flow ?? '',
    value.from ?? '',
    value.to ?? '',
    value.schedule?.expression ?? '',
  ]);
  print(options, { jobs }, () => formatTable(['job', 'flow', 'from', 'to', 'schedule'], rows));
}

const OUTCOMES = { differs: 'sink differs', rowsFailed: 'rows failed', unproven: 'not all checked' };

export async function runs(
  project: string,
  job: string | undefined,
  options: TargetOptions & { readonly limit: number; readonly after?: string },
): Promise<void> {
  const query = { job, limit: options.limit, after: options.after };
  const client = await ApiClient.open(options);
  const { items, next } = await client.call<Page<RunStatus>>('GET', path`/projects/${project}/runs`, {
    query,
  });
  const rows = items.map(({ runId, state, outcome = 'clean', counts }) => [
    runId,
    outcome === 'clean' ? state : `${state}, ${OUTCOMES[outcome]}`,
    String(counts.read),
    String(counts.written),
  ]);
  print(options, { runs: items, next }, () => formatTable(['run', 'state', 'read', 'written'], rows));
  printNextPage(options, next);
}

async function follow(method: string, route: string, options: RunOptions): Promise<number> {
  let run = await (await ApiClient.open(options)).call<RunStatus>(method, route, {
    query: { table: options.table },
  });
  while (options.wait && run.state === 'running') {
    if (process.stderr.isTTY) redrawLine(progressBar(run));
    await setTimeout(POLL_MS);
    // Opened each time, since a run can outlast a token.
    run = await (await ApiClient.open(options)).call('GET', path`/projects/${run.project}/runs/${run.runId}`);
  }
  if (options.wait && process.stderr.isTTY) redrawLine('');
  print(options, run, () => runReport(run));
  return run.state === 'running' || isClean(run) || route.endsWith('/stop')
    ? EXIT.delivered
    : EXIT.undelivered;
}

function runReport(run: RunStatus): string {
  if (run.state === 'running') return `Run ${run.runId} is running.\n${progressBar(run)}`;
  const table = run.verification
    ? verificationReport(run.verification, run.tables, run.state === 'done')
    : countsTable(
        rowsWithTables(
          run.job,
          run.counts,
          run.tables?.map(({ table, counts }) => [table, counts]),
        ),
      );
  return [`Run ${run.runId}`, table, ...jobNotes(run)].join('\n');
}

type Action = (project: string, name: string, options: RunOptions) => Promise<number>;

export const run: Action = (project, job, options) =>
  follow('POST', path`/projects/${project}/jobs/${job}/run`, options);
export const show: Action = (project, id, options) =>
  follow('GET', path`/projects/${project}/runs/${id}`, options);
export const stop: Action = (project, id, options) =>
  follow('POST', path`/projects/${project}/runs/${id}/stop`, options);
export const resume: Action = (project, id, options) =>
  follow('POST', path`/projects/${project}/runs/${id}/resume`, options);
