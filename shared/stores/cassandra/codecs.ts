import type { ColumnCaution } from '../../core/changes/cautions.ts';
import { orRowError, RowError } from '../../core/errors.ts';
import type { TimeSettings } from '../../core/values/datetime.ts';
import { Decimal } from '../../core/values/decimal.ts';
import { isObject } from '../../core/values/json.ts';
import { valueText } from '../../core/values/text.ts';
import { type Column, isNumeric, type Present } from '../../core/values/types.ts';
import type { UmsType } from '../../formats/cells.ts';
import { parseExactly } from '../../formats/json-text.ts';
import { type CellOptions, keyWriter, misfit, usuallyWanted } from '../sql/cells.ts';
import { elementWriter, nativeWriter, type Writing } from '../sql/native-values.ts';
import type { TableColumn } from '../sql/table.ts';
import { SCALARS, type Scalar } from './scalars.ts';

/** Between the engine's values and the driver's. A list or a set is a JSON array, and a map is a JSON object. */

export type CqlType =
  | { readonly name: string; readonly scalar: Scalar }
  | { readonly name: string; readonly element: CqlType; readonly key?: CqlType; readonly isOrdered: boolean };

export interface Binding extends CellOptions {
  caution(code: ColumnCaution): void;
}

export type Bind<Given = Present> = (value: Given) => unknown;

/** The driver would send an empty array as a null. */
const EMPTY_LIST = Buffer.alloc(4);
const TIMESTAMP_PLACES = 3;

type Source = Pick<Column, 'type' | 'sentAs'>;

/** Undefined for a counter, a duration, a tuple, a vector or a user's type. */
export function cqlType(name: string): CqlType | undefined {
  const bare = name.replace(/^frozen<(.*)>$/s, '$1');
  const scalar = Object.hasOwn(SCALARS, bare) ? SCALARS[bare] : undefined;
  if (scalar) return { name, scalar };
  const [, kind, keyName, elementName] = /^(list|set|map)<(?:(\w+), )?(.*)>$/s.exec(bare) ?? [];
  const [element, key] = [elementName, keyName].map((own) => (own ? cqlType(own) : undefined));
  if (!element || (kind === 'map' && !key)) return undefined;
  return { name, element, key, isOrdered: kind === 'list' };
}

export function kindOf(type: CqlType): UmsType {
  if ('scalar' in type) return type.scalar.kind;
  return type.key ? 'jsonobject' : 'jsonarray';
}

/** The result throws a RowError for a value that the column would refuse or alter. */
export function binder(source: Source, name: string, type: CqlType, binding: Binding): Bind {
  const column = columnOf(name, type);
  if (!('scalar' in type)) {
    const bind = memberBinder(source, column, type, binding);
    return (value) => bind(orRowError(() => parseExactly(valueText(value, source.type))));
  }
  const plain = nativeWriter(source, column, writingOf(type.scalar, binding));
  const write = binding.isKey ? keyWriter(source.type, column, plain) : plain;
  return (value) => parsed(write(value), type.scalar, column, binding);
}

function memberBinder(source: Source, whole: TableColumn, type: CqlType, binding: Binding): Bind<unknown> {
  const column = { ...columnOf(whole.name, type), declaredType: whole.declaredType };
  if ('scalar' in type) {
    const write = elementWriter(source, column, writingOf(type.scalar, binding));
    return (cell) => parsed(write(cell), type.scalar, column, binding);
  }
  const bindPresent = memberBinder(source, whole, type.element, binding);
  const bindKey = type.key && memberBinder({ type: source.type }, whole, type.key, binding);
  const bindMember = (cell: unknown): unknown => {
    const member = cell === null ? null : bindPresent(cell);
    if (member !== null) return member;
    throw misfit(column, 'BAD_VALUE', 'holds no null among its members. Remove it in a SQL step.');
  };
  const requireDistinct = (members: readonly unknown[], memberType: CqlType): void => {
    if (new Set(members.map((own) => sameness(own, memberType, binding.time))).size === members.length)
      return;
    throw misfit(column, 'BAD_VALUE', 'would drop a repeated member. Remove it in a SQL step.');
  };
  return (cell) => {
    if (!bindKey && Array.isArray(cell)) {
      const members = cell.map(bindMember);
      if (!type.isOrdered) requireDistinct(members, type.element);
      return members.length > 0 ? members : EMPTY_LIST;
    }
    if (!bindKey || !isObject(cell) || cell instanceof RowError)
      throw misfit(
        column,
        'BAD_VALUE',
        `needs a JSON ${bindKey ? 'object' : 'array'}. Make one in a SQL step.`,
      );
    const pairs = Object.entries(cell).map(([key, member]) => [bindKey(key), bindMember(member)] as const);
    requireDistinct(
      pairs.map(([key]) => key),
      type.key as CqlType,
    );
    return new Map(pairs);
  };
}

