import { RUNS_ROOT } from '../runners/jobs/run-store.ts';
import { discardsPrefix } from '../storage/discards.ts';
import { emptyFolder, foldersUnder } from '../storage/object-store.ts';
import { DEAD_LETTERS_ROOT, type SetAsideKind, setAsidePrefix } from '../storage/set-aside.ts';
import type { ControlPorts } from './ports.ts';

/** What something deleted had set aside is kept, but where nothing of its name will take it for its own. */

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
    emptyFolder(objects, from, {
      async keep(key) {
        const body = await objects.get(key);
        if (body) await objects.put(place + to + key.slice(from.length), body);
      },
    });
  for (const kind of kinds)
    for await (const holder of foldersUnder(objects, `${kind}/${project}/`, owner))
      if (isOwn(holder)) await move(setAsidePrefix(kind, project, holder), `${kind}/${holder}/`);
  if (owner === undefined) await move(`${RUNS_ROOT}${project}/`, RUNS_ROOT);
  for await (const holder of foldersUnder(objects, discardsPrefix(project), owner))
    if (isOwn(holder)) await emptyFolder(objects, discardsPrefix(project, holder));
}
