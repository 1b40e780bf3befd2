import { Misfit } from '../../core/errors.ts';
import type { TimeSettings } from '../../core/values/datetime.ts';
import { type Column, columnIndex } from '../../core/values/types.ts';
import { type ColumnType, columnType } from './column-types.ts';
import { quotedName, quotedText } from './quoting.ts';

export type Execute = (sql: string, rows?: Buffer) => Promise<Buffer>;

export interface TableColumn extends ColumnType {
  readonly name: string;
  readonly typeName: string;
}

export interface Table {
  readonly name: string;
  readonly engine: string;
  readonly sortingKey: string;
  /** Without those that the server computes. */
  readonly columns: readonly TableColumn[];
}

const NAME = '`(?:[^`\\\\]|\\\\.)*`|[^,\\s]+';

export async function describeTable(
  execute: Execute,
  name: string,
  time: TimeSettings,
): Promise<Table | undefined> {
  const select = async (sql: string): Promise<Record<string, string | undefined>[]> =>
    String(await execute(`${sql} format JSONEachRow`))
      .split('\n')
      .filter(Boolean)
      .map((line) => JSON.parse(line));
  const [table] = await select(
    `select engine_full, sorting_key from system.tables where database = currentDatabase() and name = ${quotedText(name)}`,
  );
  if (!table) return undefined;
  const columns = (await select(`describe table ${quotedName(name)}`))
    .filter((column) => ['', 'DEFAULT'].includes(column.default_type ?? ''))
    .map(({ name: own = '', type = '' }) => ({
      name: own,
      // The server spells a Tuple over several lines.
      typeName: type.replace(/(,?)\n */g, (_, comma) => comma && ', '),
      ...columnType(type, time),
    }));
  return { name, engine: table.engine_full ?? '', sortingKey: table.sorting_key ?? '', columns };
}

/** ClickHouse's names are case-sensitive, and a Flow's are in lower case. */
export function findColumn({ columns }: Table, name: string): TableColumn | undefined {
  return columns.find((column) => column.name === name) ?? columns[columnIndex(columns, name)];
}

/** With another engine, version or order, rows would pile up, or one key's row would replace another's. */
export function requireReplacing(table: Table, keys: readonly string[], version: string): void {
  const plain = (name = ''): string =>
    name
      .replace(/^`(.*)`$/s, '$1')
      .replace(/\\(.)/g, '$1')
      .toLowerCase();
  const engine = new RegExp(`^(?:Replicated|Shared)?ReplacingMergeTree\\((?:'[^']*', )*(${NAME})\\)(?: |$)`);
  const sorted = (table.sortingKey.replace(/^\((.*)\)$/s, '$1').match(new RegExp(NAME, 'g')) ?? []).map(
    (name) => plain(name),
  );
  const hasKeys = sorted.length === keys.length && keys.every((key) => sorted.includes(key.toLowerCase()));
  if (hasKeys && plain(engine.exec(table.engine)?.[1]) === version.toLowerCase()) return;
  throw new Misfit(
    'WRONG_ENGINE',
    `An upsert needs table "${table.name}" to have ${replacingEngine(keys, version)}. Create it so, or use mode: append.`,
  );
}

export function replacingEngine(keys: readonly string[], version: string): string {
  return `engine = ReplacingMergeTree(${quotedName(version)}) order by (${keys.map(quotedName).join(', ')})`;
}

const CREATED_AS: Readonly<Record<string, string>> = {
  boolean: 'Bool',
  byte: 'Int8',
  short: 'Int16',
  int: 'Int32',
  long: 'Int64',
  float: 'Float32',
  double: 'Float64',
  decimal: 'Decimal(76, 30)',
  date: 'Date32',
  datetime: "DateTime64(6, 'UTC')",
};

export function columnDefinition({ name, type }: Column, isNullable: boolean): string {
  const bounds = type.kind === 'decimal' ? type.bounds : undefined;
  const plain = bounds
    ? `Decimal(${bounds.precision}, ${bounds.scale})`
    : (CREATED_AS[type.kind] ?? 'String');
  return `${quotedName(name)} ${isNullable ? `Nullable(${plain})` : plain}`;
}