function parsed(text: string | null, scalar: Scalar, column: TableColumn, { isKey }: Binding): unknown {
  if (text === null) return null;
  // Writers that race to insert 2.5 and 2.50 have to meet in one row.
  const value = scalar.parse(isKey ? plainNumber(text, scalar) : text);
  if (value !== undefined) return value;
  throw misfit(
    column,
    'BAD_VALUE',
    'cannot hold the value. Change its type, or convert the value in a SQL step.',
  );
}

function plainNumber(text: string, { kind }: Scalar): string {
  return kind === 'decimal' ? String(Decimal.parse(text)?.withoutTrailingZeros() ?? text) : text;
}

function columnOf(name: string, type: CqlType): TableColumn {
  const baseType = 'scalar' in type ? type.scalar.baseType : '';
  const rest = {
    modifier: baseType === 'timestamptz' ? TIMESTAMP_PLACES : -1,
    required: false,
    notNull: false,
    isFilled: false,
  };
  return { name, baseType, castType: type.name, declaredType: type.name, ...rest };
}

function writingOf(scalar: Scalar, binding: Binding): Writing {
  return {
    ...binding,
    dialect: {
      cellWriter: (type, column, options) => scalar.writer({ ...options, type, column }),
      wantedBy: (column) =>
        column.baseType === 'time' ? { kind: 'time' } : usuallyWanted(column, undefined),
    },
  };
}

/** The driver's value as UMS spells it. */
export function storedText(value: unknown, type: CqlType, time: TimeSettings): string | null {
  if (value === null || value === undefined) return null;
  if ('scalar' in type) return type.scalar.text(value as never, time);
  const json = (member: unknown): string => {
    const [text, kind] = [storedText(member, type.element, time) ?? '', kindOf(type.element)];
    const isBare = /^(json|boolean)/.test(kind) || (isNumeric({ kind }) && /\d$/.test(text));
    return isBare ? text : JSON.stringify(text);
  };
  if (!type.key) return `[${membersOf(value).map(json)}]`;
  const named = ([key, member]: [unknown, unknown]): string =>
    `${JSON.stringify(storedText(key, type.key as CqlType, time))}:${json(member)}`;
  return `{${[...(value as Map<unknown, unknown>)].map(named)}}`;
}

/** Equal for values that the server takes for equal. It keeps an empty collection as a null, unless that is frozen. */
export function sameness(value: unknown, type: CqlType, time: TimeSettings): string | null {
  if (value === null || value === undefined) return null;
  if ('scalar' in type) return plainNumber(type.scalar.text(value as never, time), type.scalar);
  const members = type.key
    ? [...(value as Map<unknown, unknown>)].map(([key, member]) =>
        JSON.stringify([sameness(key, type.key as CqlType, time), sameness(member, type.element, time)]),
      )
    : membersOf(value).map((member) => sameness(member, type.element, time));
  if (members.length === 0 && !type.name.startsWith('frozen')) return null;
  return JSON.stringify(type.isOrdered ? members : members.sort());
}

function membersOf(list: unknown): unknown[] {
  return list === EMPTY_LIST ? [] : (list as unknown[]);
}
