import type { Change, Shape } from '../../core/changes/change.ts';
import { keyColumnsOf } from '../../core/changes/key-shape.ts';
import { clearsOthers } from '../../core/changes/partial-rows.ts';
import { Misfit } from '../../core/errors.ts';
import { ID_FIELD } from '../../core/row.ts';
import type { Column, Value } from '../../core/values/types.ts';
import { ROW_ID_FIELD } from '../row-ids.ts';
import type { SinkTarget } from '../sink.ts';
import { ACTIVE_COLUMN, isSystem } from '../sql/layout.ts';
import { binder, type CqlType } from './codecs.ts';
import { sinkSettings } from './settings.ts';
import { findColumn, isPrimary, type Table, type TableColumn, typeOf } from './table.ts';

/** Matches a Flow's columns with a table's. */

export const ROW_ID_COLUMN: Column = { name: ROW_ID_FIELD, type: { kind: 'string' } };

export interface Field {
  /** The Flow's name for it. */
  readonly name: string;
  readonly column: TableColumn;
  readonly type: CqlType;
  /** The driver's value. @throws RowError */
  bind(change: Change, rowId: string): unknown;
}

export interface Layout {
  /** The primary key. An upsert has it in the order of the sink's keys. */
  readonly keys: readonly Field[];
  readonly others: readonly Field[];
  /** The table's remaining columns, if the shape can call for emptying them. */
  readonly cleared: readonly TableColumn[];
}

/** @throws Misfit */
export function layOut(table: Table, shape: Shape, target: SinkTarget): Layout {
  const isUpsert = target.mode === 'upsert';
  const fields = [...shape.columns, ACTIVE_COLUMN, ...(isUpsert ? [] : [ROW_ID_COLUMN])].flatMap((source) => {
    const column = findColumn(table, source.name);
    return column ? fieldFor(source, column, shape, target) : [];
  });
  const keys = isUpsert ? upsertKeys(table, shape, fields) : appendKeys(table, fields);
  const isLeftOut = (column: TableColumn): boolean =>
    column.role === 'regular' && !fields.some((field) => field.column === column);
  const cleared = isUpsert && (clearsOthers(shape) || shape.renews) ? table.columns.filter(isLeftOut) : [];
  return { keys, others: fields.filter((field) => !keys.includes(field)), cleared };
}

function fieldFor(source: Column, column: TableColumn, shape: Shape, target: SinkTarget): Field {
  if (column.role === 'static')
    throw new Misfit(
      'WRONG_TYPE',
      `Column "${column.name}" is static, so all the rows of a partition would overwrite it. Leave it out.`,
    );
  const [type, isKey, index] = [typeOf(column), isPrimary(column), shape.columns.indexOf(source)];
  const bindPresent = binder(source, column.name, type, {
    time: target.time,
    isKey,
    mayRound: !isKey && sinkSettings.parse(target.settings).onRounding === 'round',
    caution: (code) => void (isSystem(source.name) || target.caution?.(`${code}:${source.name}`)),
  });
  const valueIn = ({ operation, values }: Change, rowId: string): Value => {
    if (source === ACTIVE_COLUMN) return operation === 'd' ? 0 : 1;
    return source === ROW_ID_COLUMN ? rowId : (values[index] ?? null);
  };
  const bind = (change: Change, rowId: string): unknown => {
    const value = valueIn(change, rowId);
    return value === null ? null : bindPresent(value);
  };
  return { name: source.name, column, type, bind };
}

/** @throws Misfit unless an upsert of this shape finds the table's rows by their primary key. */
export function requireKeys(table: Table, shape: Shape): void {
  const names = keyColumnsOf(shape).map(({ name }) => name);
  const primary = table.columns.filter(isPrimary);
  if (
    primary.length === names.length &&
    primary.every((column) => names.some((name) => findColumn(table, name) === column))
  )
    return;
  const problem = `The primary key of ${table.cqlName} has ${primary.map(({ name }) => name).join(', ')}, but the sink's keys are ${names.join(', ')}.`;
  throw new Misfit('WRONG_KEYS', `${problem} Make them the same.`);
}

function upsertKeys(table: Table, shape: Shape, fields: readonly Field[]): Field[] {
  const keys = keyColumnsOf(shape).flatMap(({ name }) => fields.find((field) => field.name === name) ?? []);
  const version = fields.find(({ name }) => name === ID_FIELD)?.column;
  if (!version || /^(bigint|varint|int|decimal)$/.test(version.typeName)) return keys;
  const problem = `Column "${version.name}" of ${table.cqlName} is ${version.typeName}`;
  throw new Misfit('BAD_VERSION_COLUMN', `${problem}, which cannot order versions. Make it bigint.`);
}

function appendKeys(table: Table, fields: readonly Field[]): Field[] {
  return table.columns.filter(isPrimary).map((column) => {
    const field = fields.find((own) => own.column === column);
    if (field) return field;
    const problem = `Column "${column.name}" is in the primary key of ${table.cqlName}, but the Flow does not produce it.`;
    throw new Misfit('UNFILLED_COLUMN', `${problem} Select it in a SQL step.`);
  });
}
