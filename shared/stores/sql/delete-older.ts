import type { Change, Shape } from '../../core/changes/change.ts';
import { Misfit } from '../../core/errors.ts';
import { ID_FIELD, TIME_FIELD } from '../../core/row.ts';
import type { Column } from '../../core/values/types.ts';
import type { Cutoff } from '../sink.ts';
import { ACTIVE_COLUMN, fieldFor, findColumn, type Rules } from './layout.ts';
import type { Table } from './table.ts';

const VERSION: Column = { name: ID_FIELD, type: { kind: 'long' } };
const TIME: Column = { name: TIME_FIELD, type: { kind: 'datetime' } };
const SHAPE: Shape = { columns: [VERSION, TIME], keys: [], keyOnly: true };

/** Its only values are an id and a time that the engine has worked out, so they can be literals. */
export function deleteOlderStatement(table: Table, cutoff: Cutoff, rules: Rules): string {
  const [version, time, active] = [VERSION, TIME, ACTIVE_COLUMN].map((source) => {
    const column = findColumn(table, source, rules);
    if (!column) throw new Misfit('MISSING_COLUMN', `Table ${table.sqlName} lacks "${source.name}".`);
    return rules.dialect.quoteName(column.name);
  });
  const literal = (datetime: string): string => {
    const change: Change = { values: [null, datetime], version: 0n, operation: 'd', origin: 0 };
    return `'${fieldFor(TIME, SHAPE, table, rules).text(change)}'`;
  };
  const { bounds } = cutoff;
  const isLower = cutoff.version === undefined ? `${version} is not null` : `${version} < ${cutoff.version}`;
  const isOlder = bounds
    ? `(${time} < ${literal(bounds.from)} or (${time} <= ${literal(bounds.to)} and ${version} < ${bounds.version}))`
    : `${isLower} and ${time} < ${literal(cutoff.time)}`;
  return `update ${table.sqlName} set ${active} = '0', ${time} = ${literal(cutoff.time)} where ${active} = '1' and ${isOlder}`;
}
