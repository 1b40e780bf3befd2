import { LosslessNumber } from 'lossless-json';

/** Parsed JSON, whose numbers may have more digits than a `number` holds. */

export type JsonObject = Record<string, unknown>;

export function isObject(value: unknown): value is JsonObject {
  return (
    typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof LosslessNumber)
  );
}

export function isNumber(value: unknown): value is number | LosslessNumber {
  return typeof value === 'number' || value instanceof LosslessNumber;
}

/** A field that the object has itself, whatever its name. Null if it has none. */
export function fieldOf(object: JsonObject, name: string): unknown {
  return Object.hasOwn(object, name) ? object[name] : null;
}

/** Writes parsed JSON again, with every digit of its numbers. */
export function jsonTextOf(value: unknown): string {
  if (value instanceof LosslessNumber) return value.value;
  if (Array.isArray(value)) return `[${value.map(jsonTextOf).join(',')}]`;
  if (!isObject(value)) return JSON.stringify(value);
  const members = Object.entries(value).map(
    ([name, inner]) => `${JSON.stringify(name)}:${jsonTextOf(inner)}`,
  );
  return `{${members.join(',')}}`;
}

/** `String` would throw for an object that has a field called "toString". */
export function textOf(value: unknown): string {
  return typeof value === 'string' ? value : jsonTextOf(value ?? null);
}
