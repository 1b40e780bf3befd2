import { at } from '../../core/collections.ts';
import { TIME_FIELD } from '../../core/row.ts';
import type { Field, Older } from '../sql/dialect.ts';
import { unfilledColumns } from '../sql/layout.ts';
import type { Table, TableColumn } from '../sql/table.ts';
import { elementFor } from './arrays.ts';
import { padded } from './read-values.ts';
import { quoteName } from './table.ts';

/**
 * Each statement takes one array per column, so its number of parameters does not grow with the rows.
 * The guarded ones return the ordinals, from 1, of the rows that lost to a stored version.
 */

interface Guarding {
  readonly older: Older;
  readonly keepsLater?: boolean;
}

const BLANKS: readonly [RegExp, string][] = [
  [/^(int[248]|float[48]|numeric|money|bool|interval)$/, '0'],
  [/^time(tz)?$/, '00:00+00'],
  [/^point$/, '(0,0)'],
  [/^(text|varchar|bpchar|citext|bytea|hstore|varbit)$/, ''],
  [/^(date|timestamp|timestamptz)$/, 'epoch'],
  [/^(jsonb?|_\w+)$/, '{}'],
  [/^uuid$/, '00000000-0000-0000-0000-000000000000'],
];

export function appendStatement(table: Table, fields: readonly Field[]): string {
  return `with ${incoming(fields)} ${insert(table, fields)}`;
}

/** The keys are unnested again, since Postgres would copy all of `incoming` to read it twice. */
export function upsertStatement(table: Table, fields: readonly Field[], guarding: Guarding): string {
  const keys = fields.filter(({ isKey }) => isKey);
  return `with ${incoming(fields)},
    written as (${insert(table, fields)} ${guardedConflict(fields, guarding)} returning ${keyList(fields)})
    select ordinal from (${unnested(fields, keys)}) as incoming
    where not exists (select from written where ${sameKey('written', fields)})`;
}

/**
 * Postgres checks NOT NULL before it looks for a conflict, so a plain upsert of a bare key would fail
 * even when the row exists. Stored rows are therefore updated, and only the others are inserted.
 */
export function keyOnlyDeleteStatement(table: Table, fields: readonly Field[], guarding: Guarding): string {
  const unfilled = unfilledColumns(table, fields).filter(({ baseType }) => blankFor(baseType) !== undefined);
  return `with ${incoming(fields)},
    updated as (${update(table, fields, guarding)}),
    inserted as (
      ${insert(table, fields, unfilled)}
      where not exists (select from ${table.sqlName} as existing where ${sameKey('existing', fields)})
      ${guardedConflict(fields, guarding)} returning ${keyList(fields)})
    select ordinal from incoming
    where not exists (select from updated where updated.ordinal = incoming.ordinal)
      and not exists (select from inserted where ${sameKey('inserted', fields)})`;
}

/** For rows that exist. An upsert would fail on a NOT NULL column that the update leaves out. */
export function updateStatement(table: Table, fields: readonly Field[], guarding: Guarding): string {
  return `with ${incoming(fields)}, updated as (${update(table, fields, guarding)})
    select ordinal from incoming where not exists (select from updated where updated.ordinal = incoming.ordinal)`;
}

export function deleteStatement(table: Table, keys: readonly Field[]): string {
  return `with ${incoming(keys)} delete from ${table.sqlName} as stored using incoming where ${sameKey('stored', keys)}`;
}

function update(table: Table, fields: readonly Field[], guarding: Guarding): string {
  const value = (field: Field): string => `incoming.${alias(fields, field)}`;
  return `update ${table.sqlName} as stored set ${assignments(fields, value)} from incoming
    where ${sameKey('stored', fields)} and ${guard(fields, value, guarding)} returning incoming.ordinal`;
}

/** Gives each stored row's ordinal, version and liveness, and the positions of the fields that differ. */
export function compareStatement(
  table: Table,
  fields: readonly Field[],
  withValues: boolean,
  withPlace: boolean,
): string {
  const cells = withValues ? fields.map((field) => `stored.${name(field)}::text`) : [];
  const place = fields.flatMap((field) => (withPlace && field.isKey ? `stored.${name(field)}::text` : []));
  const stored = (test: (field: Field) => unknown): string => {
    const field = fields.find(test);
    return field ? `stored.${name(field)}` : 'null';
  };
  const differences = fields.map((field, index) => `case when ${differs(field, index)} then ${index} end`);
  const facts = [
    'ordinal',
    `${stored(({ isVersion }) => isVersion)}::text`,
    `${stored(({ isActive }) => isActive)}::text in ('1', 'true')`,
    `array_to_string(array[${differences.join(', ')}], ' ')`,
    withPlace ? padded(placeOf(place)) : 'null::text',
    ...(withValues ? [`array[${cells.join(', ')}]::text[]`] : []),
  ];
  // Both sides take far longer over many rows than over one row of lists. With values, one could be too large.
  const lists = facts.map((fact) => (withValues ? `array[${fact}]` : `array_agg(${fact})`));
  return `with ${incoming(fields)} select json_build_array(${lists.join(', ')}) as facts
    from incoming join ${table.sqlName} as stored on ${sameKey('stored', fields)}`;
}

