/** Parsed JSON, whose numbers may have more digits than a `number` holds. */

export type JsonObject = Record<string, unknown>;

/** A number that a `number` might not give back as it was written. It may also be NaN or an infinity. */
export class ExactNumber {
  /** As it was written, or as a binary encoding gave it. */
  readonly exact: string | bigint;

  constructor(exact: string | bigint) {
    this.exact = exact;
  }

  get isFinite(): boolean {
    return typeof this.exact === 'bigint' || !(this.exact.endsWith('N') || this.exact.endsWith('y'));
  }

  toString(): string {
    return String(this.exact);
  }
}

export function isObject(value: unknown): value is JsonObject {
  return (
    typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof ExactNumber)
  );
}

export function isNumber(value: unknown): value is number | ExactNumber {
  return typeof value === 'number' || value instanceof ExactNumber;
}

/** A field that the object has itself, whatever its name. Null if it has none. */
export function fieldOf(object: JsonObject, name: string): unknown {
  return Object.hasOwn(object, name) ? object[name] : null;
}

/** Writes parsed JSON again, with every digit of its numbers. */
export function jsonTextOf(value: unknown): string {
  if (value instanceof ExactNumber) return value.isFinite ? String(value.exact) : `"${value.exact}"`;
  if (Array.isArray(value)) return `[${value.map(jsonTextOf).join(',')}]`;
  if (!isObject(value)) return JSON.stringify(value);
  const members = Object.entries(value)
    .filter(([, inner]) => inner !== undefined)
    .map(([name, inner]) => `${JSON.stringify(name)}:${jsonTextOf(inner)}`);
  return `{${members.join(',')}}`;
}

/** `String` would throw for an object that has a field called "toString". */
export function textOf(value: unknown): string {
  if (typeof value === 'string') return value;
  return isNumber(value) ? String(value) : jsonTextOf(value ?? null);
}

export function isSameJson(left: unknown, right: unknown): boolean {
  if (left === right || typeof left !== 'object') return left === right;
  if (left instanceof ExactNumber && right instanceof ExactNumber && left.exact === right.exact) return true;
  return jsonTextOf(left) === jsonTextOf(right);
}
