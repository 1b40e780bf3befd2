import type { Page } from '../../../shared/api/paging.ts';
import type { Status } from '../../../shared/api/routes/status.ts';
import type { Counts } from '../../../shared/engine/counts.ts';
import type { LetterSummary } from '../../../shared/runners/recovery/letter-summary.ts';
import { ApiRefusal, EXIT, UsageError } from '../../errors.ts';
import { printDiscarded, printLetters } from '../../output/letters.ts';
import { print } from '../../output/print.ts';
import { Tally } from '../../output/tally.ts';
import { plural } from '../../output/text.ts';
import { ApiClient, path } from '../../remote/client.ts';
import { chosenLetters, type DeadLetterOptions } from '../letter-options.ts';

function lettersPath(project: string, { flow }: DeadLetterOptions): string {
  const job = /^job\.(.*)/.exec(flow)?.[1];
  return job === undefined
    ? path`/projects/${project}/flows/${flow}/dead-letters`
    : path`/projects/${project}/jobs/${job}/dead-letters`;
}

export async function listLetters(project: string, options: DeadLetterOptions): Promise<void> {
  const query = { limit: options.limit, after: options.after, table: options.table };
  const client = await ApiClient.open(options);
  const { items, next } = await client.call<Page<LetterSummary>>('GET', lettersPath(project, options), {
    query,
  });
  const errorRows = await countErrorRows(client, project, options.flow);
  printLetters(items, next, options, errorRows);
  if (errorRows && !options.json)
    console.log(
      `The view has ${plural(errorRows, 'error row')}, which its sink lacks. Run: wormhole flows error-rows ${project} ${options.flow}`,
    );
}

/** Undefined for what is no view. A Flow that is deleted has no status, but may have dead letters. */
async function countErrorRows(client: ApiClient, project: string, flow: string): Promise<number | undefined> {
  if (flow.startsWith('job.')) return undefined;
  try {
    return (await client.call<Status>('GET', path`/projects/${project}/flows/${flow}/status`)).view
      ?.errorRows;
  } catch (error) {
    if (error instanceof ApiRefusal && error.code === 'NOT_FOUND') return undefined;
    throw error;
  }
}

export async function showLetter(project: string, id: string, options: DeadLetterOptions): Promise<void> {
  const letter = await (await ApiClient.open(options)).call(
    'GET',
    lettersPath(project, options) + path`/${id}`,
  );
  console.log(JSON.stringify(letter, null, 2));
}

export async function discardLetters(
  project: string,
  ids: readonly string[],
  options: DeadLetterOptions,
): Promise<void> {
  let rows = 0;
  for await (const part of inParts<{ rows: number }>(
    `${lettersPath(project, options)}/discard`,
    ids,
    options,
  ))
    rows += part.rows;
  printDiscarded(rows, options);
}

export async function redriveLetters(
  project: string,
  ids: readonly string[],
  options: DeadLetterOptions,
): Promise<number> {
  if (options.flow.startsWith('job.')) throw new UsageError("For a Job's dead letters, run the Job again.");
  const tally = new Tally([options.flow]);
  for await (const { counts } of inParts<{ counts: Counts }>(
    `${lettersPath(project, options)}/redrive`,
    ids,
    options,
  ))
    tally.addFlow({ project, flow: options.flow, counts, setAside: [] });
  print(options, tally, () => tally.table());
  return tally.isAllDelivered ? EXIT.delivered : EXIT.undelivered;
}

/** The API does as much as fits in one request, and says where to go on. */
async function* inParts<Part extends object>(
  route: string,
  ids: readonly string[],
  options: DeadLetterOptions,
): AsyncIterable<Part> {
  const selection = chosenLetters(ids, options) === 'all' ? { all: true } : { ids };
  let after: string | undefined;
  do {
    const client = await ApiClient.open(options);
    const part: Awaited<Part> & { next?: string } = await client.call('POST', route, {
      body: { ...selection, after },
      query: { table: options.table },
    });
    yield part;
    after = part.next;
  } while (after !== undefined);
}
