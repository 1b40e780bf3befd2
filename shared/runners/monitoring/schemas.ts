import { LRUCache } from 'lru-cache';
import { isSparse } from '../../core/changes/partial-rows.ts';
import { RowError } from '../../core/errors.ts';
import {
  formatNamespace,
  matchesNamespace,
  type Namespace,
  namesOneTable,
  namespaceOf,
  tableAddress,
} from '../../core/namespace.ts';
import { OPERATION_FIELD } from '../../core/row.ts';
import { type Column, columnIndex } from '../../core/values/types.ts';
import type { Share } from '../../engine/run-batch.ts';
import type { DecodedMessage } from '../../formats/decoded.ts';
import type { ItemKey, ItemTable } from '../../storage/item-table.ts';
import type { Recording } from './recording.ts';

interface Schema {
  readonly key: ItemKey;
  readonly namespace: Namespace;
  readonly columns: readonly Column[];
}

const MAX_WRITES_PER_BATCH = 10;
/** Another Lambda may have stored other columns since, so the same ones are stored again after a while. */
const REFRESH_MS = 300_000;

/** The columns that the project's Flows last saw. Undefined for a pattern, whose tables may all differ. */
export async function knownColumns(
  table: ItemTable,
  project: string,
  source: Namespace,
): Promise<readonly Column[] | undefined> {
  const fields = namesOneTable(source) ? await table.getFields(keyOf(project, source)) : undefined;
  if (!fields || !matchesNamespace(source, namespaceOf(String(fields.namespace)))) return undefined;
  return JSON.parse(String(fields.columns));
}

/** Stores each table's columns when they change. */
export function schemaRecorder(table: ItemTable): (shares: readonly Share[]) => Recording[] {
  const stored = new LRUCache<string, readonly Column[]>({ max: 5000, ttl: REFRESH_MS });
  return (shares) => {
    const changed = [...lastSchemas(shares)].filter(([id, { columns }]) => stored.get(id) !== columns);
    return changed.slice(0, MAX_WRITES_PER_BATCH).map(([id, { key, namespace, columns }]) => async () => {
      await table.putFields(key, { namespace: formatNamespace(namespace), columns: JSON.stringify(columns) });
      stored.set(id, columns);
    });
  };
}

function lastSchemas(shares: readonly Share[]): Map<string, Schema> {
  const schemas = new Map<string, Schema>();
  for (const { flow, deliveries } of shares) {
    const { project } = flow.definition;
    // A routing Flow does not decode, so it knows no columns.
    if (flow.forwards) continue;
    for (const { address, content } of deliveries.toReversed()) {
      const namespace = address?.namespace ?? flow.source;
      if (content === 'tombstone' || content instanceof RowError || !namesOneTable(namespace)) continue;
      const id = `${project} ${tableAddress(namespace)}`;
      if (!schemas.has(id) && hasWholeRow(content))
        schemas.set(id, { key: keyOf(project, namespace), namespace, columns: content.columns });
      if (schemas.has(id) && namesOneTable(flow.source)) break;
    }
  }
  return schemas;
}

/** A delete may list nothing but its key, and an untyped message only some types, which would pass for the whole table. */
function hasWholeRow({ columns, rows }: DecodedMessage): boolean {
  const operation = columnIndex(columns, OPERATION_FIELD);
  if (isSparse(columns) || columns.some(({ type, gap }) => gap || type.kind === 'null')) return false;
  return rows.some((row) => Array.isArray(row) && row[operation] !== 'd');
}

function keyOf(project: string, namespace: Namespace): ItemKey {
  return { partition: `schemas#${project}`, sort: tableAddress(namespace) };
}
