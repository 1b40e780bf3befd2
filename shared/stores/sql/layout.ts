import type { Caution } from '../../core/changes/cautions.ts';
import type { Change, Shape } from '../../core/changes/change.ts';
import { clearsOthers, keepsOthers } from '../../core/changes/partial-rows.ts';
import { Misfit } from '../../core/errors.ts';
import { ACTIVE_FIELD, ID_FIELD, OPERATION_FIELD, SYSTEM_FIELDS } from '../../core/row.ts';
import { suggestion } from '../../core/suggest.ts';
import { asFinite, type Column, columnIndex } from '../../core/values/types.ts';
import type { Renames } from '../../spec/renames.ts';
import { AS_IT_IS, type CellOptions, keyWriter, nullNotAllowed } from './cells.ts';
import type { Dialect, Field } from './dialect.ts';
import { nativeWriter } from './native-values.ts';
import type { SqlSinkSettings } from './settings.ts';
import { isExactNumber, type Table, type TableColumn } from './table.ts';

export const ACTIVE_COLUMN: Column = { name: ACTIVE_FIELD, type: { kind: 'int' } };

export interface Rules extends CellOptions {
  readonly dialect: Dialect;
  readonly settings: SqlSinkSettings;
  readonly isUpsert: boolean;
  readonly caution?: (caution: Caution) => void;
  readonly renames?: Renames;
  /** A split sink has two tables: one with the rows alone, and one with their keys and system columns. */
  readonly holds: 'everything' | 'rows' | 'versions';
}

/** The columns that a new table needs for these rows: `ums_active_` stands in for `ums_op_`. */
export function storedColumns(columns: readonly Column[], keys: readonly string[], rules: Rules): Column[] {
  return [...columns.filter(({ name }) => name !== OPERATION_FIELD), ACTIVE_COLUMN]
    .filter(({ name }) => belongs(name, keys.includes(name), rules))
    .map((column) => asNew(column, rules));
}

/** The column as a table that lacks it is to get it. */
export function asNew(column: Column, rules: Rules): Column {
  const own = renamed(asFinite(column), rules);
  return rules.settings.nativeTypes ? own : { ...own, sentAs: undefined };
}

function renamed(column: Column, { settings }: Rules): Column {
  const name = Object.entries(settings.systemColumns ?? {}).find(([usual]) => usual === column.name)?.[1];
  return name ? { ...column, name } : column;
}

export function isSystem(name: string): boolean {
  return name === ACTIVE_FIELD || SYSTEM_FIELDS.includes(name);
}

function belongs(name: string, isKey: boolean, { holds }: Rules): boolean {
  return holds === 'everything' || isKey || isSystem(name) === (holds === 'versions');
}

/**
 * Matches a Flow's columns with a table's. A mismatch is the table's fault and not the rows'.
 * @throws Misfit that says how to change the table.
 */
export function layOut(shape: Shape, table: Table, rules: Rules): Field[] {
  const wanted = wantedColumns(shape, table, rules);
  const missing = wanted.filter((source) => !findColumn(table, source, rules));
  if (missing.length > 0) throw missingColumns(table, missing, rules);

  const fields = wanted.map((source) => fieldFor(source, shape, table, rules));
  requireDistinct(fields, rules);
  if (!keepsOthers(shape)) requireAllFilled(table, fields);
  if (!rules.isUpsert) return fields;
  requireGuard(table, fields, rules.dialect);
  if (rules.holds !== 'versions') requireNeverUpdatedExist(shape, table, rules);
  const all = rules.holds === 'versions' ? fields : [...fields, ...clearedFields(table, fields, shape)];
  return all.map((field) => (isNeverUpdated(field, rules) ? { ...field, isFixed: true } : field));
}

