import { RowError } from '../../core/errors.ts';
import { type JsonObject, textOf } from '../../core/values/json.ts';
import { columnIndex, type Value } from '../../core/values/types.ts';
import { type DecodedMessage, ERASED_ROW } from '../../formats/decoded.ts';
import type { Format, RowEdit } from '../../formats/format.ts';
import { type Message, orUnreadable } from '../../formats/message.ts';
import type { Delivery } from '../flow-batch.ts';
import { type KeySet, keyText, spellingsOf } from './key-set.ts';
import { editedKey } from './rewrite.ts';

/** Where a record has one of some keys. */
export interface Found {
  /** The places of the rows that have it. */
  readonly rows: readonly number[];
  /** Those of the updates that had it only before they changed it. */
  readonly earlier: readonly number[];
  /** The record has no other rows. */
  readonly isWhole: boolean;
}

export interface SentRow {
  readonly cells: JsonObject;
  readonly position: number;
}

export const WHOLE: Found = { rows: [0], earlier: [], isWhole: true };

/** A row that cannot be read is known by its cells as they were sent, and a record without rows by its Kafka key. */
export function findRows(
  message: Message,
  format: Format | undefined,
  content: Delivery['content'],
  keys: KeySet,
): Found | undefined {
  if (content !== 'tombstone' && !(content instanceof RowError))
    return amongRows(message, format, content, keys);
  const sent = format ? sentRows((edit) => format.edit(message.value.body, edit)) : [];
  const own = sent.filter(({ cells }) => hasKey(cells, keys));
  if (own.length === 0)
    return sentRows((edit) => editedKey(message, edit)).some(({ cells }) => hasKey(cells, keys))
      ? WHOLE
      : undefined;
  const rows = [...new Set(own.map(({ position }) => position))];
  return { rows, earlier: [], isWhole: sent.every(({ position }) => rows.includes(position)) };
}

/** All that two searches of one record have found. */
export function joined(left: Found | undefined, right: Found | undefined): Found | undefined {
  if (!left || !right) return left ?? right;
  const rows = new Set([...left.rows, ...right.rows]);
  return {
    rows: [...rows],
    earlier: [...new Set([...left.earlier, ...right.earlier])].filter((position) => !rows.has(position)),
    isWhole: left.isWhole || right.isWhole,
  };
}

function amongRows(
  message: Message,
  format: Format | undefined,
  content: DecodedMessage,
  keys: KeySet,
): Found | undefined {
  const places = keys.columns.map((name) => columnIndex(content.columns, name));
  const isKey = (valueAt: (place: number) => Value | undefined): boolean => {
    const texts: string[] = [];
    for (const place of places) {
      const [value = null, column] = [valueAt(place), content.columns[place]];
      if (value === null || !column) return false;
      texts.push(keyText(value, column.type));
    }
    return keys.has(texts);
  };
  const [rows, earlier]: [number[], number[]] = [[], []];
  let [others, asSent]: [number, Set<number> | undefined] = [0, undefined];
  for (const [position, row] of content.rows.entries()) {
    if (row === ERASED_ROW) continue;
    if (row instanceof RowError) asSent ??= placesAsSent(message, format, keys);
    // A format that makes several rows of one object has no places of its own.
    const has =
      row instanceof RowError
        ? asSent?.has(format?.tableFrom === 'topic' ? 0 : position)
        : isKey((place) => row[place]);
    if (has) {
      rows.push(position);
      continue;
    }
    others++;
    const previous = content.previous?.[position];
    const before = (place: number): Value | undefined =>
      previous?.get(content.columns[place]?.name ?? '') ?? (row as Value[])[place];
    if (previous && !(row instanceof RowError) && isKey(before)) earlier.push(position);
  }
  return rows.length + earlier.length > 0 ? { rows, earlier, isWhole: others === 0 } : undefined;
}

function placesAsSent(message: Message, format: Format | undefined, keys: KeySet): Set<number> {
  const sent = format ? sentRows((edit) => format.edit(message.value.body, edit)) : [];
  return new Set(sent.filter(({ cells }) => hasKey(cells, keys)).map(({ position }) => position));
}

/** An edit that changes nothing is shown each row. */
export function sentRows(visit: (edit: RowEdit) => unknown): SentRow[] {
  const rows: SentRow[] = [];
  const row: RowEdit['row'] = (cells, position) => {
    rows.push({ cells, position });
    return cells;
  };
  orUnreadable(() => visit({ row, fateOf: () => undefined }));
  return rows;
}

function hasKey(cells: JsonObject, keys: KeySet): boolean {
  const byName = new Map(Object.entries(cells).map(([name, cell]) => [name.toLowerCase(), cell]));
  const texts = keys.columns.flatMap((name) =>
    (byName.get(name) ?? null) === null ? [] : textOf(byName.get(name)),
  );
  return texts.length === keys.columns.length && spellingsOf(texts).some((own) => keys.has(own));
}
