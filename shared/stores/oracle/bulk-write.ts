import type { Change } from '../../core/changes/change.ts';
import { at, chunks } from '../../core/collections.ts';
import type { WriteResult } from '../sink.ts';
import type { Field, Layout, Rows } from '../sql/dialect.ts';
import { refusingNull } from '../sql/layout.ts';
import { bindType } from './binds.ts';
import type { BindArray, Client } from './client.ts';
import { type BoundRow, encode } from './encode.ts';
import { dependsOnNeighbours, isCausedByRow, rowFailure, type ServerError } from './errors.ts';
import { bindName } from './statements.ts';

const ROWS_PER_CALL = 1000;
const MAX_RETRY_ROUNDS = 5;

/** Runs one statement for each row, as array binds. Oracle undoes a refused row alone, and says which it was. */
export async function bulkWrite(
  client: Client,
  { fields }: Layout,
  statement: string,
  { shape, changes }: Rows,
): Promise<WriteResult> {
  const unchanged = new Set<Change>();
  const refused = new Map<BoundRow, ServerError>();

  async function write(rows: readonly BoundRow[]): Promise<void> {
    for (const chunk of chunks(rows, ROWS_PER_CALL)) {
      const outcomes = await client.runMany(statement, bindArrays(statement, fields, chunk));
      for (const [index, outcome] of outcomes.entries()) {
        const row = at(chunk, index);
        refused.delete(row);
        if (outcome === 0) unchanged.add(row.change);
        if (typeof outcome === 'number') continue;
        if (!isCausedByRow(outcome)) throw outcome;
        refused.set(row, outcome);
      }
    }
  }

  // A column with "default on null" would take a null without an error, and hold something else.
  const { rows, failed } = await encode(client, fields.map(refusingNull), changes);
  await write(rows);
  // Of two first inserts of a key, one waits for the other's commit and fails as a duplicate; tried again, it meets
  // the guard. And rows are written in order of key, but they were valid in order of version.
  for (let round = 0; round < MAX_RETRY_ROUNDS; round++) {
    const before = refused.size;
    const again = [...refused].flatMap(([row, error]) => (dependsOnNeighbours(error) ? row : []));
    await write(again.sort((left, right) => Number(left.change.version - right.change.version)));
    if (refused.size === before) break;
  }
  for (const [{ change }, error] of refused) failed.set(change, rowFailure(error, fields, shape.keyOnly));
  return { stale: unchanged, failed };
}

/** The driver refuses a parameter that the statement lacks, such as that of a column that is never updated. */
function bindArrays(
  statement: string,
  fields: readonly Field[],
  rows: readonly BoundRow[],
): Record<string, BindArray> {
  const used = new Set(statement.replace(/"[^"]*"/g, '').match(/(?<=:)b\d+/g));
  const arrays = fields.map(({ column, isFixed }, index) => {
    const values = rows.map((row) => row.values[index] ?? null);
    // Both branches of a fixed column's "case" must have one type.
    return [bindName(index), { type: bindType(column, values, isFixed), values }] as const;
  });
  return Object.fromEntries(arrays.filter(([name]) => used.has(name)));
}
