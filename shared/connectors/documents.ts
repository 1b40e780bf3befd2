import { at } from '../collections.ts';
import type { ExtensionField, ExtensionSchema } from '../formats/extension/schema.ts';
import { ACTIVE_FIELD, OPERATION_FIELD } from '../model/row.ts';
import { suggestion } from '../suggest.ts';
import { Decimal } from '../values/decimal.ts';
import { valueText } from '../values/text.ts';
import {
  type Column,
  columnIndex,
  type DataType,
  isNested,
  isNumeric,
  type Present,
  type Value,
} from '../values/types.ts';
import { Misfit } from './misfit.ts';
import type { Change, Shape } from './sink.ts';

/** What stores without columns have in common: a row as a document, and its key as text. */

export interface Cell extends Column {
  readonly value: Value;
}

/** A change as a table would hold it, with `ums_active_` in place of `ums_op_`. */
export function storedCells({ columns }: Shape, { values, operation }: Change): Cell[] {
  const cells = columns.flatMap((column, index) =>
    column.name === OPERATION_FIELD ? [] : [{ ...column, value: values[index] ?? null }],
  );
  return [...cells, { name: ACTIVE_FIELD, type: { kind: 'int' }, value: operation === 'd' ? 0 : 1 }];
}

/** Equal for equal values, so the decimal 2.50 meets 2.5, and 7.0 meets the integer 7. */
export function keyPartText(value: Present, type: DataType): string {
  return valueText(value instanceof Decimal ? value.withoutTrailingZeros() : value, type);
}

/**
 * The original joins a key's parts with "_", which confuses ("a_b", "c") with ("a", "b_c"). `escaped` puts
 * a "\" before each "_" and "\" in a composite key, and is otherwise the same text.
 */
export function joinedKey(parts: readonly string[], spelling: 'escaped' | 'original'): string {
  const escapes = spelling === 'escaped' && parts.length > 1;
  return parts.map((part) => (escapes ? part.replace(/[\\_]/g, '\\$&') : part)).join('_');
}

export function keyParts({ columns, keys }: Shape, { values }: Change): string[] {
  return keys.map((index) => keyPartText(values[index] as Present, at(columns, index).type));
}

/** A document whose leaves are cells, for a store to write in its own types. */
export type Tree =
  Cell | { readonly name: string; readonly members: readonly Tree[]; readonly isInArray: boolean };

/**
 * Nests a row's cells by a sink's schema. Each leaf takes the column of its name, and an array holds the row's
 * one element. @throws Misfit if the rows lack a leaf's column.
 */
export function nested(cells: readonly Cell[], schema: ExtensionSchema | undefined): readonly Tree[] {
  const grow = (field: ExtensionField): Tree => {
    const name = field.rename || field.name;
    if (field.sub_fields?.length)
      return { name, members: field.sub_fields.map(grow), isInArray: field.type === 'jsonarray' };
    const cell = cells[columnIndex(cells, field.name)];
    if (!cell) {
      const hint = suggestion(
        field.name,
        cells.map((own) => own.name),
      );
      throw new Misfit(
        'MISSING_COLUMN',
        `The sink's schema has "${field.name}", which the Flow does not produce.${hint}`,
      );
    }
    const wraps = field.type.endsWith('array') && !['array', 'jsonarray'].includes(cell.type.kind);
    if (!wraps) return { ...cell, name };
    return {
      name,
      type: { kind: 'array', element: cell.type },
      value: cell.value === null ? null : [cell.value],
    };
  };
  return schema ? schema.fields.map(grow) : cells;
}

/** JSON in which numbers are bare and have every digit, and JSON columns are in place. */
export function documentJson(trees: readonly Tree[], leaf: (cell: Cell) => string = cellJson): string {
  const write = (tree: Tree): string => {
    if (!('members' in tree)) return leaf(tree);
    return tree.isInArray ? `[${documentJson(tree.members, leaf)}]` : documentJson(tree.members, leaf);
  };
  return `{${trees.map((tree) => `${JSON.stringify(tree.name)}:${write(tree)}`).join(',')}}`;
}

export function cellJson({ value, type }: Cell): string {
  if (value === null) return 'null';
  const text = valueText(value, type);
  // Line breaks between JSON's tokens would end a line of JSON Lines, and no string holds a raw one.
  if (type.kind === 'jsonobject' || type.kind === 'jsonarray') return text.replace(/[\r\n]/g, ' ');
  const isBare = isNested(type) || type.kind === 'boolean' || (isNumeric(type) && /\d$/.test(text));
  return isBare ? text : JSON.stringify(text);
}
