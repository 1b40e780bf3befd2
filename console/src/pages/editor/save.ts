import { call, path } from '../../api/client.ts';
import type { EntryView, Manifest } from '../../api/types.ts';
import { type Draft, flowOf, sourcesOf } from './draft.ts';

interface Saving {
  readonly manifest: Manifest;
  readonly draft: Draft;
  /** The version that the editing began with. Absent for a new Flow. */
  readonly version?: number;
  readonly withBackup: boolean;
  readonly force: boolean;
}

export async function saveDraft({ manifest, draft, version, withBackup, force }: Saving): Promise<void> {
  const base = path`/projects/${manifest.project}`;
  if (version === undefined) return addFlow(base, draft, withBackup, force);
  const route = `${base}/flows${path`/${draft.flow.name}`}`;
  // The columns that the API knows are those of the source as it was.
  const query = `force=${force || draft.source !== undefined}`;
  const request = { body: flowOf(draft), version };
  await call('PUT', `${route}?${query}&dryRun=true`, request);
  for (const source of sourcesOf(draft)) await saveSource(base, manifest, source);
  await call('PUT', `${route}?${query}`, request);
}

/** In one step with its source and its backup, because whichever started first would take the topic's backlog alone. */
async function addFlow(base: string, draft: Draft, withBackup: boolean, force: boolean): Promise<void> {
  const { name, source, stream } = draft.flow;
  const backup = { name: `${name.slice(0, 57)}-backup`, kind: 'backup', source, stream };
  const body = { sources: sourcesOf(draft), flows: [flowOf(draft), ...(withBackup ? [backup] : [])] };
  await call('POST', `${base}/additions?force=${force || draft.source !== undefined}`, { body });
}

async function saveSource(
  base: string,
  { sources }: Manifest,
  body: { namespace: string },
): Promise<unknown> {
  if (!sources.some(({ namespace }) => namespace.toLowerCase() === body.namespace.toLowerCase()))
    return call('POST', `${base}/sources`, { body });
  const route = `${base}/sources${path`/${body.namespace}`}`;
  return call('PUT', route, { body, version: (await call<EntryView>('GET', route)).version });
}
