import type { Column, DecimalBounds } from '../../core/values/types.ts';

export interface TableName {
  readonly schema: string | undefined;
  readonly table: string;
}

export interface TableColumn {
  readonly name: string;
  /** The type under any domains, by Postgres's name for it, which every dialect uses: `int8`, `varchar`. */
  readonly baseType: string;
  /** The same as SQL, without a length, because an explicit cast to `varchar(3)` cuts text silently. */
  readonly castType: string;
  /** The packed length, precision or scale; -1 when there is none. */
  readonly modifier: number;
  /** The type as its owner wrote it, for messages. */
  readonly declaredType: string;
  /** An insert has to give it a value. */
  readonly required: boolean;
  readonly notNull: boolean;
  /** The store fills it itself, by a default, an identity or an expression. */
  readonly isFilled: boolean;
  /** It takes different texts for equal, and the dialect's upsert would not notice. */
  readonly mergesTexts?: boolean;
  readonly isSpatial?: boolean;
  /** For an array, the type of its elements under any domains. */
  readonly element?: Pick<TableColumn, 'baseType' | 'modifier'> | null;
}

export interface Table {
  /** Quoted and qualified, ready for a statement. */
  readonly sqlName: string;
  readonly sqlSchema: string;
  /** What tells it from an earlier table of its name, if anything: its file in Postgres, and its generation in MySQL. */
  readonly storage: string;
  readonly columns: readonly TableColumn[];
  /** The columns of each index that can tell an upsert's rows apart. */
  readonly uniqueKeys: readonly (readonly string[])[];
}

/** A table that a sink is about to create. */
export interface NewTable {
  readonly name: TableName;
  readonly columns: readonly Column[];
  readonly keys: readonly string[];
}

/** How much a column that could be widened holds. */
export type Capacity =
  | { readonly kind: 'float'; readonly bits: 32 | 64 }
  | { readonly kind: 'integer'; readonly bits: number; readonly isUnsigned?: boolean }
  | ({ readonly kind: 'decimal' } & DecimalBounds)
  | { readonly kind: 'text'; readonly length: number };

export function isExactNumber({ baseType }: TableColumn): boolean {
  return ['int2', 'int4', 'int8', 'numeric'].includes(baseType);
}
