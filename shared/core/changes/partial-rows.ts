import { getOrCreate } from '../collections.ts';
import { RowError } from '../errors.ts';
import { isObject } from '../values/json.ts';
import { type Column, columnIndex } from '../values/types.ts';
import type { Schema, Shape } from './change.ts';

/** What it means that a change lacks a column: in a message, in a step, and for the stored row. */

/** Whether the table may have columns that the schema lacks, and that a query may ask for. */
export function isSparse({ absent }: Schema): boolean {
  return absent === 'null' || absent === 'unchanged';
}

/** Whether its rows leave out values that have not changed. */
export function omitsUnchanged(schema: Schema): boolean {
  return schema.absent === 'unchanged' || schema.some(isUnchanged);
}

/** A column that a query asks for and a sparse schema lacks. */
export function absentColumn(name: string, { absent }: Schema): Column {
  return { name, type: { kind: 'null' }, ...(absent === 'unchanged' && { gap: 'unchanged' }) };
}

export function isUnchanged({ gap }: Column): boolean {
  return gap === 'unchanged';
}

/** For whatever reads a value, where an upsert would only pass it on. @throws RowError if the message left it out. */
export function requireKnown(column: Column): void {
  if (!isUnchanged(column)) return;
  throw new RowError(
    'UNCHANGED_VALUE',
    `The message leaves out "${column.name}" as unchanged, but the Flow needs its value. Have whole rows logged, with REPLICA IDENTITY FULL in Postgres or binlog_row_image=FULL in MySQL, or only pass the column on to an upsert.`,
  );
}

/** What a column that a message lacks becomes in the sink, if the Flow passes on whatever columns come. */
export const FOR_ABSENT_COLUMNS = {
  null: { others: 'null' },
  unchanged: { others: 'kept' },
  unknown: { renews: true },
} as const;

/** Such a change is right only on top of the one before it, so its row has to exist. */
export function isPartialUpdate({ others }: Shape): boolean {
  return others === 'kept';
}

/** Whether the stored row has to keep the columns that the shape lacks. */
export function keepsOthers(shape: Shape): boolean {
  return shape.keyOnly || isPartialUpdate(shape);
}

/** Whether the stored row has to lose the columns that the shape lacks. */
export function clearsOthers({ keyOnly, others }: Shape): boolean {
  return others === 'null' && !keyOnly;
}

/** Whether a column that a sink's settings name can be missing through no fault of the Flow's. */
export function mayLackColumns({ keyOnly, others }: Shape): boolean {
  return keyOnly || others !== undefined;
}

const coverings = new WeakMap<Shape, WeakMap<Shape, boolean>>();

/** Whether writing one shape leaves nothing of an earlier write of the other. */
export function covers(later: Shape, earlier: Shape): boolean {
  if (later === earlier || clearsOthers(later)) return true;
  const known = getOrCreate(coverings, later, () => new WeakMap<Shape, boolean>());
  return getOrCreate(known, earlier, () =>
    earlier.columns.every(({ name }) => columnIndex(later.columns, name) >= 0),
  );
}

export interface SourceState {
  readonly schema: Schema;
  readonly isDelete: boolean;
  /** It is from a database's log, whose minimal row images are the only whole rows that build on earlier ones. */
  readonly isLogged: boolean;
}

/** Of a key's source rows, from the oldest, those since its last delete that no later one overwrites in full. */
export function stillShowing<State extends SourceState>(ordered: readonly State[]): State[] {
  const showing: State[] = [];
  const overwritten = new Set<string>();
  for (const state of ordered.toReversed()) {
    if (state.isDelete) break;
    const names = state.schema.map(({ name }) => name.toLowerCase());
    if (names.every((name) => overwritten.has(name))) continue;
    showing.push(state);
    if (omitsUnchanged(state.schema)) continue;
    if (!state.isLogged || state.schema.absent === 'null') break;
    for (const name of names) overwritten.add(name);
  }
  return showing.reverse();
}

/** A Postgres delete logs only the key, and Debezium gives each other NOT NULL column its default, or one of these. */
const FILLERS =
  /^(|0(\.0*)?|false|AA==|\{\}|1970-01-01[T ]00:00:00[.0]*Z?|00:00:00Z?|00000000-0000-0000-0000-000000000000)$/;

export function isFiller(cell: unknown): boolean {
  if (cell === null) return true;
  if (isObject(cell)) return Object.values(cell).every(isFiller);
  return Array.isArray(cell) ? cell.length === 0 : FILLERS.test(String(cell));
}
