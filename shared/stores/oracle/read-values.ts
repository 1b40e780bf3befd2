import type { Metadata } from 'oracledb';
import { Misfit } from '../../core/errors.ts';
import type { TimeSettings } from '../../core/values/datetime.ts';
import type { Value } from '../../core/values/types.ts';
import type { UmsType } from '../../formats/cells.ts';
import { lookedUpValue } from '../sql/read-values.ts';
import { withoutTrailingZeros } from './binds.ts';
import type { BindValue } from './client.ts';
import { describeType } from './types.ts';

export interface FoundColumn {
  readonly name: string;
  readonly baseType: string;
  readonly isPadded: boolean;
  readonly kind: UmsType;
}

const KINDS: Readonly<Record<string, UmsType>> = {
  numeric: 'decimal',
  float4: 'float',
  float8: 'double',
  timestamp: 'datetime',
  timestamptz: 'datetime',
  bytea: 'binary',
  text: 'string',
};

export function foundColumn({ name, dbType, precision = 0, scale }: Metadata<BindValue[]>): FoundColumn {
  const typeName = dbType?.columnTypeName ?? '';
  const { baseType, castType } = describeType(typeName.toLowerCase());
  const isWhole = baseType === 'numeric' && scale === 0 && precision > 0 && precision <= 19;
  const kind = isWhole ? (precision <= 9 ? 'int' : 'long') : KINDS[baseType];
  if (kind) return { name, baseType, isPadded: castType.endsWith('char'), kind };
  throw new Misfit(
    'UNSUPPORTED_COLUMN',
    `The looked-up column "${name}" is ${typeName}. Cast it in the lookup.`,
  );
}

/** @throws RowError for a value such as a `number(19)` beyond 64 bits. */
export function readCell(
  cell: BindValue,
  { name, baseType, isPadded, kind }: FoundColumn,
  time: TimeSettings,
): Value {
  if (typeof cell !== 'string') return cell;
  if (kind === 'string') return isPadded ? cell.replace(/ +$/, '') : cell;
  const text = withoutTrailingZeros(cell.replace(/^(-?)\./, '$10.'));
  return lookedUpValue(baseType === 'timestamptz' ? `${text}+00` : text, kind, name, time);
}
