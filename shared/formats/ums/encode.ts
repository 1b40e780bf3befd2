import { at } from '../../core/collections.ts';
import { DEFAULT_PROTOCOL } from '../../core/protocol.ts';
import { valueText } from '../../core/values/text.ts';
import type { Column, DataType, Value } from '../../core/values/types.ts';
import type { UmsType } from '../cells.ts';

export interface UmsDocument {
  readonly protocol: { readonly type: string };
  readonly schema: {
    readonly namespace: string;
    readonly fields: readonly { name: string; type: UmsType; nullable: boolean }[];
  };
  readonly payload: readonly { readonly tuple: readonly (string | null)[] }[];
}

/** Every cell is text, so that no reader's JSON parser can round it. */
export function encodeUms(
  namespace: string,
  columns: readonly Column[],
  rows: readonly (readonly Value[])[],
): UmsDocument {
  const cell = (value: Value, index: number): string | null =>
    value === null ? null : valueText(value, at(columns, index).type);
  return {
    protocol: { type: DEFAULT_PROTOCOL },
    schema: {
      namespace,
      fields: columns.map(({ name, type }) => ({ name, type: umsType(type), nullable: true })),
    },
    payload: rows.map((values) => ({ tuple: values.map(cell) })),
  };
}

/** The UMS type that holds a SQL type's values. */
export function umsType({ kind }: DataType): UmsType {
  if (kind === 'byte' || kind === 'short') return 'int';
  if (kind === 'array') return 'jsonarray';
  if (kind === 'map' || kind === 'struct') return 'jsonobject';
  return kind === 'null' || kind === 'interval' ? 'string' : kind;
}
