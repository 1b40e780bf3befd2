import type { Change, Shape } from '../../core/changes/change.ts';
import { at } from '../../core/collections.ts';
import { Misfit } from '../../core/errors.ts';
import { formatNamespace, type Namespace, WILDCARD } from '../../core/namespace.ts';
import { SYSTEM_FIELDS, TIME_FIELD } from '../../core/row.ts';
import { columnIndex } from '../../core/values/types.ts';
import type { MessageField } from '../../formats/json/schema.ts';
import { encodeUms } from '../../formats/ums/encode.ts';
import { documentJson } from '../documents/json.ts';
import { type Cell, cellsOf, nested } from '../documents/tree.ts';
import type { SinkTarget } from '../sink.ts';
import type { KafkaSettings } from './settings.ts';

export interface BodyFormat {
  readonly maxRows: number;
  /** The position of a column that no row may have null. */
  readonly required?: number;
  write(changes: readonly Change[]): string | Buffer;
}

/** @throws Misfit if rows of this shape cannot be written in the sink's format. */
export function bodyFormat(
  shape: Shape,
  settings: KafkaSettings,
  protocol: string,
  namespace: Namespace,
): BodyFormat {
  if (!settings.schema && settings.format !== 'json') return umsFormat(shape, settings, protocol, namespace);
  const arrange = settings.schema
    ? (cells: Cell[]) =>
        nested(shape.keyOnly ? withNulls(cells, settings.schema?.fields) : cells, settings.schema)
    : flat(shape, settings, protocol, namespace);
  // A schema that does not fit shows here, before anything is sent.
  arrange(cellsOf(shape, []));
  return { maxRows: 1, write: (changes) => documentJson(arrange(cellsOf(shape, at(changes, 0).values))) };
}

/** Without `register`, as in a preview, the rows are only checked. @throws Outage */
export async function avroFormat(
  shape: Shape,
  { topic }: KafkaSettings,
  { namespace, time, register }: SinkTarget,
): Promise<BodyFormat> {
  const { schema, write } = (await import('./avro.ts')).avroRows(shape, namespace.table, time);
  const prefix = (await register?.(topic ?? namespace.database, schema)) ?? Buffer.alloc(0);
  return { maxRows: 1, write: (changes) => Buffer.concat([prefix, write(at(changes, 0))]) };
}

function umsFormat(
  { columns }: Shape,
  { batchSize }: KafkaSettings,
  protocol: string,
  namespace: Namespace,
): BodyFormat {
  const required = columnIndex(columns, TIME_FIELD);
  if (required < 0)
    throw new Misfit(
      'MISSING_COLUMN',
      `A UMS message needs "${TIME_FIELD}". Select it in a SQL step, or use format: json.`,
    );
  const write = (changes: readonly Change[]): string => {
    const rows = changes.map(({ values }) => values);
    return JSON.stringify({
      ...encodeUms(formatNamespace(namespace), columns, rows),
      protocol: { type: protocol },
    });
  };
  return { maxRows: batchSize, required, write };
}

function flat(
  { columns }: Shape,
  { preserveSystemField }: KafkaSettings,
  protocol: string,
  namespace: Namespace,
): (cells: Cell[]) => Cell[] {
  if (!preserveSystemField) return (cells) => cells.filter(({ name }) => !SYSTEM_FIELDS.includes(name));
  const table = { ...namespace, version: WILDCARD, dbPartition: WILDCARD, tablePartition: WILDCARD };
  const added = Object.entries({ namespace: formatNamespace(table), protocol }).map(
    ([name, value]): Cell => ({ name, value, type: { kind: 'string' } }),
  );
  const taken = added.find(({ name }) => columnIndex(columns, name) >= 0);
  if (taken)
    throw new Misfit(
      'RESERVED_COLUMN',
      `preserveSystemField adds "${taken.name}", which the Flow also produces. Rename it in resultFields.`,
    );
  return (cells) => [...cells, ...added];
}

/** A delete that carries only its key has none of a schema's other leaves. */
function withNulls(cells: readonly Cell[], fields: readonly MessageField[] = []): Cell[] {
  const leaves = (field: MessageField): Cell[] =>
    field.sub_fields?.length
      ? field.sub_fields.flatMap(leaves)
      : [{ name: field.name, type: { kind: 'null' }, value: null }];
  return [...cells, ...fields.flatMap(leaves).filter(({ name }) => columnIndex(cells, name) < 0)];
}
