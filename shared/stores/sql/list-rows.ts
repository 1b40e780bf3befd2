import { at, lastResult } from '../../core/collections.ts';
import { Misfit } from '../../core/errors.ts';
import { ACTIVE_FIELD, ID_FIELD, TIME_FIELD } from '../../core/row.ts';
import { LISTED_ROWS, type ListedRow, type Listing, type ListOptions } from '../sink.ts';
import type { Scanning } from './dialect.ts';
import { findColumn, type Rules } from './layout.ts';
import type { Table, TableColumn } from './table.ts';

export function columnNamed(table: Table, name: string, rules: Rules): TableColumn | undefined {
  return findColumn(table, { name: name.toLowerCase(), type: { kind: 'string' } }, rules);
}

export interface RuledTable {
  readonly table: Table;
  readonly rules: Rules;
}

interface SystemCell {
  readonly column: TableColumn;
  readonly selection: string;
}

/** Each page is a short query along the index of the keys, so no transaction stays open between them. */
export async function listRows(
  scanning: Scanning,
  own: RuledTable,
  versions: RuledTable | undefined,
  names: readonly string[],
  { after, withoutTimes }: ListOptions & { readonly after: string | undefined },
): Promise<Listing> {
  const { table, rules } = own;
  const keys = names.flatMap((name) => columnNamed(table, name, rules) ?? []);
  const order = indexOrder(table, keys, names.length);
  const ordered = order.map((position) => at(keys, position));
  const [version, time, active] = [
    systemCell(scanning, own, versions, names, ID_FIELD),
    withoutTimes ? undefined : systemCell(scanning, own, versions, names, TIME_FIELD),
    systemCell(scanning, own, undefined, names, ACTIVE_FIELD),
  ];
  const selected = [
    ...keys.map((column) => scanning.selection(column)),
    ...[version, time, active].map((cell) => cell?.selection ?? 'null'),
  ];
  const select = (rest: string): ReturnType<Scanning['rows']> => {
    const from = `from ${table.sqlName} where ${rest} limit ${LISTED_ROWS}`;
    return scanning.texts?.(selected, from) ?? scanning.rows(`select ${selected} ${from}`);
  };
  const sorting = ordered.map((column) => qualified(own, column));
  const conditions = sorting.map((name) => `${name} is not null`);
  if (after !== undefined) conditions.push(scanning.beyond(ordered, '>', JSON.parse(after)));
  const found = await select(`${conditions.join(' and ')} order by ${sorting}`);
  // No Flow writes a row with a null key, and no page can begin after one.
  const nulls = after === undefined ? keys.filter(({ notNull }) => !notNull) : [];
  const keyless =
    nulls.length > 0 ? await select(nulls.map((key) => `${qualified(own, key)} is null`).join(' or ')) : [];

  const timeOf = lastResult((cell: string | null) =>
    time ? scanning.text(time.column, cell, rules.time) : null,
  );
  const rows: ListedRow[] = [];
  for (const cells of found.concat(keyless)) {
    const [ownVersion = null, ownTime = null, ownActive] = cells.slice(keys.length);
    if (ownActive === '0' || ownActive === 'false') continue;
    const isKeyless = cells.lastIndexOf(null, keys.length - 1) >= 0;
    rows.push({
      place: isKeyless ? `\0${rows.length}` : scanning.placeOf(keys, cells),
      key: keys.map(
        (column, position) => scanning.text(column, cells[position] ?? null, rules.time) ?? 'null',
      ),
      version: ownVersion?.replace(/\.0*$/, '') ?? null,
      time: timeOf(ownTime),
    });
  }
  const last = found[LISTED_ROWS - 1];
  return { rows, next: last && JSON.stringify(order.map((position) => last[position])) };
}

/** The positions of the keys, in the order of their unique index. */
function indexOrder(table: Table, keys: readonly TableColumn[], count: number): number[] {
  const index = table.uniqueKeys.find(
    (unique) => unique.length === count && unique.every((name) => keys.some((key) => key.name === name)),
  );
  if (index) return index.map((name) => keys.findIndex((key) => key.name === name));
  throw new Misfit(
    'NO_UNIQUE_INDEX',
    `Table ${table.sqlName} has no unique index on exactly the sink's keys.`,
  );
}

/** A split table has its system columns in its version table. */
function systemCell(
  scanning: Scanning,
  own: RuledTable,
  versions: RuledTable | undefined,
  keys: readonly string[],
  name: string,
): SystemCell | undefined {
  const holder = versions ?? own;
  const column = columnNamed(holder.table, name, holder.rules);
  if (!column) return undefined;
  if (!versions) return { column, selection: scanning.selection(column) };
  const sameKey = keys.map((key) =>
    [own, versions]
      .map((side) => qualified(side, columnNamed(side.table, key, side.rules) ?? { name: key }))
      .join(' = '),
  );
  const from = `from ${versions.table.sqlName} where ${sameKey.join(' and ')}`;
  return { column, selection: `(select ${scanning.selection(column)} ${from})` };
}

function qualified({ table, rules }: RuledTable, { name }: Pick<TableColumn, 'name'>): string {
  return `${table.sqlName}.${rules.dialect.quoteName(name)}`;
}
