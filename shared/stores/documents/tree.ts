import type { Change, Shape } from '../../core/changes/change.ts';
import { Misfit } from '../../core/errors.ts';
import { ACTIVE_FIELD, OPERATION_FIELD } from '../../core/row.ts';
import { suggestion } from '../../core/suggest.ts';
import { type Column, columnIndex, type Value } from '../../core/values/types.ts';
import type { MessageField, MessageSchema } from '../../formats/json/schema.ts';

/** What stores without columns have in common: a row as a document. */

export interface Cell extends Column {
  readonly value: Value;
}

/** A null stands for each value that is missing. */
export function cellsOf({ columns }: Shape, values: readonly Value[]): Cell[] {
  return columns.map((column, index) => ({ ...column, value: values[index] ?? null }));
}

/** A change as a table would hold it, with `ums_active_` in place of `ums_op_`. */
export function storedCells({ columns }: Shape, { values, operation }: Change): Cell[] {
  const cells = columns.flatMap((column, index) =>
    column.name === OPERATION_FIELD ? [] : [{ ...column, value: values[index] ?? null }],
  );
  return [...cells, { name: ACTIVE_FIELD, type: { kind: 'int' }, value: operation === 'd' ? 0 : 1 }];
}

/** A document whose leaves are cells, for a store to write in its own types. */
export type Tree =
  Cell | { readonly name: string; readonly members: readonly Tree[]; readonly isInArray: boolean };

/**
 * Nests a row's cells by a sink's schema. Each leaf takes the column of its name, and an array holds the row's
 * one element. @throws Misfit if the rows lack a leaf's column.
 */
export function nested(cells: readonly Cell[], schema: MessageSchema | undefined): readonly Tree[] {
  const grow = (field: MessageField): Tree => {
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

/** The part of a schema that these cells can fill, for rows that may lack columns. */
export function availableSchema({ fields }: MessageSchema, cells: readonly Cell[]): MessageSchema {
  return { fields: availableFields(fields, cells) };
}

function availableFields(fields: readonly MessageField[], cells: readonly Cell[]): MessageField[] {
  return fields.flatMap((field) => {
    if (!field.sub_fields?.length) return columnIndex(cells, field.name) < 0 ? [] : [field];
    const members = availableFields(field.sub_fields, cells);
    return members.length > 0 ? [{ ...field, sub_fields: members }] : [];
  });
}

/** Each cell of a document with the way to it, on which "0" is an array's one element. */
export function leaves(
  trees: readonly Tree[],
  above: readonly string[] = [],
): { path: string[]; cell: Cell }[] {
  return trees.flatMap((tree) =>
    'members' in tree
      ? leaves(tree.members, [...above, tree.name, ...(tree.isInArray ? ['0'] : [])])
      : [{ path: [...above, tree.name], cell: tree }],
  );
}
