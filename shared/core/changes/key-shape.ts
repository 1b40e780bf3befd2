import { at } from '../collections.ts';
import { ID_FIELD, OPERATION_FIELD, TIME_FIELD } from '../row.ts';
import type { Column, Value } from '../values/types.ts';
import type { Change, Shape } from './change.ts';

const SYSTEM: readonly Column[] = [
  { name: ID_FIELD, type: { kind: 'long' } },
  { name: TIME_FIELD, type: { kind: 'datetime' } },
  { name: OPERATION_FIELD, type: { kind: 'string' } },
];

/** The shape of deletes that the engine makes itself, of nothing but a key. */
export function keyShape(keys: readonly Column[]): Shape {
  const columns = keys.map((column) => ({ ...column, name: column.name.toLowerCase() }));
  const system = SYSTEM.filter(({ name }) => !columns.some((own) => own.name === name));
  return { columns: [...columns, ...system], keys: [...keys.keys()], keyOnly: true };
}

export function keyDelete(
  { columns }: Shape,
  key: readonly Value[],
  version = 0n,
  time = '1970-01-01 00:00:00.000000',
): Change {
  const system = columns
    .slice(key.length)
    .map(({ name }) => (name === ID_FIELD ? version : name === TIME_FIELD ? time : 'd'));
  return { values: [...key, ...system], version, operation: 'd', origin: 0 };
}

export function keyColumnsOf({ columns, keys }: Pick<Shape, 'columns' | 'keys'>): Column[] {
  return keys.map((index) => at(columns, index));
}
