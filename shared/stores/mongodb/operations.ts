import { type AnyBulkWriteOperation, BSON, type Document } from 'mongodb';
import type { Shape } from '../../core/changes/change.ts';
import { isPartialUpdate } from '../../core/changes/partial-rows.ts';
import { Misfit, RowError } from '../../core/errors.ts';
import { ID_FIELD } from '../../core/row.ts';
import { isSystemField } from '../documents/layout.ts';
import type { Tree } from '../documents/tree.ts';
import { leaves } from '../documents/tree.ts';
import { type BsonOptions, bsonOf } from './bson.ts';

/** The server's 16 MiB, less room for the filter. */
const MAX_DOCUMENT_BYTES = 16_000_000;

export function insertion(trees: readonly Tree[], options: BsonOptions): AnyBulkWriteOperation {
  return fitting({ insertOne: { document: documentOf(trees, options) } });
}

/** If the stored document is not older, the filter finds nothing and the insert fails on its `_id`. */
export function guardedUpsert(
  { id, version, overwritesEqual }: { id: string; version: bigint; overwritesEqual: boolean },
  shape: Shape,
  trees: readonly Tree[],
  options: BsonOptions,
): AnyBulkWriteOperation {
  const older = { [overwritesEqual ? '$lte' : '$lt']: version };
  const filter: Document = { _id: id, $or: [{ [ID_FIELD]: older }, { [ID_FIELD]: null }] };
  if (shape.keyOnly) {
    const keys = documentOf(
      trees.filter((tree) => !isSystemField(tree)),
      options,
    );
    const update = {
      $set: documentOf(trees.filter(isSystemField), options),
      $setOnInsert: { _id: id, ...keys },
    };
    return fitting({ updateOne: { filter, update, upsert: true } });
  }
  if (isPartialUpdate(shape)) {
    const fields = leaves(trees).map(({ path, cell }) => [
      path.map(usableName).join('.'),
      bsonOf(cell, options),
    ]);
    return fitting({ updateOne: { filter, update: { $set: Object.fromEntries(fields) }, upsert: true } });
  }
  return fitting({ replaceOne: { filter, replacement: documentOf(trees, options), upsert: true } });
}

function documentOf(trees: readonly Tree[], options: BsonOptions): Document {
  const treeValue = (tree: Tree): unknown => {
    if (!('members' in tree)) return bsonOf(tree, options);
    return tree.isInArray ? [documentOf(tree.members, options)] : documentOf(tree.members, options);
  };
  return Object.fromEntries(trees.map((tree) => [usableName(tree.name), treeValue(tree)]));
}

function usableName(name: string): string {
  if (!/^\$|[.\0]/.test(name)) return name;
  throw new Misfit(
    'RESERVED_NAME',
    `MongoDB would take the name "${name}" for a path or an operator. Rename the column in a SQL step.`,
  );
}

/** The driver would fail the whole batch for one such document. */
function fitting(operation: AnyBulkWriteOperation): AnyBulkWriteOperation {
  if (BSON.calculateObjectSize(operation) <= MAX_DOCUMENT_BYTES) return operation;
  throw new RowError(
    'TOO_LARGE',
    'The document is larger than the 16 MB that MongoDB takes. Shorten its values in a SQL step.',
  );
}
