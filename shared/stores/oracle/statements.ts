import type { Shape } from '../../core/changes/change.ts';
import { isPartialUpdate } from '../../core/changes/partial-rows.ts';
import type { Field, Layout, Older } from '../sql/dialect.ts';
import { unfilledColumns } from '../sql/layout.ts';
import type { TableColumn } from '../sql/table.ts';
import { placeholder } from './binds.ts';
import { quoteName } from './names.ts';

/** What a deleted row that never had values holds in a NOT NULL column. Empty text would be null. */
const BLANKS: Readonly<Record<string, string>> = {
  text: "' '",
  bytea: "hextoraw('00')",
  timestamp: "date '1970-01-01'",
  timestamptz: "timestamp '1970-01-01 00:00:00'",
};

export function bindName(fieldIndex: number): string {
  return `b${fieldIndex}`;
}

function valueFor({ fields }: Layout, field: Field): string {
  return placeholder(field.column, bindName(fields.indexOf(field)));
}

function stored({ column }: Field): string {
  return `t.${quoteName(column.name)}`;
}

function keyCondition(layout: Layout): string {
  const keys = layout.fields.filter(({ isKey }) => isKey);
  return keys.map((key) => `${stored(key)} = ${valueFor(layout, key)}`).join(' and ');
}

function insertion(layout: Layout, unfilled: readonly TableColumn[]): string {
  const names = [...layout.fields.map(({ column }) => column), ...unfilled].map(({ name }) =>
    quoteName(name),
  );
  const values = layout.fields.map((field) => valueFor(layout, field));
  return `(${names}) values (${[...values, ...unfilled.map(({ baseType }) => BLANKS[baseType] ?? '0')]})`;
}

export function insertStatement(layout: Layout): string {
  return `insert into ${layout.table.sqlName} ${insertion(layout, [])}`;
}

export function deleteStatement(layout: Layout): string {
  return `delete from ${layout.table.sqlName} t where ${keyCondition(layout)}`;
}

/** It changes no row if the stored one is newer. Nothing, if there is neither a row to add nor a column to set. */
export function mergeStatement(layout: Layout, shape: Shape, older: Older): string | undefined {
  const unfilled = shape.keyOnly ? unfilledColumns(layout.table, layout.fields) : [];
  const insert = isPartialUpdate(shape) ? '' : `when not matched then insert ${insertion(layout, unfilled)}`;
  const clauses = `${updateClause(layout, older)} ${insert}`.trim();
  if (!clauses) return undefined;
  return `merge into ${layout.table.sqlName} t using dual on (${keyCondition(layout)}) ${clauses}`;
}

function updateClause(layout: Layout, older: Older): string {
  const active = layout.fields.find(({ isActive }) => isActive);
  const assignments = layout.fields.flatMap((field) => {
    const value = valueFor(layout, field);
    if (!field.isKey && !field.isFixed) return `${stored(field)} = ${value}`;
    if (field.isKey || !active) return [];
    return `${stored(field)} = case when ${stored(active)} = 0 then ${value} else ${stored(field)} end`;
  });
  if (assignments.length === 0) return '';
  const version = layout.fields.find(({ isVersion }) => isVersion);
  const guard = version
    ? ` where (${stored(version)} is null or ${stored(version)} ${older} ${valueFor(layout, version)})`
    : '';
  return `when matched then update set ${assignments.join(', ')}${guard}`;
}
