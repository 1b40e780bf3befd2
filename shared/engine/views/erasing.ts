import type { Change, Shape } from '../../core/changes/change.ts';
import { keyColumnsOf } from '../../core/changes/key-shape.ts';
import { at } from '../../core/collections.ts';
import { pick } from '../../core/row.ts';
import { valueText } from '../../core/values/text.ts';
import { columnIndex, type Present } from '../../core/values/types.ts';
import { areSameKeys } from '../../spec/view.ts';
import type { KeySet } from '../privacy/key-set.ts';
import { plainKeys, spellingsOf } from '../privacy/key-set.ts';
import type { StoredInput } from './head.ts';
import { keyed } from './input-changes.ts';
import { inputRowOf, ROW_PLACES } from './input-rows.ts';
import { allPages } from './operators/tables.ts';
import type { Session } from './session.ts';

/** An erased row leaves the operators as a deleted one does, and its input does not keep even its key. */

/** In the input's table, and in the one that an edit is replacing. The shape's keys may be any of its columns. */
export async function rowsWithKeys(
  session: Session,
  input: StoredInput,
  shape: Shape,
  changes: readonly Change[],
): Promise<{ table: string; ids: string[] }[]> {
  const found: { table: string; ids: string[] }[] = [];
  for (const own of [input, ...(input.replaced ? [input.replaced.input] : [])])
    found.push({ table: own.table, ids: await idsIn(session, own, shape, changes) });
  return found;
}

async function idsIn(
  session: Session,
  input: StoredInput,
  shape: Shape,
  changes: readonly Change[],
): Promise<string[]> {
  const [columns, table] = [keyColumnsOf(shape), session.rowsOf(input)];
  const names = columns.map(({ name }) => name);
  if (areSameKeys(names, input.keys ?? [])) {
    const inOrder = { ...shape, keys: (input.keys ?? []).map((name) => columnIndex(shape.columns, name)) };
    return [...(await table.get(keyed(inOrder, changes).map(({ id }) => id))).keys()];
  }
  const places = names.map((name) => columnIndex(input.columns, name));
  if (places.includes(-1)) return [];
  const texts = changes.map(({ values }) =>
    pick(values, shape.keys).map((value, index) => valueText(value as Present, at(columns, index).type)),
  );
  const [keys, ids]: [KeySet, string[]] = [plainKeys(names, texts.flatMap(spellingsOf)), []];
  for await (const page of allPages(table))
    for (const stored of page) {
      const row = inputRowOf(stored);
      const own = places.map((place) => row[ROW_PLACES.columns + place] ?? null);
      if (!own.includes(null) && spellingsOf(own as string[]).some((spelling) => keys.has(spelling)))
        ids.push(stored.id);
    }
  return ids;
}

export async function removeRows(
  session: Session,
  input: StoredInput,
  table: string,
  ids: readonly string[],
): Promise<void> {
  const own = table === input.table ? input : input.replaced?.input;
  if (!own) return;
  const rows = [...(await session.rowsOf(own).get(ids)).values()];
  await session.rowsOf(own).put(rows.map((before) => ({ id: before.id, before, after: undefined })));
  own.rows -= rows.length;
  await session.push(own, new Map(rows.map(({ id }) => [id, undefined])));
}
