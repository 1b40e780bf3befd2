import { LRUCache } from 'lru-cache';
import { getOrCreate } from '../../core/collections.ts';
import { RowError } from '../../core/errors.ts';
import { ID_FIELD, OPERATION_FIELD, TIME_FIELD } from '../../core/row.ts';
import { isObject } from '../../core/values/json.ts';
import type { Column } from '../../core/values/types.ts';
import { UMS_TYPES, type UmsType } from '../cells.ts';
import { requireDistinct } from '../decoded.ts';
import { requireSize } from '../limits.ts';

export interface UmsColumn extends Column {
  readonly type: { readonly kind: UmsType };
}

/** Producers often declare these as strings; the engine compares and stores them by their real type. */
const SYSTEM_TYPES = new Map<string, UmsType>([
  [ID_FIELD, 'long'],
  [TIME_FIELD, 'datetime'],
  [OPERATION_FIELD, 'string'],
]);

const schemas = new LRUCache<string, readonly UmsColumn[]>({
  max: 1000,
  maxSize: 10_000_000,
  sizeCalculation: (_, key) => key.length + 1,
});

/** Messages that begin alike share one parsed list of fields. */
const parsedBefore = new WeakMap<object, readonly UmsColumn[]>();

/** Equal schemas give the same array, so later stages can group rows and cache work by its identity. */
export function readSchema(fields: unknown): readonly UmsColumn[] {
  if (!Array.isArray(fields)) {
    throw new RowError(
      'BAD_SCHEMA',
      'The message has no "schema.fields" list, so it is not UMS. For another format, add a source that names it.',
    );
  }
  return getOrCreate(parsedBefore, fields, () => readFields(fields));
}

function readFields(fields: { name: string; type: string }[]): readonly UmsColumn[] {
  let key = '';
  for (const field of fields) {
    if (!isObject(field) || typeof field.name !== 'string' || typeof field.type !== 'string' || !field.name) {
      throw new RowError('BAD_SCHEMA', 'Each entry of "schema.fields" needs a "name" and a "type".');
    }
    key += `${field.name.length},${field.type.length}:${field.name}${field.type}`;
  }
  return getOrCreate(schemas, key, (): readonly UmsColumn[] => checked(fields.map(readField)));
}

function readField(field: { name: string; type: string }): UmsColumn {
  const name = field.name.toLowerCase();
  const declared = field.type.trim().toLowerCase();
  const kind = SYSTEM_TYPES.get(name) ?? UMS_TYPES.find((type) => type === declared);
  if (!kind) {
    throw new RowError(
      'BAD_SCHEMA',
      `Field "${name}" has the unknown type "${declared}". UMS has ${UMS_TYPES.join(', ')}.`,
    );
  }
  return { name, type: { kind } };
}

function checked(columns: UmsColumn[]): UmsColumn[] {
  requireSize(1, columns.length);
  requireDistinct(columns);
  if (!columns.some(({ name }) => name === TIME_FIELD)) {
    throw new RowError(
      'BAD_SCHEMA',
      `The schema lacks "${TIME_FIELD}", the event time that every UMS message needs.`,
    );
  }
  return columns;
}
