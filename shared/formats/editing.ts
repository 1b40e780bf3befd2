import { isObject, type JsonObject } from '../core/values/json.ts';
import type { RowEdit } from './format.ts';

/** What the formats' `edit`s have in common. */

/** The same object, in which each of these members that it has is replaced by what its function makes of it. */
export function withMembers(
  object: JsonObject,
  edits: Record<string, (member: unknown) => unknown>,
): JsonObject {
  const edited = Object.entries(edits).filter(([name]) => Object.hasOwn(object, name));
  return { ...object, ...Object.fromEntries(edited.map(([name, edit]) => [name, edit(object[name])])) };
}

export const omitted = (): null => null;

/** For a member that holds one row, or a list of them. */
export function rowsEditor(edit: RowEdit, isEarlier = false): (member: unknown) => unknown {
  const editRow = (row: unknown, position = 0): unknown =>
    isObject(row) ? edit.row(row, position, isEarlier) : row;
  return (member) => (Array.isArray(member) ? member.map(editRow) : editRow(member));
}

/** For a message whose columns can be at any depth. Each object in it counts as a row. */
export function editedAtAnyDepth(value: unknown, edit: RowEdit): unknown {
  if (Array.isArray(value)) return value.map((item) => editedAtAnyDepth(item, edit));
  if (!isObject(value)) return value;
  const members = Object.entries(edit.row(value, 0, false));
  return Object.fromEntries(members.map(([name, inner]) => [name, editedAtAnyDepth(inner, edit)]));
}

/** A Kafka Connect struct whose columns have met their fates. */
export function editedStruct(struct: unknown, edit: RowEdit): unknown {
  if (!isObject(struct) || !Array.isArray(struct.fields)) return struct;
  const fields = struct.fields.filter(isObject).flatMap((own) => {
    const fate = edit.fateOf(String(own.field));
    return fate === 'dropped' ? [] : fate ? { type: 'string', optional: true, field: own.field } : own;
  });
  return { ...struct, fields };
}

/** For one row, bare or in Kafka Connect's form `{schema, payload}`. */
export function editedConnectRow(body: JsonObject, edit: RowEdit, editRow = rowsEditor(edit)): JsonObject {
  if (!('payload' in body && 'schema' in body)) return editRow(body) as JsonObject;
  return withMembers(body, { schema: (struct) => editedStruct(struct, edit), payload: editRow });
}
