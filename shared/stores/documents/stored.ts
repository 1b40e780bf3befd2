import { orRowError, RowError } from '../../core/errors.ts';
import { ACTIVE_FIELD, ID_FIELD } from '../../core/row.ts';
import type { TimeSettings } from '../../core/values/datetime.ts';
import { Decimal } from '../../core/values/decimal.ts';
import { fieldOf, isNumber, isObject, type JsonObject, textOf } from '../../core/values/json.ts';
import { canonicalKey, valueText } from '../../core/values/text.ts';
import { type DataType, isNested, type Value } from '../../core/values/types.ts';
import { PLAIN } from '../../formats/cell-types.ts';
import type { Comparison } from '../sink.ts';
import { type Cell, leaves, type Tree } from './tree.ts';

/** Reads documents back, given as JSON whose numbers have every digit. */

/** Null if the document has none, so that any change overwrites it. */
export function storedVersion(document: JsonObject): bigint | null {
  const stored = fieldOf(document, ID_FIELD);
  if (stored === null) return null;
  const version = Decimal.parse(textOf(stored));
  if (version?.fitsScale(0)) return version.toScale(0).unscaled;
  throw new RowError(
    'BAD_STORED_VERSION',
    `The stored document's ${ID_FIELD} is not a whole number. Mend the document, then redrive this.`,
  );
}

export interface Reading {
  readonly time: TimeSettings;
  readonly withValues?: boolean;
  /** The cell as it would read had it been written. */
  written(cell: Cell): unknown;
}

export function compareDocument(
  document: JsonObject | undefined,
  trees: readonly Tree[],
  { time, withValues, written }: Reading,
): Comparison {
  if (!document) return { kind: 'absent' };
  const cells = leaves(trees).map(({ path, cell }) => ({ cell, stored: valueAt(document, path) }));
  const differing = cells
    .filter(
      ({ cell, stored }) => matchText(stored, cell.type, time) !== matchText(written(cell), cell.type, time),
    )
    .map(({ cell }) => cell.name);
  const texts = withValues
    ? cells.map(({ cell, stored }) => [cell.name.toLowerCase(), storedText(stored, cell.type, time)])
    : undefined;
  return {
    kind: 'stored',
    version: storedVersion(document),
    isLive: textOf(fieldOf(document, ACTIVE_FIELD)) !== '0',
    differing,
    ...(texts && { values: Object.fromEntries(texts) }),
  };
}

function valueAt(document: JsonObject, path: readonly string[]): unknown {
  return path.reduce<unknown>(
    (outer, name) => (isObject(outer) || Array.isArray(outer) ? fieldOf(outer as JsonObject, name) : null),
    document,
  );
}

/** Undefined if what is stored is not of this type. */
export function typedValue(stored: unknown, type: DataType, time: TimeSettings): Value | undefined {
  if (stored === null) return null;
  if (isNested(type) || type.kind === 'null' || type.kind === 'interval') return undefined;
  const { read } = PLAIN[type.kind === 'byte' || type.kind === 'short' ? 'int' : type.kind];
  const value = orRowError(() => read(stored, time));
  return value instanceof RowError ? undefined : value;
}

function storedText(stored: unknown, type: DataType, time: TimeSettings): string | null {
  const value = typedValue(stored, type, time);
  if (value === undefined) return textOf(stored);
  return value === null ? null : valueText(value, type);
}

/** Equal for equal values, however they are spelt. */
function matchText(stored: unknown, type: DataType, time: TimeSettings): string {
  const value = type.kind.startsWith('json') ? undefined : typedValue(stored, type, time);
  return value === undefined ? `json ${canonicalJson(stored)}` : canonicalKey([value]);
}

function canonicalJson(value: unknown): string {
  if (isNumber(value)) return String(Decimal.parse(String(value))?.withoutTrailingZeros() ?? value);
  if (Array.isArray(value)) return `[${value.map(canonicalJson)}]`;
  if (!isObject(value)) return JSON.stringify(value);
  const members = Object.entries(value).map(
    ([name, inner]) => `${JSON.stringify(name)}:${canonicalJson(inner)}`,
  );
  return `{${members.sort()}}`;
}
