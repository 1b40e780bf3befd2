import * as z from 'zod';
import type { Caution } from '../../core/changes/cautions.ts';
import { isFiller } from '../../core/changes/partial-rows.ts';
import { getOrCreate, lastResult } from '../../core/collections.ts';
import { RowError } from '../../core/errors.ts';
import { fieldOf, isObject, type JsonObject, jsonTextOf, textOf } from '../../core/values/json.ts';
import type { Column } from '../../core/values/types.ts';
import type { Source } from '../../spec/source.ts';
import { fieldsOfStruct } from '../connect-schema.ts';

/** What Debezium sends in place of a value that Postgres did not log. */

export const placeholderSetting = z
  .string()
  .min(1)
  .optional()
  .describe("Debezium's unavailable.value.placeholder, if it is not the usual one.");

export interface WithPlaceholder {
  readonly placeholder?: string;
}

const USUAL_PLACEHOLDER = '__debezium_unavailable_value';
/** For an array of UUIDs: the one that Debezium makes of the usual placeholder's bytes. */
const UUID_PLACEHOLDER = 'b68a35a7-17ad-35b3-af2a-ae46edb4545a';

const spellingsOf = lastResult((placeholder: string) => [
  placeholder,
  Buffer.from(placeholder).toString('base64'),
  JSON.stringify({ [placeholder]: placeholder }),
]);

/** As text, as bytes, as an hstore, or as the elements of an array. */
export function isPlaceholder(cell: unknown, { placeholder = USUAL_PLACEHOLDER }: WithPlaceholder): boolean {
  if (typeof cell === 'string') {
    if (cell.length < placeholder.length || cell.length > 4 * placeholder.length + 8) return false;
    return spellingsOf(placeholder).includes(cell);
  }
  if (typeof cell !== 'object') return false;
  if (isObject(cell)) return fieldOf(cell, placeholder) === placeholder;
  if (!Array.isArray(cell)) return false;
  if (cell.length === 1) return cell[0] === UUID_PLACEHOLDER || isPlaceholder(cell[0], { placeholder });
  return (
    cell.length === placeholder.length &&
    cell.every((code, index) => textOf(code) === String(placeholder.charCodeAt(index)))
  );
}

/** With REPLICA IDENTITY FULL, the earlier row has the value. */
export function withUnchangedFrom(before: unknown, row: JsonObject, source: WithPlaceholder): JsonObject {
  if (!isObject(before) || !Object.values(row).some((cell) => isPlaceholder(cell, source))) return row;
  const isKnown = (name: string): boolean =>
    isPlaceholder(row[name], source) && !isFiller(fieldOf(before, name));
  const known = Object.keys(row).filter(isKnown);
  return known.length === 0
    ? row
    : { ...row, ...Object.fromEntries(known.map((name) => [name, before[name]])) };
}

export function gapIn(
  cell: unknown,
  source: Source & WithPlaceholder,
  isPostgresDelete: boolean,
): Column['gap'] {
  if (!isPlaceholder(cell, source)) return isPostgresDelete && cell !== null ? 'filler' : undefined;
  if (source.partialUpdates !== false) return 'unchanged';
  throw new RowError(
    'PARTIAL_UPDATE',
    'The message has a placeholder for an unchanged value, but the source has partialUpdates: false. Remove that setting.',
  );
}

/** Zeros and defaults beside the Kafka key's columns are not the row's values, and must not pass for some other key. */
export function withoutFillers(
  before: JsonObject,
  key: JsonObject,
  defaults: ReadonlyMap<unknown, unknown>,
): JsonObject {
  const others = Object.keys(before).filter((name) => !Object.hasOwn(key, name));
  const isMadeUp = (name: string): boolean =>
    isFiller(before[name]) || jsonTextOf(before[name]) === jsonTextOf(defaults.get(name) ?? null);
  if (!others.every(isMadeUp)) return before;
  return { ...before, ...Object.fromEntries(others.map((name) => [name, null])) };
}

/** The elements of the arrays that have a placeholder, by Connect's logical name or else its type. */
const HAS_PLACEHOLDER = /^(string|bytes|int32|int64|io\.debezium\.data\.(Json|Uuid)|.*\.Date)$/;

const arraysWithoutPlaceholder = new WeakMap<JsonObject, string[]>();

/** For an update from Postgres that has no earlier row. Any other array that was not logged comes as null. */
export function doubtfulNulls(row: JsonObject, struct: JsonObject | undefined): Caution[] | undefined {
  const names =
    struct &&
    getOrCreate(arraysWithoutPlaceholder, struct, () =>
      fieldsOfStruct(struct).flatMap(({ field, type, items }) =>
        type === 'array' && isObject(items) && !HAS_PLACEHOLDER.test(textOf(items.name ?? items.type))
          ? textOf(field)
          : [],
      ),
    );
  return names?.length
    ? names.flatMap((name): Caution[] => (row[name] === null ? [`MAYBE_UNSENT_ARRAY:${name}`] : []))
    : undefined;
}
