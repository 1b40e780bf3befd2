import { namespaceOf, tableAddress } from '../../core/namespace.ts';
import type { Column } from '../../core/values/types.ts';
import { durationMs } from '../../spec/fields.ts';
import type { FlowDefinition } from '../../spec/flow.ts';
import { type Udf, udfsNamedIn } from '../../spec/udf.ts';
import { inputIdentity, inputsOf, type ViewSettings } from '../../spec/view.ts';
import type { Retention } from '../../sql/view/retention.ts';
import { contentId, parseStored, storedJson } from '../../storage/stored-format.ts';
import type { ViewClock } from './operators/operator.ts';

/** The one row that says what else a view's state holds. Whoever has locked it is the view's only writer. */

/** Of the head and of all the tables that it names. */
const FORMAT = 1;

export interface QuerySpec {
  readonly sql: string;
  readonly udfs: readonly Udf[];
  readonly timeZone: string;
  /** The sink's. */
  readonly keys: readonly string[];
  /** Its plan has to say which rows can be dropped. */
  readonly isRetained?: boolean;
}

export interface InputSpec {
  readonly name: string;
  /** Which of the head's inputs it is. */
  readonly id: string;
  readonly keys?: readonly string[];
  readonly columns?: Readonly<Record<string, string>>;
  readonly startEmpty: boolean;
  readonly history?: boolean;
}

/** All of a view's settings that bear on its state. */
export interface ViewSpec {
  readonly query: QuerySpec;
  readonly inputs: readonly InputSpec[];
  readonly sink: string;
  readonly retainMs?: number;
  /** Set if it sends alerts. */
  readonly alertAfterMs?: number;
}

/** The newest row of each of an input's keys. It outlives generations, which are built from it. */
export interface StoredInput {
  readonly table: string;
  /** Empty for events. Undefined until a message has said. */
  keys?: readonly string[];
  /** Those that its rows have had, in the order in which a row has their values. */
  columns: Column[];
  /** Its format leaves out nulls, so the table may have other columns too. */
  isSparse?: boolean;
  /** It is a history that has had nothing but deletes. */
  hasOnlyKeys?: boolean;
  /** Deleted ones included. */
  rows: number;
  /** No generation is built on it until a Job has replayed its backup. */
  awaitsHistory: boolean;
  /** While it awaits that: the input that an edit has put it in the place of, whose keys its history has to have too. */
  replaced?: { readonly id: string; readonly input: StoredInput };
  /** After a loss of the state: how many keys all the inputs had together. */
  rowsBeforeLoss?: number;
  /** Why it awaits that, if not because it is new. */
  doubt?: string;
}

/** An input as a query sees it. */
export interface QueryTable {
  readonly name: string;
  /** The name of the input's table in the state. */
  readonly stored: string;
  /** Each with its position in a stored row, if that has it. */
  readonly columns: readonly (Column & { readonly from?: number })[];
  readonly key?: readonly number[];
  readonly isHistory?: boolean;
}

/** The state of one plan. */
export interface StoredGeneration {
  /** Starts the names of its tables. */
  readonly prefix: string;
  /** What it was built for. It is replaced when the view is to be something else. */
  fingerprint: string;
  /** Of its plan alone, which another release could make differently. */
  readonly signature: string;
  readonly query: QuerySpec;
  readonly tables: readonly QueryTable[];
  readonly result: ResultShape;
  /** How many error rows each place in the plan has. */
  readonly faults: Record<string, number>;
  /** While it is being built: the inputs' tables that are yet to be read, and how far the first has been. */
  unread: readonly string[];
  afterId: string;
  rowsRead: number;
  /** Only if its query reads the clock. */
  clock?: ViewClock;
  /** With `retain`: how a row of its answer says how old it is. */
  readonly age?: Pick<Retention, 'position' | 'leadMs'>;
}

export interface ResultShape {
  readonly columns: readonly Column[];
  readonly keys: readonly number[];
}

