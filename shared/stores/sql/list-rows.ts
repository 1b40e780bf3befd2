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

/** Each page is a short query along the index of the keys, so no transaction stays open between them. */
export async function listRows(
  scanning: Scanning,
  table: Table,
  rules: Rules,
  names: readonly string[],
  { after, withoutTimes }: ListOptions & { readonly after: string | undefined },
): Promise<Listing> {
  const keys = names.flatMap((name) => columnNamed(table, name, rules) ?? []);
  const index = table.uniqueKeys.find(
    (unique) =>
      unique.length === names.length && unique.every((name) => keys.some((key) => key.name === name)),
  );
  if (!index)
    throw new Misfit(
      'NO_UNIQUE_INDEX',
      `Table ${table.sqlName} has no unique index on exactly the sink's keys.`,
    );
  const order = index.map((name) => keys.findIndex((key) => key.name === name));
  const ordered = order.map((position) => at(keys, position));
  const [version, time, active] = [ID_FIELD, TIME_FIELD, ACTIVE_FIELD].map((name) =>
    withoutTimes && name === TIME_FIELD ? undefined : columnNamed(table, name, rules),
  );
  const selected = [...keys, version, time, active].map((column) =>
    column ? scanning.selection(column) : 'null',
  );
  const sorting = ordered.map(({ name }) => `${table.sqlName}.${rules.dialect.quoteName(name)}`);
  const conditions = sorting.map((name) => `${name} is not null`);
  if (after !== undefined) conditions.push(scanning.beyond(ordered, '>', JSON.parse(after)));
  const from = `from ${table.sqlName} where ${conditions.join(' and ')} order by ${sorting} limit ${LISTED_ROWS}`;
  const found = await (scanning.texts?.(selected, from) ?? scanning.rows(`select ${selected} ${from}`));
  const timeOf = lastResult((cell: string | null) => (time ? scanning.text(time, cell, rules.time) : null));
  const rows: ListedRow[] = [];
  for (const cells of found) {
    const [ownVersion = null, ownTime = null, ownActive] = cells.slice(keys.length);
    if (ownActive === '0' || ownActive === 'false') continue;
    rows.push({
      place: scanning.placeOf(keys, cells),
      key: keys.map((column, position) => scanning.text(column, cells[position] ?? null, rules.time) ?? ''),
      version: ownVersion?.replace(/\.0*$/, '') ?? null,
      time: timeOf(ownTime),
    });
  }
  const last = found[LISTED_ROWS - 1];
  return { rows, next: last && JSON.stringify(order.map((position) => last[position])) };
}
