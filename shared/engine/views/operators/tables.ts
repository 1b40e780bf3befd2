import { at } from '../../../core/collections.ts';
import type {
  RankedRow,
  RowChange,
  StateRow,
  StateTable,
  StoredRow,
  Stretch,
} from '../../../stores/view-state.ts';

/** The rows that are read, or passed on, at once. */
export const PAGE_ROWS = 10_000;

/** Stores these rows, and removes the ids that have none. Gives those that were not as they are now. */
export async function exchange<Row extends StateRow>(
  table: StateTable,
  rows: ReadonlyMap<string, Row | undefined>,
): Promise<RowChange<Row>[]> {
  const changes = await differences(table, rows);
  await table.put(changes);
  return changes;
}

/** For one who has more to read first. A write then goes on while it computes, where a read would have to wait for it. */
export async function differences<Row extends StateRow>(
  table: StateTable,
  rows: ReadonlyMap<string, Row | undefined>,
): Promise<RowChange<Row>[]> {
  const stored = await table.get([...rows.keys()]);
  const changes: RowChange<Row>[] = [];
  for (const [id, after] of rows) {
    const before = stored.get(id);
    if (before?.payload !== after?.payload || (before?.key ?? null) !== (after?.key ?? null))
      changes.push({ id, before, after });
  }
  return changes;
}

export async function* pagesWithKeys(table: StateTable, keys: readonly string[]): AsyncIterable<StoredRow[]> {
  for (let [rest, afterId] = [keys, '']; rest.length > 0; ) {
    const page = await table.withKeys(rest, afterId, PAGE_ROWS);
    yield page;
    if (page.length < PAGE_ROWS) return;
    const last = at(page, PAGE_ROWS - 1);
    [rest, afterId] = [rest.slice(rest.indexOf(last.key as string)), last.id];
  }
}

/** For ranks that no two rows share. */
export async function* pagesIn(
  table: StateTable,
  stretches: readonly Omit<Stretch, 'limit'>[],
): AsyncIterable<RankedRow[]> {
  for (let rest = stretches.map((stretch) => ({ ...stretch, limit: PAGE_ROWS })); rest.length > 0; ) {
    const page = await table.ranked(rest, 'asc', PAGE_ROWS);
    yield page;
    if (page.length < PAGE_ROWS) return;
    const { stretch, rank } = at(page, PAGE_ROWS - 1);
    rest = [{ ...at(rest, stretch), from: justAfter(rank) }, ...rest.slice(stretch + 1)];
  }
}

export function justAfter(rank: string): string {
  return `${rank} `;
}

export async function* allPages(table: StateTable): AsyncIterable<StoredRow[]> {
  for (
    let page = await table.scan('', PAGE_ROWS);
    page.length > 0;
    page = await table.scan(at(page, page.length - 1).id, PAGE_ROWS)
  )
    yield page;
}
