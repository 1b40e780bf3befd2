import { Overload, type RowError } from '../core/errors.ts';
import type { TimeSettings } from '../core/values/datetime.ts';
import type { Column, DataType, Value } from '../core/values/types.ts';

export interface LookupTarget {
  /** The user's query, in the store's own language. */
  readonly sql: string;
  readonly timeoutMs: number;
  readonly time: TimeSettings;
}

/** One part of a lookup's key. */
export interface LookupKey {
  /** The column of the Flow's rows that gives its values. */
  readonly field: string;
  /** What the store's side of the condition is called, if it is a plain column. */
  readonly column: string | undefined;
}

export interface LookupRequest {
  readonly keyTypes: readonly DataType[];
  /** Distinct, and without nulls. A query that has no key is asked with one empty key. */
  readonly keys: readonly (readonly Value[])[];
  /** More rows than this in all is an Outage. */
  readonly maxRows: number;
}

/** A key's rows, or the error if one of them holds a value that the engine has no type for. */
export type Matches = readonly (readonly Value[])[] | RowError;

export interface LookupResult {
  readonly columns: readonly Column[];
  /** One entry for each key of the request, in its order. The store decides which rows match a key. */
  readonly matches: readonly Matches[];
}

/**
 * A lookup only reads, and sends keys as parameters, never as query text. A key that the store's column
 * could not hold matches nothing. A failure is thrown as an Outage, and must never look like a miss.
 */
export interface Lookup {
  /** With no keys, this only finds out the columns. */
  fetch(request: LookupRequest): Promise<LookupResult>;
}

export function tooManyRows(): Overload {
  return new Overload(
    'LOOKUP_TOO_LARGE',
    "The lookup finds too many rows for one batch. Narrow it, or lower the Stream's batch size.",
  );
}
