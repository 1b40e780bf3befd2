import { fieldOf, isObject, type JsonObject } from '../../core/values/json.ts';
import type { RowEdit } from '../format.ts';

/** Nothing says which of its values is which column's, so a tuple of the wrong length is left empty. */
export function editUms(body: JsonObject, edit: RowEdit): JsonObject {
  const { schema, payload } = body;
  if (!isObject(schema) || !Array.isArray(schema.fields) || !Array.isArray(payload)) return body;
  const sent = schema.fields.map((field): JsonObject => (isObject(field) ? field : {}));
  const fields = sent.flatMap((field): JsonObject[] => {
    const fate = edit.fateOf(String(field.name));
    return fate === 'dropped' ? [] : [fate ? { name: field.name, type: 'string', nullable: true } : field];
  });
  const editTuple = (tuple: unknown, position: number): unknown[] => {
    if (!Array.isArray(tuple) || tuple.length !== sent.length) return [];
    const cells = edit.row(
      Object.fromEntries(sent.map(({ name }, index) => [name, tuple[index]])),
      position,
      false,
    );
    return fields.map(({ name }) => fieldOf(cells, String(name)));
  };
  return {
    ...body,
    schema: { ...schema, fields },
    payload: payload.map((entry, position) => ({ tuple: editTuple(entry?.tuple, position) })),
  };
}