const PLAIN_EQUALITY = /^(int[248]|numeric|bool|date|timestamp|timestamptz|uuid|bytea)$/;

/** As JSON, which is slower, even the types that have no equality of their own compare by value. */
function differs(field: Field, index: number): string {
  const { baseType, declaredType } = field.column;
  const [own, other] = [`stored.${name(field)}`, `incoming.c${index}::${declaredType}`];
  if (baseType === 'text' || baseType === 'varchar')
    return `${own} collate "C" is distinct from ${other} collate "C"`;
  return PLAIN_EQUALITY.test(baseType)
    ? `${own} is distinct from ${other}`
    : `to_jsonb(${own}) is distinct from to_jsonb(${other})`;
}

/** The same as `placeOfCells`. */
function placeOf(texts: readonly string[]): string {
  if (texts.length === 1) return at(texts, 0);
  const escaped = texts.toSorted().map((text) => `replace(${text} collate "C", '"', '""')`);
  return `concat_ws('","', ${escaped.join(', ')})`;
}

/** Casts each cell to its column's type, which fails for the same values as an insert would. */
export function castStatement(fields: readonly Field[]): string {
  const casts = fields.map(({ column }, index) => `(c${index}::${column.declaredType})::text`);
  return `with ${incoming(fields)} select ordinal, cardinality(array[${casts.join(', ')}]) from incoming`;
}

function alias(fields: readonly Field[], field: Field): string {
  return `c${fields.indexOf(field)}`;
}

function name({ column }: Field): string {
  return quoteName(column.name);
}

function incoming(fields: readonly Field[]): string {
  return `incoming as (${unnested(fields, fields)})`;
}

function unnested(fields: readonly Field[], wanted: readonly Field[]): string {
  const parameter = (field: Field): string =>
    `$${fields.indexOf(field) + 1}::${elementFor(field.column.castType).type}[]`;
  const arrays = wanted.map((field) => `unnest(${parameter(field)}) as ${alias(fields, field)}`);
  const casts = wanted.map(
    (field) => `${alias(fields, field)}::${field.column.castType} as ${alias(fields, field)}`,
  );
  const ordinals = `generate_series(1, cardinality(${parameter(at(wanted, 0))})) as ordinal`;
  return `select ${casts.join(', ')}, ordinal from (select ${arrays.join(', ')}, ${ordinals}) as cells`;
}

function insert(table: Table, fields: readonly Field[], blanks: readonly TableColumn[] = []): string {
  const names = [...fields.map(name), ...blanks.map((column) => quoteName(column.name))];
  const values = [
    ...fields.map((_, index) => `c${index}`),
    ...blanks.map(({ baseType, castType }) => `'${blankFor(baseType)}'::${castType}`),
  ];
  return `insert into ${table.sqlName} as stored (${names.join(', ')})
    overriding system value select ${values.join(', ')} from incoming`;
}

/** What a deleted row that never had values holds in a NOT NULL column. */
function blankFor(baseType: string): string | undefined {
  return BLANKS.find(([types]) => types.test(baseType))?.[1];
}

function guardedConflict(fields: readonly Field[], guarding: Guarding): string {
  const value = (field: Field): string => `excluded.${name(field)}`;
  return `on conflict (${keyList(fields)}) do update set ${assignments(fields, value)} where ${guard(fields, value, guarding)}`;
}

/** A stored row without a version was there before the Flow, and any change overwrites it. */
function guard(
  fields: readonly Field[],
  value: (field: Field) => string,
  { older, keepsLater }: Guarding,
): string {
  const version = fields.find(({ isVersion }) => isVersion);
  if (!version) return 'true';
  const isOlder = `(stored.${name(version)} is null or stored.${name(version)} ${older} ${value(version)})`;
  const time = keepsLater && fields.find((field) => field.name === TIME_FIELD);
  return time ? `${isOlder} and (stored.${name(time)} > ${value(time)}) is not true` : isOlder;
}

function assignments(fields: readonly Field[], value: (field: Field) => string): string {
  const active = fields.find(({ isActive }) => isActive);
  const isDeleted = active ? `stored.${name(active)}::text in ('0', 'false')` : 'false';
  const next = (field: Field): string =>
    field.isFixed
      ? `case when ${isDeleted} then ${value(field)} else stored.${name(field)} end`
      : value(field);
  const updated = fields.filter(({ isKey }) => !isKey);
  // The rows of a split table may be nothing but keys, and an update has to set something.
  return (updated.length > 0 ? updated : fields).map((field) => `${name(field)} = ${next(field)}`).join(', ');
}

function keyList(fields: readonly Field[]): string {
  return fields.flatMap((field) => (field.isKey ? name(field) : [])).join(', ');
}

function sameKey(relation: string, fields: readonly Field[]): string {
  const keys = fields.filter(({ isKey }) => isKey);
  return keys.map((key) => `${relation}.${name(key)} = incoming.${alias(fields, key)}`).join(' and ');
}