export function fieldFor(source: Column, shape: Shape, table: Table, rules: Rules): Field {
  const column = findColumn(table, source, rules) as TableColumn;
  const index = shape.columns.indexOf(source);
  const isKey = rules.isUpsert && shape.keys.includes(index);
  const plain = nativeWriter(source, column, {
    dialect: rules.dialect,
    caution: (code) => void (isSystem(source.name) || rules.caution?.(`${code}:${source.name}`)),
    time: rules.time,
    mayRound: rules.mayRound && !isKey,
    isKey,
  });
  const write = isKey ? keyWriter(source.type, column, plain) : plain;
  const cell = ({ values }: Change): string | null => {
    const value = values[index] ?? null;
    return value === null ? null : write(value);
  };
  return {
    column,
    name: isSystem(source.name) || formerColumn(table, source, rules) ? source.name : column.name,
    isKey,
    isVersion: source.name === ID_FIELD,
    isActive: source === ACTIVE_COLUMN,
    uncheckedAt: write === AS_IT_IS && index >= 0 ? index : undefined,
    text: source === ACTIVE_COLUMN ? ({ operation }) => (operation === 'd' ? '0' : '1') : cell,
  };
}

function isNeverUpdated({ name }: Field, { settings }: Rules): boolean {
  return settings.neverUpdate.some((own) => own.toLowerCase() === name.toLowerCase());
}

/** The table counts as well as the rows, because one batch may lack a column that others have. */
function requireNeverUpdatedExist(shape: Shape, table: Table, { settings }: Rules): void {
  const aliases = Object.values(settings.systemColumns ?? {}).map((name) => name?.toLowerCase());
  const known = [...shape.columns, ...table.columns]
    .map(({ name }) => name.toLowerCase())
    .filter((name) => !aliases.includes(name))
    .concat(SYSTEM_FIELDS);
  const unknown = settings.neverUpdate.find((name) => !known.includes(name.toLowerCase()));
  if (unknown === undefined) return;
  throw new Misfit(
    'BAD_NAME',
    `neverUpdate names "${unknown}", which is not a result field or a column of ${table.sqlName}.${suggestion(unknown, known)}`,
  );
}

function requireDistinct(fields: readonly Field[], { renames }: Rules): void {
  const seen = new Set<TableColumn>();
  for (const { column } of fields) {
    if (seen.has(column)) {
      const present = renames?.get(column.name.toLowerCase());
      const fix = present
        ? `The source has renamed it to "${present}", and has a new column of the old name. Rename it in the sink too.`
        : 'Rename one, or change systemColumns.';
      throw new Misfit('BAD_NAME', `Two fields would fill column "${column.name}". ${fix}`);
    }
    seen.add(column);
  }
}

/** A log may tell its deletes by ums_op_ itself, and rows without operations have none to tell. */
export function canAppendWithoutActive(
  columns: readonly Column[],
  isInTable: (column: Column) => boolean,
): boolean {
  return columns.filter(({ name }) => name === OPERATION_FIELD).every(isInTable);
}

export function wantedColumns(shape: Shape, table: Table, rules: Rules): Column[] {
  const has = (source: Column): boolean => findColumn(table, source, rules) !== undefined;
  const operation = shape.columns.find(({ name }) => name === OPERATION_FIELD);
  const keepsOperation = operation !== undefined && has(operation);
  const lacksActive = !rules.isUpsert && canAppendWithoutActive(shape.columns, has) && !has(ACTIVE_COLUMN);
  const keys = shape.keys.map((key) => shape.columns[key]);
  return (
    [
      ...shape.columns.filter((source) => source !== operation),
      ...(lacksActive ? [] : [ACTIVE_COLUMN]),
      ...(keepsOperation ? [operation] : []),
    ]
      .filter((source) => belongs(source.name, keys.includes(source), rules))
      // A column that has held nothing but nulls has no type yet, so the table need not have it.
      .filter((source) => source.type.kind !== 'null' || has(source))
  );
}

export function findColumn(table: Table, source: Column, rules: Rules): TableColumn | undefined {
  const { columns } = table;
  const { name } = renamed(source, rules);
  return (
    columns.find((column) => column.name === name) ??
    columns[columnIndex(columns, name)] ??
    formerColumn(table, source, rules)
  );
}

