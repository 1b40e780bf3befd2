import type { StateTransaction } from '../../stores/view-state.ts';
import { type Head, type StoredInput, storedRows } from './head.ts';
import { inputRowOf, isLive } from './input-rows.ts';
import { allPages } from './operators/tables.ts';
import type { Session } from './session.ts';
import type { KeptNote } from './standing.ts';

/** An input that may lack rows awaits its history, and no answer is built on it until then. */

/** A state that is behind its own note has lost changes. */
export function noticeLoss(head: Head, { version, standing }: KeptNote): void {
  if (standing.inputRows === 0 || BigInt(head.version) >= BigInt(version)) return;
  head.version = version;
  for (const { id, startEmpty } of head.wanted.inputs)
    if (head.inputs[id] && !startEmpty)
      Object.assign(head.inputs[id], {
        awaitsHistory: true,
        rowsBeforeLoss: standing.inputRows,
        doubt: 'Its state was lost, or is an older copy.',
      });
}

/** After a Job has replayed the input's whole backup, which may have begun later than the view, or have expired. */
export async function acceptHistory({ transaction, head }: Session, input: StoredInput): Promise<void> {
  const lacking = await keysLacking(transaction, input);
  if (lacking > 0)
    input.doubt = `The backup lacks ${lacking} of the rows that it had before its input was edited. To keep them, take that edit back.`;
  else if (storedRows(head) < (input.rowsBeforeLoss ?? 0))
    input.doubt = `Its state was lost with ${input.rowsBeforeLoss} keys, and the backup has only ${storedRows(head)}.`;
  else await endWait(transaction, input);
}

export async function endWait(transaction: StateTransaction, input: StoredInput): Promise<void> {
  if (input.replaced) await transaction.drop(input.replaced.input.table);
  Object.assign(input, {
    awaitsHistory: false,
    replaced: undefined,
    rowsBeforeLoss: undefined,
    doubt: undefined,
  });
}

/** A keyed row that the new steps reject is stored as a deleted one. Such an event leaves no trace to look for. */
async function keysLacking(
  transaction: StateTransaction,
  { table, keys, replaced }: StoredInput,
): Promise<number> {
  if (!replaced || keys?.length === 0) return 0;
  let count = 0;
  for await (const page of allPages(transaction.table({ name: replaced.input.table }))) {
    const ids = page.filter((row) => isLive(inputRowOf(row))).map(({ id }) => id);
    count += ids.length - (await transaction.table({ name: table }).get(ids)).size;
  }
  return count;
}