/** A cutover that has not yet told the sink everything. */
export interface Cutover {
  readonly retired?: StoredGeneration;
  /** Above every version from before it, and below every one since. */
  readonly version: string;
  /** The rows that it brings into the answer are old news, and send no alert. */
  readonly isQuiet?: boolean;
  stage: 'rows' | 'deletes';
  afterId: string;
}

/** What `retain` has done so far. The times of events are milliseconds on the source's wall clock. */
export interface Expiry {
  /** The latest event that is not ahead of the clock. */
  newestMs: number;
  /** A change to an earlier row is a dead letter. */
  horizonMs?: number;
  /** Earlier rows may have been dropped, so the rows of the answer that depend on them are frozen. */
  droppedBeforeMs?: number;
  /** For each table that has dropped rows, the column by which it did. */
  readonly columns: Record<string, string>;
  /** It begins at `dueMs`, in epoch milliseconds, when no row before its line can still be waiting for the clock. */
  sweep?: { readonly lineMs: number; dueMs: number; unread: readonly string[]; afterId: string };
}

export interface AlertState {
  /** What the last generation was built of. One that is built of something else sends no alerts for what it finds. */
  basis: string;
  /** When the key that has waited longest came into the answer, in epoch milliseconds. */
  oldestMs?: number;
}

export interface Head {
  /** The last that was given out. It follows the database's clock, so that it still rises if the state starts again. */
  version: string;
  /** Numbers tables and the outbox's entries. */
  counter: number;
  wanted: ViewSpec;
  /** Raised to have the view built again although nothing else has changed. */
  round: number;
  readonly inputs: Record<string, StoredInput>;
  /** The generation whose answer the sink holds. */
  serving?: StoredGeneration;
  building?: StoredGeneration;
  cutover?: Cutover;
  expiry?: Expiry;
  alerts?: AlertState;
  /** For each Job that is writing the inputs, until when nothing is built, in epoch milliseconds. */
  holds: Record<string, number>;
  /** For how long the lock has been held since a moment, and its share of the time before that. */
  lock: { readonly sinceMs: number; readonly heldMs: number; readonly share?: number };
}

export function specOf({ flow, source, udfs }: FlowDefinition): ViewSpec {
  const view = flow.view as ViewSettings;
  const { sql, retain, alert } = view;
  return {
    query: {
      sql,
      udfs: udfsNamedIn([sql], udfs),
      timeZone: source.timeZone,
      keys: flow.sink.keys.map((key) => key.toLowerCase()),
      isRetained: retain === undefined ? undefined : true,
    },
    inputs: [...inputsOf(view)].map(([name, input]) => {
      const { keys, columns, startEmpty, history } = input;
      return { name, id: contentId(inputIdentity(input)), keys, columns, startEmpty, history };
    }),
    sink: [tableAddress(namespaceOf(flow.sink.namespace)), flow.sink.schema ?? [], alert ? 'alerts' : []]
      .flat()
      .join(' '),
    retainMs: retain === undefined ? undefined : durationMs(retain),
    alertAfterMs: alert && durationMs(alert.after),
  };
}

export function idOfSpec(spec: ViewSpec): string {
  return contentId(JSON.stringify(spec));
}

/** A schema's name in Postgres. */
export function stateName({ project, flow }: FlowDefinition): string {
  const names = `${project}/${flow.name}`.toLowerCase();
  return `wormhole_${names.replace(/[^a-z\d]/g, '_').slice(0, 44)}_${contentId(names).slice(0, 8)}`;
}

export function parseHead(text: string): Head {
  return parseStored<Head>(Buffer.from(text), FORMAT, "The view's state");
}

export function headText(head: Head): string {
  return String(storedJson(FORMAT, head));
}

export function storedRows({ inputs }: Head): number {
  return Object.values(inputs).reduce((total, { rows }) => total + rows, 0);
}

/** Whether a message has shown its columns. */
export function hasWholeRows({ columns, hasOnlyKeys }: StoredInput): boolean {
  return columns.length > 0 && !hasOnlyKeys;
}