/** The column, if the table knows it only by a name that the source has given up. */
export function formerColumn(
  { columns }: Table,
  { name }: Column,
  { renames }: Rules,
): TableColumn | undefined {
  if (!renames?.size || columnIndex(columns, name) >= 0) return undefined;
  return columns.find((column) => renames.get(column.name.toLowerCase())?.toLowerCase() === name);
}

function missingColumns(table: Table, missing: readonly Column[], rules: Rules): Misfit {
  const columns = missing.map((source) => rules.dialect.newColumn(asNew(source, rules)));
  const names = columns.map(({ name }) => `"${name}"`).join(', ');
  const additions = columns.map(
    ({ name, declaredType }) => `add ${rules.dialect.quoteName(name)} ${declaredType}`,
  );
  const isOptional = missing.every(({ name }) => !isSystem(name));
  const alternative = isOptional ? ' Or choose the columns to write with resultFields.' : '';
  return new Misfit(
    'MISSING_COLUMN',
    `Table ${table.sqlName} lacks ${names}. Run: alter table ${table.sqlName} ${additions.join(', ')};${alternative}`,
  );
}

/** A column that the store fills itself is not the source's, so it is left alone. */
function clearedFields({ columns }: Table, fields: readonly Field[], shape: Shape): Field[] {
  const { renews } = shape;
  if (!clearsOthers(shape) && !renews) return [];
  return columns
    .filter(
      (column) => !column.notNull && !column.isFilled && !fields.some((field) => field.column === column),
    )
    .map((column) => ({ column, name: column.name, isKey: false, isFixed: renews, text: () => null }));
}

/** The NOT NULL columns without a default that these fields leave out. */
export function unfilledColumns(table: Table, fields: readonly Field[]): TableColumn[] {
  return table.columns.filter(
    (column) => column.required && !fields.some((field) => field.column === column),
  );
}

function requireAllFilled(table: Table, fields: readonly Field[]): void {
  const [unfilled] = unfilledColumns(table, fields);
  if (!unfilled) return;
  const problem = `Column "${unfilled.name}" of ${table.sqlName} is NOT NULL, but the Flow does not produce it.`;
  throw new Misfit('UNFILLED_COLUMN', `${problem} Select it, or give the column a default.`);
}

function requireGuard(table: Table, fields: readonly Field[], dialect: Dialect): void {
  const version = fields.find(({ isVersion }) => isVersion)?.column;
  // As text, 9 would beat 10; as a double, neighbouring ids above 2^53 would tie.
  if (version && !isExactNumber(version)) {
    const problem = `Column "${version.name}" of ${table.sqlName} is ${version.declaredType}`;
    throw new Misfit('BAD_VERSION_COLUMN', `${problem}, which cannot order versions. Make it bigint.`);
  }
  const merging = fields.find(({ isKey, column }) => isKey && column.mergesTexts)?.column;
  if (merging) {
    const problem = `Key "${merging.name}" of ${table.sqlName} takes different texts for equal, so two keys could share a row`;
    throw new Misfit('LOOSE_KEY', `${problem}. Make it text with the default collation.`);
  }
  const keys = fields.filter(({ isKey }) => isKey).map(({ column }) => column.name);
  const isIndexed = table.uniqueKeys.some(
    (unique) => unique.length === keys.length && keys.every((key) => unique.includes(key)),
  );
  if (isIndexed) return;
  const statement = dialect.uniqueIndexStatement(table, keys);
  const hasNarrower = table.uniqueKeys.some((unique) => unique.every((name) => keys.includes(name)));
  const more = hasNarrower
    ? ' Drop the key on fewer columns that the table has now, or it will refuse rows.'
    : '';
  throw new Misfit(
    'NO_UNIQUE_INDEX',
    `An upsert needs a unique index on exactly its keys. Run: ${statement};${more}`,
  );
}

/** For where the store would not apply NOT NULL itself. */
export function refusingNull(field: Field): Field {
  if (!field.column.notNull) return field;
  return {
    ...field,
    uncheckedAt: undefined,
    text(change) {
      const text = field.text(change);
      if (text === null) throw nullNotAllowed(field.column.name);
      return text;
    },
  };
}
