import type { Values } from '../../sql/expression.ts';
import type { StateRow, StateTransaction, TableLayout } from '../../stores/view-state.ts';
import { packed, unpacked } from './operators/encoding.ts';
import { exchange } from './operators/tables.ts';
import type { Publication } from './publication.ts';

/** What has been committed to the state, and may not have reached a sink in another database. */

export const OUTBOX: TableLayout = { name: 'outbox' };

export interface Entry extends Publication {
  readonly id: string;
}

type StoredPublication = Omit<Publication, 'rows'> & { readonly rows: string };

export function addEntry(
  transaction: StateTransaction,
  number: number,
  publication: Publication,
): Promise<void> {
  const id = String(number).padStart(16, '0');
  return transaction.table(OUTBOX).put([{ id, before: undefined, after: rowOf(publication) }]);
}

export async function replaceEntry(
  transaction: StateTransaction,
  { id, ...publication }: Entry,
): Promise<void> {
  await exchange(transaction.table(OUTBOX), new Map([[id, rowOf(publication)]]));
}

function rowOf(publication: Publication): StateRow {
  const stored: StoredPublication = {
    ...publication,
    rows: packed(publication.rows.map(({ key, isLive, values }) => [key, isLive, values])),
  };
  return { payload: JSON.stringify(stored) };
}

export async function oldestEntries(transaction: StateTransaction, limit: number): Promise<Entry[]> {
  return (await transaction.table(OUTBOX).scan('', limit)).map(({ id, payload }) => {
    const { rows, ...stored }: StoredPublication = JSON.parse(payload);
    const parts = unpacked(rows) as unknown as [string, boolean, Values][];
    return { ...stored, id, rows: parts.map(([key, isLive, values]) => ({ key, isLive, values })) };
  });
}

/** False if another writer has delivered it first. */
export async function removeEntry(transaction: StateTransaction, { id }: Entry): Promise<boolean> {
  const table = transaction.table(OUTBOX);
  const before = (await table.get([id])).get(id);
  await table.put([{ id, before, after: undefined }]);
  return before !== undefined;
}
