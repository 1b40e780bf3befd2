import type { ObjectStore } from '../../storage/object-store.ts';
import { TableState } from '../../storage/table-state.ts';

/** A view replays its backup whenever it has other inputs than the last time, even ones that it once had before. */

interface LastHistory {
  readonly of: string;
  readonly round: number;
}

function lastHistory(objects: ObjectStore, project: string, view: string): TableState<LastHistory> {
  return new TableState(objects, project, 'histories', [view]);
}

/** `of` stands for its inputs. */
export async function historyRound(
  objects: ObjectStore,
  project: string,
  view: string,
  of: string,
): Promise<number> {
  const state = lastHistory(objects, project, view);
  const last = await state.get();
  if (last?.of === of) return last.round;
  const round = (last?.round ?? 0) + 1;
  await state.put({ of, round });
  return round;
}

/** For a view that is stopped or deleted, and so misses rows from now on. */
export async function forgetHistory(objects: ObjectStore, project: string, view: string): Promise<void> {
  await historyRound(objects, project, view, '');
}
