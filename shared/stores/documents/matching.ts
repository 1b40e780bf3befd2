import { getOrCreate } from '../../core/collections.ts';
import { Overload, orRowError, RowError } from '../../core/errors.ts';
import type { TimeSettings } from '../../core/values/datetime.ts';
import { fieldOf, isObject, type JsonObject } from '../../core/values/json.ts';
import { canonicalKey } from '../../core/values/text.ts';
import type { Value } from '../../core/values/types.ts';
import type { LookupRequest, Matches } from '../lookup.ts';
import type { SimpleLookup } from '../simple-lookup.ts';
import { typedValue } from './stored.ts';

/** Answers a lookup from the documents that a store has found. */

/** Gives each key those of the store's documents that hold exactly that key. */
export function matchDocuments(
  documents: readonly JsonObject[],
  query: SimpleLookup,
  { keys, keyTypes }: Omit<LookupRequest, 'maxRows'>,
  time: TimeSettings,
): Matches[] {
  const byKey = new Map<string, JsonObject[]>();
  for (const document of documents) {
    const parts = keyTypes.map((type, index) =>
      [fieldAt(document, query.keys[index]?.column ?? '')]
        .flat()
        .map((own) => typedValue(own, type, time) ?? null),
    );
    // An array matches by any of its elements.
    const held = parts.reduce<Value[][]>(
      (heads, part) => heads.flatMap((head) => part.map((own) => [...head, own])),
      [[]],
    );
    for (const key of new Set(held.map(canonicalKey)))
      getOrCreate(byKey, key, (): JsonObject[] => []).push(document);
  }
  return keys.map((key) =>
    orRowError(() => (byKey.get(canonicalKey(key)) ?? []).map((own) => selectedRow(own, query, time))),
  );
}

export function tooManyMatches(limit: number): Overload {
  return new Overload('LOOKUP_TOO_LARGE', `The lookup found more than ${limit} documents. Narrow its query.`);
}

function selectedRow(document: JsonObject, { columns }: SimpleLookup, time: TimeSettings): Value[] {
  return columns.map(({ field, type }) => {
    const stored = fieldAt(document, field);
    const value = stored === null ? null : orRowError(() => type.read(stored, time));
    if (value instanceof RowError)
      throw new RowError(value.code, `The lookup's field "${field}" ${value.message}.`);
    return value;
  });
}

/** A name with dots is a path, unless the document has a field of that very name. */
function fieldAt(stored: unknown, field: string): unknown {
  if (Array.isArray(stored)) return stored.flatMap((element) => fieldAt(element, field));
  if (!isObject(stored)) return null;
  const dot = field.indexOf('.');
  if (dot < 0 || Object.hasOwn(stored, field)) return fieldOf(stored, field);
  return fieldAt(fieldOf(stored, field.slice(0, dot)), field.slice(dot + 1));
}
