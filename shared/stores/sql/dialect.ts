import type { Change } from '../../core/changes/change.ts';
import type { SourcePosition } from '../../core/row.ts';
import type { TimeSettings } from '../../core/values/datetime.ts';
import type { Column, DataType } from '../../core/values/types.ts';
import type { Wanted } from '../../formats/untyped.ts';
import type { Comparison, SinkBatch, WriteResult } from '../sink.ts';
import type { CellOptions, CellWriter } from './cells.ts';
import type { Capacity, NewTable, Table, TableColumn, TableName } from './table.ts';

/** How a stored version must stand to an incoming one to be overwritten. */
export type Older = '<' | '<=';

export type Rows = Pick<SinkBatch, 'shape' | 'changes' | 'keepsLater'>;

/** One column of the table, and how a change fills it. */
export interface Field {
  readonly column: TableColumn;
  /** The column's name, or a renamed system column's usual one. */
  readonly name: string;
  readonly isKey: boolean;
  readonly isVersion?: boolean;
  readonly isActive?: boolean;
  /** It keeps its first value for as long as the row is live. */
  readonly isFixed?: boolean;
  /** Where a change has the value, if that is a whole number or a time that always fits as it is. */
  readonly uncheckedAt?: number;
  /** @throws RowError if the value does not fit. */
  text(change: Change): string | null;
}

/** A table, and how changes fill it. */
export interface Layout {
  readonly table: Table;
  readonly fields: readonly Field[];
}

export interface Alteration {
  readonly added: readonly TableColumn[];
  readonly widened: readonly TableColumn[];
}

/** A store's names and types. */
export interface Dialect {
  quoteName(name: string): string;
  cellWriter(type: DataType, column: TableColumn, options: CellOptions): CellWriter;
  wantedBy(column: TableColumn): Wanted;
  /** For a column of arrays, one that would hold a single element. */
  elementOf?(column: TableColumn): TableColumn | undefined;
  /** The column has its `sentAs` only if the sink is to choose native types. */
  newColumn(column: Column): TableColumn;
  capacityOf(column: TableColumn): Capacity | undefined;
  /** Nothing, if the store has no type that is wide enough. */
  widened(column: TableColumn, wanted: Capacity): TableColumn | undefined;
  createStatement(table: NewTable): string;
  foreseeTable(table: NewTable): Table;
  uniqueIndexStatement(table: Table, keys: readonly string[]): string;
}

/** The source rows that a Flow has appended to a table. */
export interface Ledger {
  /** Reads the blocks of these positions, and keeps other writers out of them until the commit. */
  lock(positions: readonly SourcePosition[]): Promise<void>;
  has(position: SourcePosition): boolean;
  /** Whether it is too old to tell. */
  hasForgotten(position: SourcePosition): boolean;
  record(positions: readonly SourcePosition[]): Promise<void>;
}

/** What it takes to go through a table in order of key. A cell is a value in the store's own text. */
export interface Scanning {
  rows(statement: string): Promise<(string | null)[][]>;
  /** A quicker way to the same, for many short rows of nothing but `selection`s. */
  texts?(selections: readonly string[], from: string): Promise<(string | null)[][]>;
  selection(column: TableColumn): string;
  literal(column: TableColumn, cell: string): string;
  /** The condition that a row's key stands in this way to the given one. */
  beyond(columns: readonly TableColumn[], relation: '>' | '<=', cells: readonly string[]): string;
  /** The same as `compare` gives. */
  placeOf(keys: readonly TableColumn[], cells: readonly (string | null)[]): string;
  /** The cell as UMS spells it. */
  text(column: TableColumn, cell: string | null, time: TimeSettings): string | null;
}

/** One transaction. Creating or altering a table may commit it, so both come before any row is written. */
export interface Session {
  readonly dialect: Dialect;
  run(statement: string): Promise<unknown>;
  /** Runs an update of a whole table, and gives the number of rows that it changed. */
  updateAll?(statement: string): Promise<number>;
  readTable(name: TableName): Promise<Table | undefined>;
  createTable(table: NewTable): Promise<void>;
  /** Keeps other writers from altering tables while `work` runs. */
  exclusively(work: () => Promise<void>): Promise<void>;
  alterTable(table: Table, alteration: Alteration): Promise<void>;
  /** Guarded if one of the fields is the version. The rows that it writes stay locked. */
  upsert(layout: Layout, rows: Rows, older: Older): Promise<WriteResult>;
  insert(layout: Layout, rows: Rows): Promise<WriteResult>;
  /** The layout has only the keys. */
  remove(layout: Layout, rows: Rows): Promise<WriteResult>;
  ledger(table: Table, writer: string, keptDays: number | undefined): Ledger;
  /** With `valuesIn`, the stored values come too, and instants are given in its time zone. */
  compare(
    layout: Layout,
    rows: Rows,
    valuesIn: TimeSettings | undefined,
    withPlace?: boolean,
  ): Promise<Comparison[]>;
  readonly scanning?: Scanning;
  /** Tries the cells against their columns, and writes nothing. */
  check(layout: Layout, rows: Rows): Promise<WriteResult>;
}

export type InSession = <Result>(
  access: 'read' | 'write',
  work: (session: Session) => Promise<Result>,
) => Promise<Result>;
