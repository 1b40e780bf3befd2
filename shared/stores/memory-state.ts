import pLimit from 'p-limit';
import { at, firstIndex, getOrCreate } from '../core/collections.ts';
import type { Clock } from '../core/ports.ts';
import type { InState, RowChange, StateTable, StoredRow } from './view-state.ts';

/** One view's state for as long as the process has it: for a test, a preview or a verify. */
export function memoryState(clock: Clock): InState {
  const inTurn = pLimit(1);
  let committed: { head?: string; tables: ReadonlyMap<string, MemoryRows> } = { tables: new Map() };
  return (_access, work) =>
    inTurn(async () => {
      const [draft, undo] = [
        { head: committed.head, tables: new Map(committed.tables) },
        [] as (() => void)[],
      ];
      const result = await work({
        head: draft.head,
        nowMicros: BigInt(clock.now()) * 1000n,
        putHead: async (head) => void Object.assign(draft, { head }),
        table: ({ name }) => tableOn(() => draft.tables.get(name) as MemoryRows, undo),
        async create(layouts) {
          for (const { name } of layouts) draft.tables.set(name, new MemoryRows());
        },
        async drop(prefix) {
          for (const name of draft.tables.keys()) if (name.startsWith(prefix)) draft.tables.delete(name);
        },
        size: async () => ({ bytes: 0, oldestSnapshotSeconds: 0 }),
      }).catch((error: unknown) => {
        for (const step of undo.reverse()) step();
        throw error;
      });
      committed = draft;
      return result;
    });
}

class MemoryRows {
  readonly byId = new Map<string, StoredRow>();
  readonly #byKey = new Map<string, Set<StoredRow>>();
  #sorted: StoredRow[] | undefined;
  /** For each key, its rows in each order that has been asked for since they last changed. */
  readonly #orders = new Map<string | null | undefined, Map<number | undefined, StoredRow[]>>();

  set(id: string, row: StoredRow | undefined): void {
    const before = this.byId.get(id);
    if (before?.key) this.#byKey.get(before.key)?.delete(before);
    if (row?.key) getOrCreate(this.#byKey, row.key, () => new Set<StoredRow>()).add(row);
    if (row) this.byId.set(id, row);
    else this.byId.delete(id);
    this.#sorted = undefined;
    this.#orders.delete(before?.key);
    this.#orders.delete(row?.key);
  }

  get all(): readonly StoredRow[] {
    this.#sorted ??= sortedBy([...this.byId.values()]);
    return this.#sorted;
  }

  withKey(key: string, rank?: number): StoredRow[] {
    return getOrCreate(
      getOrCreate(this.#orders, key, () => new Map<number | undefined, StoredRow[]>()),
      rank,
      () =>
        sortedBy(
          [...(this.#byKey.get(key) ?? [])].filter((row) => placeOf(row, rank)),
          rank,
        ),
    );
  }
}

function placeOf({ id, ranks }: StoredRow, rank?: number): string {
  return rank === undefined ? id : (ranks?.[rank] ?? '');
}

function sortedBy(rows: StoredRow[], rank?: number): StoredRow[] {
  return rows.sort((left, right) => (placeOf(left, rank) < placeOf(right, rank) ? -1 : 1));
}

function tableOn(rows: () => MemoryRows, undo: (() => void)[]): StateTable {
  const putOne = (own: MemoryRows, { id, before, after }: RowChange): void => {
    undo.push(() => own.set(id, before));
    own.set(id, after && { id, key: after.key ?? null, ranks: after.ranks, payload: after.payload });
  };
  return {
    get: async (ids) => new Map(ids.flatMap((id) => rows().byId.get(id) ?? []).map((row) => [row.id, row])),
    async put(changes) {
      for (const change of changes) putOne(rows(), change);
    },
    async scan(afterId, limit) {
      const { all } = rows();
      const start = firstIndex(all.length, (index) => (all[index]?.id ?? '') > afterId);
      return all.slice(start, start + limit);
    },
    withKeys: async (keys, afterId, limit) =>
      keys
        .flatMap((key, index) =>
          rows()
            .withKey(key)
            .filter(({ id }) => index > 0 || id > afterId),
        )
        .slice(0, limit),
    ranked: async (stretches, direction, total) =>
      stretches
        .flatMap(({ key, from, to, limit }, stretch) => {
          const ordered = rows().withKey(key, 0);
          const firstFrom = (rank: string): number =>
            firstIndex(ordered.length, (index) => placeOf(at(ordered, index), 0) >= rank);
          const [start, end] = [firstFrom(from), firstFrom(to)];
          const own =
            direction === 'asc'
              ? ordered.slice(start, Math.min(end, start + limit))
              : ordered.slice(Math.max(start, end - limit), end).reverse();
          return own.map((row) => ({ ...row, stretch, rank: placeOf(row, 0) }));
        })
        .slice(0, total),
    first: async (counts, rank) =>
      [...counts].flatMap(([key, count]) => {
        const ordered = rows().withKey(key, rank);
        const last = ordered[count - 1];
        return ordered.filter(
          (row, index) => index < count || (last && placeOf(row, rank) === placeOf(last, rank)),
        );
      }),
  };
}
