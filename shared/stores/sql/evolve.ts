import { Decimal } from '../../core/values/decimal.ts';
import { shortestFloat } from '../../core/values/text.ts';
import { type Column, columnIndex, isInteger, type Value } from '../../core/values/types.ts';
import type { Alteration, Rows } from './dialect.ts';
import { asNew, findColumn, formerColumn, isSystem, type Rules, wantedColumns } from './layout.ts';
import type { Capacity, Table } from './table.ts';

/**
 * What the table needs in order to take these rows, if anything. A missing key or system column is never added:
 * it means the wrong table or a forgotten setting, and an empty `ums_id_` would let old changes overwrite new rows.
 */
export function alterationFor(table: Table, { shape, changes }: Rows, rules: Rules): Alteration | undefined {
  if (!rules.settings.evolve) return undefined;
  const { dialect } = rules;
  const sources = wantedColumns(shape, table, rules);
  const isKey = (source: Column): boolean =>
    rules.isUpsert && shape.keys.includes(shape.columns.indexOf(source));
  const missing = sources.filter((source) => !findColumn(table, source, rules));
  if (missing.some((source) => isSystem(source.name) || isKey(source))) return undefined;

  const widened = sources.flatMap((source) => {
    const column = findColumn(table, source, rules);
    const capacity = column && dialect.capacityOf(column);
    if (!column || !capacity || !mayWiden(source, capacity, rules)) return [];
    // An index has a limit of its own, and one overlong key must not stop its neighbours.
    if (capacity.kind === 'text' && isKey(source)) return [];
    const index = shape.columns.indexOf(source);
    const wanted = changes.reduce((held, { values }) => holding(held, values[index] ?? null), capacity);
    return (wanted !== capacity && dialect.widened(column, wanted)) || [];
  });
  const added = missing.map((source) => dialect.newColumn(asNew(source, rules)));
  return added.length + widened.length > 0 ? { added, widened } : undefined;
}

/** The statements that give columns their present names, so that they keep their values. */
export function renamingsFor(table: Table, { shape }: Rows, rules: Rules): string[] {
  if (!rules.settings.evolve) return [];
  const { quoteName } = rules.dialect;
  return shape.columns.flatMap((source) => {
    const former = formerColumn(table, source, rules);
    if (!former || columnIndex(shape.columns, former.name) >= 0) return [];
    const { name } = rules.dialect.newColumn({ name: source.name, type: { kind: 'string' } });
    return `alter table ${table.sqlName} rename column ${quoteName(former.name)} to ${quoteName(name)}`;
  });
}

export function altered(table: Table, { added, widened }: Alteration): Table {
  const kept = table.columns.map((column) => widened.find(({ name }) => name === column.name) ?? column);
  return { ...table, columns: [...kept, ...added] };
}

/** A column stays the kind of thing that it is, and one that is meant to round is left to. */
function mayWiden({ type }: Column, { kind }: Capacity, { mayRound }: Rules): boolean {
  if (kind === 'text') return type.kind === 'string';
  if (kind === 'float') return type.kind === 'double' && !mayRound;
  return isInteger(type) || (kind === 'decimal' && type.kind === 'decimal' && !mayRound);
}

/** The same object, if it holds the value already. */
function holding(capacity: Capacity, value: Value): Capacity {
  if (value === null) return capacity;
  if (capacity.kind === 'text') {
    const text = value as string;
    const length = text.length > capacity.length ? [...text].length : 0;
    return length > capacity.length ? { kind: 'text', length } : capacity;
  }
  if (capacity.kind === 'float')
    return Object.is(shortestFloat(Math.fround(value as number)), value)
      ? capacity
      : { kind: 'float', bits: 64 };
  if (capacity.kind === 'integer') {
    const integer = BigInt(value as number | bigint);
    const fits = (capacity.isUnsigned ? BigInt.asUintN : BigInt.asIntN)(capacity.bits, integer) === integer;
    // No width would make room for a negative number.
    return fits || (capacity.isUnsigned && integer < 0n) ? capacity : { ...capacity, bits: 64 };
  }
  const decimal = value instanceof Decimal ? value : new Decimal(BigInt(value as number | bigint));
  const [whole = '', fraction = ''] = decimal.toString().replace(/^-?0*/, '').split('.');
  const scale = Math.max(capacity.scale, fraction.replace(/0+$/, '').length);
  const precision = Math.max(capacity.precision - capacity.scale, whole.length) + scale;
  return precision > capacity.precision ? { kind: 'decimal', precision, scale } : capacity;
}
