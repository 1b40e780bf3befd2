import { ApiError, call, path } from '../../api/client.ts';
import type { EntryView, Manifest } from '../../api/types.ts';
import { additionsOf, type Draft, flowOf, sourcesOf } from './draft.ts';

export interface Insistence {
  /** Despite the API's warning. */
  readonly force?: boolean;
  /** Despite a change by someone else. */
  readonly overwrite?: boolean;
}

interface Saving extends Insistence {
  readonly project: string;
  readonly draft: Draft;
  /** The version that the editing began with. Absent for a new Flow. */
  readonly version?: number;
  readonly withBackup: boolean;
}

export async function saveDraft({
  project,
  draft,
  version,
  withBackup,
  force,
  overwrite,
}: Saving): Promise<unknown> {
  const base = path`/projects/${project}`;
  const source = draft.source && (await currentSource(base, draft, overwrite));
  // The columns that the API knows are those of the source as it was.
  const query = `force=${force || draft.source !== undefined}`;
  // In one step with its source and its backup, because whichever started first would take the topic's backlog alone.
  if (version === undefined)
    return call('POST', `${base}/additions?${query}`, { body: additionsOf(draft, withBackup) });

  const route = `${base}/flows${path`/${draft.flow.name}`}`;
  const request = {
    body: flowOf(draft),
    version: overwrite ? (await call<EntryView>('GET', route)).version : version,
  };
  await call('PUT', `${route}?${query}&dryRun=true`, request);
  for (const body of sourcesOf(draft)) {
    if (source)
      await call('PUT', `${base}/sources${path`/${source.name}`}`, { body, version: source.version });
    else await call('POST', `${base}/sources`, { body });
  }
  return call('PUT', `${route}?${query}`, request);
}

/** The saved source, if there is one. It must be as it was when the draft first changed it. */
async function currentSource(
  base: string,
  { flow, sourceBefore }: Draft,
  overwrite = false,
): Promise<EntryView | undefined> {
  const entry = await call<EntryView>('GET', `${base}/sources${path`/${flow.source}`}`).catch(
    (error: unknown) => {
      if (error instanceof ApiError && error.status === 404) return undefined;
      throw error;
    },
  );
  if (!entry || overwrite) return entry;
  const { sources } = await call<Manifest>('GET', `${base}/manifest`);
  if (sources.some((own) => JSON.stringify(own) === JSON.stringify(sourceBefore))) return entry;
  throw new ApiError(
    412,
    `${entry.author} changed the source "${entry.name}" while you were editing it.`,
    [],
    'STALE_VERSION',
  );
}
