import type { Change, Shape } from '../../core/changes/change.ts';
import { at } from '../../core/collections.ts';
import { Misfit, orRowError, RowError } from '../../core/errors.ts';
import { ACTIVE_FIELD, ID_FIELD, OPERATION_FIELD } from '../../core/row.ts';
import { valueText } from '../../core/values/text.ts';
import type { Column, DataType, Value } from '../../core/values/types.ts';
import type { Codec } from './codecs.ts';
import { Unfit, zeroOf } from './elements.ts';
import { quotedName } from './quoting.ts';
import type { Cells } from './row-binary.ts';
import type { ClickHouseSinkSettings } from './settings.ts';
import { columnDefinition, findColumn, type Table, type TableColumn } from './table.ts';

export interface WritableColumn extends TableColumn {
  readonly codec: Codec;
}

export interface FilledColumn extends WritableColumn {
  /** The Flow's column that fills it. */
  readonly source: Column;
  readonly isKey: boolean;
  read(change: Change): Value;
}

const ACTIVE: Column = { name: ACTIVE_FIELD, type: { kind: 'byte' } };

/** A source's array arrives as JSON, in which these elements look like text or decimals. */
const ELEMENT_TYPES = new Map<string | undefined, DataType>([
  ['bytea[]', { kind: 'binary' }],
  ['float4[]', { kind: 'float' }],
  ['float8[]', { kind: 'double' }],
]);

export function storedName(name: string, { systemColumns }: ClickHouseSinkSettings): string {
  return new Map(Object.entries(systemColumns)).get(name) ?? name;
}

export function keyNames({ columns, keys }: Shape, settings: ClickHouseSinkSettings): string[] {
  return keys.map((index) => storedName(at(columns, index).name, settings));
}

/** The columns that a table needs for these of a Flow. */
export function neededColumns(columns: readonly Column[], settings: ClickHouseSinkSettings): Column[] {
  return [...columns.filter(({ name }) => name !== OPERATION_FIELD), ACTIVE].map((column) => ({
    ...column,
    name: storedName(column.name, settings),
  }));
}

export function addition(table: Table, column: Column): string {
  return `alter table ${quotedName(table.name)} add column ${columnDefinition(column, true)}`;
}

/** @throws Misfit if the table lacks a column, or has it in a type that cannot be written. */
export function filledColumns(table: Table, shape: Shape, settings: ClickHouseSinkSettings): FilledColumn[] {
  return [...shape.columns, ACTIVE].flatMap((source, index) => {
    const name = storedName(source.name, settings);
    const column = findColumn(table, name);
    if (!column && source.name === OPERATION_FIELD) return [];
    if (!column) {
      const fix = `Set evolve, or run: ${addition(table, { ...source, name })}`;
      throw new Misfit('MISSING_COLUMN', `Table "${table.name}" has no column "${name}". ${fix}`);
    }
    const read = (change: Change): Value =>
      source === ACTIVE ? Number(change.operation !== 'd') : (change.values[index] ?? null);
    return { ...writable(column), source: withElementType(source), isKey: shape.keys.includes(index), read };
  });
}

function withElementType(column: Column): Column {
  const element = ELEMENT_TYPES.get(column.sentAs?.replace(/^bit\(\d+\)/, 'bytea'));
  return element && column.type.kind === 'jsonarray'
    ? { ...column, type: { kind: 'array', element } }
    : column;
}

export function writable(column: TableColumn): WritableColumn {
  if (column.codec) return { ...column, codec: column.codec };
  throw new Misfit(
    'WRONG_TYPE',
    `The sink cannot write column "${column.name}", which is ${column.typeName}. Write to a String, and make this one MATERIALIZED from it.`,
  );
}

/** Versions in text or in a float would not be ordered exactly. */
export function versionIndex(columns: readonly FilledColumn[]): number {
  const index = columns.findIndex(({ source }) => source.name === ID_FIELD);
  const { name, typeName } = at(columns, index);
  if (/^U?Int\d+$/.test(typeName)) return index;
  throw new Misfit('WRONG_TYPE', `Column "${name}" is ${typeName}. Make it Int64.`);
}

/** @throws RowError */
export function cellsOf(
  columns: readonly FilledColumn[],
  change: Change,
  { onNull }: ClickHouseSinkSettings,
): Cells {
  const mayBeZero = onNull === 'zero' || change.operation === 'd';
  return columns.map((column) => {
    const { name, typeName, codec, source } = column;
    const value = column.read(change);
    if (value === null) return nullCell(column, mayBeZero);
    const bytes = orRowError(() => codec.encode(value, source.type, mayBeZero));
    // As a number, the key "007" would replace the row of "7".
    const isTextKey = column.isKey && source.type.kind === 'string';
    if (
      Buffer.isBuffer(bytes) &&
      (!isTextKey || codec.text(bytes, source.type) === valueText(value, source.type))
    )
      return bytes;
    const problem = bytes instanceof Unfit ? bytes.message : 'cannot hold the value exactly';
    throw new RowError(
      'BAD_VALUE',
      `Column "${name}" is ${typeName}, which ${problem}. Change its type, or convert the value in a SQL step.`,
    );
  });
}

function nullCell({ name, typeName, isNullable, codec }: WritableColumn, mayBeZero: boolean): Buffer | null {
  if (isNullable) return null;
  if (mayBeZero) return zeroOf(codec);
  const fix = /^(Array|Map|Tuple)\(/.test(typeName) ? 'Give it a value in a SQL step' : 'Make it Nullable';
  throw new RowError('NULL_VALUE', `Column "${name}" cannot hold a null. ${fix}, or set onNull: zero.`);
}
