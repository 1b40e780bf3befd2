import type { Wanted } from '../../formats/untyped.ts';
import { usuallyWanted } from '../sql/cells.ts';
import type { Capacity, TableColumn } from '../sql/table.ts';

const INTEGER_BITS = new Map([
  ['tinyint', 8],
  ['smallint', 16],
  ['mediumint', 24],
  ['int', 32],
  ['bigint', 64],
]);

const SPATIAL = /^(geom\w+|(multi)?(point|linestring|polygon))$/;

const BASE_TYPES: readonly [RegExp, string][] = [
  [/^((tiny|small|medium|big)?int|bit|year)$/, 'int8'],
  [/^decimal$/, 'numeric'],
  [/^float$/, 'float4'],
  [/^double$/, 'float8'],
  [/^date$/, 'date'],
  [/^datetime$/, 'timestamp'],
  [/^timestamp$/, 'timestamptz'],
  [/(binary|blob)$/, 'bytea'],
  [SPATIAL, 'bytea'],
];

const [MAX_PRECISION, MAX_SCALE] = [65, 30];
/** A longer varchar would soon exhaust the 65,535 bytes of a row. */
const MAX_VARCHAR = 2048;

/** `castType` is MySQL's own name for the type, and `modifier` the first number after it. */
export function describeType(
  declaredType: string,
): Pick<TableColumn, 'baseType' | 'castType' | 'declaredType' | 'modifier' | 'isSpatial'> {
  const [, castType = '', size = 0] = /^(\w+)(?:\((\d+))?/.exec(declaredType) ?? [];
  const baseType = BASE_TYPES.find(([names]) => names.test(castType))?.[1] ?? 'text';
  return { baseType, castType, declaredType, modifier: Number(size), isSpatial: SPATIAL.test(castType) };
}

export function wantedBy(column: TableColumn): Wanted {
  const { castType, modifier, declaredType } = column;
  if (castType === 'time' || castType === 'bit')
    return { kind: castType === 'bit' ? 'bits' : 'time', digits: modifier };
  if (castType === 'bigint' && declaredType.includes('unsigned')) return { kind: 'unsigned' };
  if (column.isSpatial || (column.baseType === 'text' && !/(char|text)$/.test(castType)))
    return { kind: 'other' };
  // The widest decimal is what createTable gives any number, so it says nothing of the source's scale.
  return usuallyWanted(
    column,
    modifier === MAX_PRECISION && scaleOf(column) === MAX_SCALE ? undefined : scaleOf(column),
  );
}

export function scaleOf({ declaredType }: TableColumn): number | undefined {
  const scale = /^\w+\(\d+,(\d+)\)/.exec(declaredType)?.[1];
  return scale === undefined ? undefined : Number(scale);
}

export function capacityOf(column: TableColumn): Capacity | undefined {
  const { castType, modifier, declaredType } = column;
  const bits = INTEGER_BITS.get(castType);
  if (bits) return { kind: 'integer', bits, isUnsigned: declaredType.includes('unsigned') };
  if (declaredType === 'float') return { kind: 'float', bits: 32 };
  if (castType === 'decimal') return { kind: 'decimal', precision: modifier, scale: scaleOf(column) ?? 0 };
  return castType === 'varchar' ? { kind: 'text', length: modifier } : undefined;
}

export function widened(column: TableColumn, wanted: Capacity): TableColumn | undefined {
  const type = widerType(column, wanted);
  const sign = column.declaredType.includes('unsigned') ? ' unsigned' : '';
  return type === undefined ? undefined : { ...column, ...describeType(type + sign) };
}

function widerType({ castType }: TableColumn, wanted: Capacity): string | undefined {
  if (wanted.kind === 'integer') return castType === 'bigint' ? undefined : 'bigint';
  if (wanted.kind === 'float') return 'double';
  // Doubling keeps the alterations few.
  if (wanted.kind === 'text')
    return wanted.length > MAX_VARCHAR ? undefined : `varchar(${2 ** Math.ceil(Math.log2(wanted.length))})`;
  return wanted.precision > MAX_PRECISION || wanted.scale > MAX_SCALE
    ? undefined
    : `decimal(${wanted.precision},${wanted.scale})`;
}
