import pLimit from 'p-limit';
import { RUNS_ROOT } from '../runners/jobs/run-store.ts';
import { discardsPrefix } from '../storage/discards.ts';
import { foldersUnder, type ObjectStore } from '../storage/object-store.ts';
import { DEAD_LETTERS_ROOT, type SetAsideKind, setAsidePrefix } from '../storage/set-aside.ts';
import type { ControlPorts } from './ports.ts';

/** What something deleted had set aside is kept, but where nothing of its name will take it for its own. */

const PARALLEL_MOVES = 32;
const KEYS_AT_ONCE = 1000;

/** With `owner`, only the dead letters of that Flow and its tables, or of that Job. */
export async function retire(
  project: string,
  owner: string | undefined,
  { objects, clock }: ControlPorts,
): Promise<void> {
  const isOwn = (holder: string): boolean =>
    !holder.startsWith('.') &&
    (owner === undefined || holder === owner || (owner !== 'job' && holder.startsWith(`${owner}.`)));
  const kinds: SetAsideKind[] = owner === undefined ? ['dead-letters', 'parked'] : ['dead-letters'];
  const place = `${DEAD_LETTERS_ROOT}${project}/.deleted-${clock.now()}/`;
  const move = (from: string, to: string): Promise<void> =>
    emptyFolder(objects, from, async (key) => {
      const body = await objects.get(key);
      if (body) await objects.put(place + to + key.slice(from.length), body);
    });
  for (const kind of kinds)
    for await (const holder of foldersUnder(objects, `${kind}/${project}/`, owner))
      if (isOwn(holder)) await move(setAsidePrefix(kind, project, holder), `${kind}/${holder}/`);
  if (owner === undefined) await move(`${RUNS_ROOT}${project}/`, RUNS_ROOT);
  for await (const holder of foldersUnder(objects, discardsPrefix(project), owner))
    if (isOwn(holder)) await emptyFolder(objects, discardsPrefix(project, holder));
}

async function emptyFolder(
  objects: ObjectStore,
  prefix: string,
  keep?: (key: string) => Promise<void>,
): Promise<void> {
  const keys: string[] = [];
  const flush = (): Promise<unknown> =>
    pLimit(PARALLEL_MOVES).map(keys.splice(0), async (key) => {
      await keep?.(key);
      await objects.delete(key);
    });
  for await (const { key } of objects.list(prefix)) if (keys.push(key) === KEYS_AT_ONCE) await flush();
  await flush();
}
