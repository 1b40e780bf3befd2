import type { Schema } from '../core/changes/change.ts';
import { at } from '../core/collections.ts';
import type { Row } from '../core/row.ts';
import type { Column } from '../core/values/types.ts';
import { schemaOf } from '../formats/decoded.ts';

interface Group {
  readonly absent: Schema['absent'];
  /** By name, in order. */
  readonly columns: Map<string, Column>;
  readonly members: [Schema, Row[]][];
}

/** Bounds the search, for a batch whose messages all differ. */
const MAX_OPEN_GROUPS = 32;

/**
 * Where a format has no types, a null has none either, and each pattern of nulls would be a schema of its
 * own. This gives such rows the types of their neighbours.
 */
export function unified(rowsBySchema: Map<Schema, Row[]>): Map<Schema, Row[]> {
  const isLoose = (schema: Schema): boolean =>
    schema.absent === 'null' || schema.some(({ type }) => type.kind === 'null');
  if (rowsBySchema.size < 2 || ![...rowsBySchema.keys()].some(isLoose)) return rowsBySchema;
  const groups: Group[] = [];
  for (const member of rowsBySchema) {
    const [schema] = member;
    const group = groups.slice(-MAX_OPEN_GROUPS).find((own) => admits(own, schema));
    if (!group) groups.push({ absent: schema.absent, columns: new Map(), members: [] });
    join(group ?? at(groups, groups.length - 1), member);
  }
  const merged = new Map<Schema, Row[]>();
  for (const { columns, absent, members } of groups) {
    const schema = schemaOf([...columns.values()], absent);
    const rows = [...(merged.get(schema) ?? []), ...members.flatMap((member) => rowsUnder(schema, member))];
    merged.set(
      schema,
      rows.sort((left, right) => (left.origin as number) - (right.origin as number)),
    );
  }
  return merged;
}

function admits({ absent, columns }: Group, schema: Schema): boolean {
  const mayDiffer = absent === 'null';
  if (absent !== schema.absent || (!mayDiffer && columns.size !== schema.length)) return false;
  return schema.every(({ name, type, gap, sentAs }) => {
    const own = columns.get(name.toLowerCase());
    if (!own) return mayDiffer;
    return (
      own.name === name &&
      own.gap === gap &&
      ((own.type.kind === type.kind && own.sentAs === sentAs) || [own.type.kind, type.kind].includes('null'))
    );
  });
}

function join({ columns, members }: Group, member: [Schema, Row[]]): void {
  members.push(member);
  for (const column of member[0]) {
    const name = column.name.toLowerCase();
    if ((columns.get(name)?.type.kind ?? 'null') === 'null') columns.set(name, column);
  }
}

function rowsUnder(schema: Schema, [own, rows]: [Schema, Row[]]): Row[] {
  const positions = new Map(own.map(({ name }, index) => [name, index]));
  const sources = schema.map(({ name }) => positions.get(name) ?? -1);
  if (sources.every((source, index) => source === index)) return rows;
  return rows.map(({ values, origin }) => ({
    values: sources.map((source) => values[source] ?? null),
    origin,
  }));
}
