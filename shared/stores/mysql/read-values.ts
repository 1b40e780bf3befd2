import type { FieldPacket } from 'mysql2';
import type { TimeSettings } from '../../core/values/datetime.ts';
import type { Column, Value } from '../../core/values/types.ts';
import type { UmsType } from '../../formats/cells.ts';
import { lookedUpValue } from '../sql/read-values.ts';

const [INT, TIMESTAMP, BIGINT, BIT] = [3, 7, 8, 16];
const UNSIGNED_FLAG = 32;
const BINARY_CHARACTER_SET = 63;
const FIRST_STRING_TYPE = 249;

/** By the protocol's type number. */
const KINDS = new Map<number | undefined, UmsType>([
  [0, 'decimal'],
  [1, 'int'],
  [2, 'int'],
  [INT, 'int'],
  [4, 'float'],
  [5, 'double'],
  [TIMESTAMP, 'datetime'],
  [BIGINT, 'long'],
  [9, 'int'],
  [10, 'date'],
  [12, 'datetime'],
  [13, 'int'],
  [BIT, 'long'],
  [246, 'decimal'],
]);

function kindOf({ columnType = 0, flags, characterSet }: FieldPacket): UmsType {
  if (Number(flags) & UNSIGNED_FLAG && columnType === INT) return 'long';
  if (Number(flags) & UNSIGNED_FLAG && columnType === BIGINT) return 'decimal';
  const isBytes = columnType >= FIRST_STRING_TYPE && characterSet === BINARY_CHARACTER_SET;
  return KINDS.get(columnType) ?? (isBytes ? 'binary' : 'string');
}

export function columnOf(field: FieldPacket): Column {
  return { name: field.name, type: { kind: kindOf(field) } };
}

/** @throws RowError for a value such as the date 2024-00-00. */
export function readCell(cell: unknown, field: FieldPacket, time: TimeSettings): Value {
  if (cell === null) return null;
  const kind = kindOf(field);
  if (kind === 'binary' || (typeof cell === 'number' && kind !== 'long' && kind !== 'decimal'))
    return cell as Value;
  const text =
    field.columnType === BIT && Buffer.isBuffer(cell)
      ? String(BigInt(`0x${cell.toString('hex')}`))
      : String(cell);
  const isInstant = field.columnType === TIMESTAMP && !text.startsWith('0000');
  return lookedUpValue(isInstant ? `${text}+00` : text, kind, field.name, time);
}
