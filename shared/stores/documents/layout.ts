import * as z from 'zod';
import type { Change, Shape } from '../../core/changes/change.ts';
import { mayLackColumns } from '../../core/changes/partial-rows.ts';
import { at } from '../../core/collections.ts';
import { Misfit } from '../../core/errors.ts';
import { ACTIVE_FIELD, ID_FIELD, OPERATION_FIELD, SYSTEM_FIELDS } from '../../core/row.ts';
import { valueText } from '../../core/values/text.ts';
import type { Present } from '../../core/values/types.ts';
import { type MessageSchema, outputSchema } from '../../formats/json/schema.ts';
import { choice } from '../../spec/fields.ts';
import type { Remark } from '../../spec/remarks.ts';
import { wellFormed } from '../row-errors.ts';
import { joinedKey, keyParts } from './keys.ts';
import { availableSchema, type Cell, nested, storedCells, type Tree } from './tree.ts';

/** How OpenSearch and MongoDB both make a change into a document with a string `_id`. */

export const layoutSettings = z.object({
  schema: outputSchema
    .optional()
    .describe(
      'Arranges the columns as a nested document. Each innermost field takes the value of the column with the same name.',
    ),
  keySpelling: choice(['escaped', 'original'])
    .default('escaped')
    .describe(
      'How several keys are joined into `_id`. `escaped` puts a backslash before each `_` and backslash in a value. `original` joins the values unchanged, as the original Wormhole does.',
    ),
});

export type LayoutSettings = z.output<typeof layoutSettings>;

export function layoutWarnings({ mode, keySpelling }: Readonly<Record<string, unknown>>): Remark[] {
  if (mode !== 'upsert' || keySpelling !== 'original') return [];
  const message = 'The keys ("a_b", "c") and ("a", "b_c") share one document, while 2.5 and 2.50 get two.';
  return [{ path: ['keySpelling'], message }];
}

export function documentId(shape: Shape, change: Change, { keySpelling }: LayoutSettings): string {
  const parts =
    keySpelling === 'original'
      ? shape.keys.map((index) => valueText(change.values[index] as Present, at(shape.columns, index).type))
      : keyParts(shape, change);
  return wellFormed(joinedKey(parts, keySpelling), '_id', 'BAD_VALUE');
}

/** The fields of a change's document, without its `_id`. */
export function documentTrees(
  shape: Shape,
  change: Change,
  { schema }: LayoutSettings,
  mode: 'upsert' | 'append',
): readonly Tree[] {
  const cells = storedCells(shape, change);
  const trees = withoutId(schema ? nestedCells(cells, shape, change, schema) : cells, shape, mode);
  if (mode === 'append') return trees;
  // The guard reads these two, so an upsert has them at the top whatever its schema lists.
  return [
    ...trees.filter(({ name }) => name !== ID_FIELD && name !== ACTIVE_FIELD),
    { name: ID_FIELD, type: { kind: 'long' }, value: change.version },
    at(cells, cells.length - 1),
  ];
}

export function isSystemField({ name }: Tree): boolean {
  return name === ACTIVE_FIELD || SYSTEM_FIELDS.includes(name);
}

function nestedCells(cells: Cell[], shape: Shape, change: Change, schema: MessageSchema): readonly Tree[] {
  const all: Cell[] = [
    ...cells,
    { name: OPERATION_FIELD, type: { kind: 'string' }, value: change.operation },
  ];
  return nested(all, mayLackColumns(shape) ? availableSchema(schema, all) : schema);
}

function withoutId(trees: readonly Tree[], { columns, keys }: Shape, mode: string): readonly Tree[] {
  if (!trees.some(({ name }) => name === '_id')) return trees;
  if (mode === 'upsert' && keys.length === 1 && at(columns, at(keys, 0)).name === '_id')
    return trees.filter(({ name }) => name !== '_id');
  throw new Misfit(
    'RESERVED_NAME',
    'The name "_id" belongs to the store. Make that column the only key of an upsert, or rename it in a SQL step.',
  );
}
