import type { Change, Shape } from '../core/changes/change.ts';
import { isUnchanged, requireKnown } from '../core/changes/partial-rows.ts';
import { at } from '../core/collections.ts';
import { ConfigurationError, lacking, RowError } from '../core/errors.ts';
import {
  ACTIVE_FIELD,
  ID_FIELD,
  isOperation,
  OPERATION_FIELD,
  pick,
  type Row,
  SYSTEM_FIELDS,
  TIME_FIELD,
  UID_FIELD,
} from '../core/row.ts';
import { suggestion } from '../core/suggest.ts';
import { type Column, columnIndex, type DataType, isInteger, typeName } from '../core/values/types.ts';
import type { Flow } from '../spec/flow.ts';
import { type RowKey, rowKey } from './row-key.ts';

export interface FlowChange extends Change {
  readonly shape: Shape;
  /** Equal for changes to the same sink row; empty for an append. */
  readonly key: RowKey;
  /** It deletes the key that an update has moved its row away from. */
  readonly leavesKey?: boolean;
}

/** One of a Flow's settings does not fit the columns that its steps produce. */
export class SettingError extends ConfigurationError {
  /** Where the setting is in the Flow. */
  readonly path: readonly string[];

  constructor(path: readonly string[], message: string) {
    super(message);
    this.path = path;
  }
}

/** A column of the sink, and the position in the last step's rows that it is taken from. */
interface Selected {
  readonly column: Column;
  readonly from: number;
}

const SYSTEM_TYPE_RULES: readonly [string, string, (type: DataType) => boolean][] = [
  [ID_FIELD, 'bigint', isInteger],
  [TIME_FIELD, 'timestamp', ({ kind }) => kind === 'datetime'],
  [OPERATION_FIELD, 'string', ({ kind }) => kind === 'string'],
];

const PARTIAL_APPEND = new RowError(
  'UNCHANGED_VALUE',
  'The update leaves out its unchanged columns, and an append has no row to keep them from. Have the database log whole rows.',
);

export const OWN_KEY =
  "A delete may carry only the source's own key: make that the key of the sink or of the view's input, or have the source send whole rows.";

/** Turns the last step's rows into changes for the sink: result fields, keys and system fields. */
export class Output {
  readonly shape: Shape;
  /** The positions that it reads in the last step's rows. */
  readonly reads: readonly number[];
  /** The rows have just the sink's columns, as most SQL steps leave them, and need no copy. */
  readonly #isAsGiven: boolean;
  readonly #isUpsert: boolean;
  readonly #versionIndex: number;
  readonly #operationIndex: number;

  /** @throws ConfigurationError if a result field, a key or a system field does not fit the columns. */
  constructor(
    flow: Flow,
    input: readonly Column[],
    { keyOnly, others: unsent, renews }: Pick<Shape, 'keyOnly' | 'others' | 'renews'>,
  ) {
    const keyNames = flow.sink.keys.map((key) => key.toLowerCase());
    const isWanted = (name: string): boolean => !keyOnly || keyNames.includes(name.toLowerCase());
    const all = [...resultFields(flow, input, isWanted), ...systemFields(flow, input)];
    requireDistinctNames(all.map(({ column }) => column));
    const selected = all.filter(({ column }) => !staysAsStored(column, flow));
    const columns = selected.map(({ column }) => column);
    const others = selected.length < all.length ? 'kept' : unsent;
    if (unsent === 'kept' && flow.sink.mode === 'append') throw PARTIAL_APPEND;

    this.shape = {
      columns,
      keys: keyNames.map((name) => keyIndex(columns, name)),
      keyOnly,
      ...(others && { others }),
      ...(renews && { renews }),
    };
    this.reads = selected.map(({ from }) => from);
    this.#isAsGiven =
      !keyOnly &&
      columns.length === input.length &&
      selected.every(
        ({ column, from }, index) => from === index && column.type.kind === at(input, from).type.kind,
      );
    this.#isUpsert = flow.sink.mode === 'upsert';
    this.#versionIndex = columnIndex(columns, ID_FIELD);
    this.#operationIndex = columnIndex(columns, OPERATION_FIELD);
  }

  /** False if a step has given the row an operation of its own that is no delete. */
  isDelete({ values }: Row): boolean {
    return (values[at(this.reads, this.#operationIndex)] ?? 'd') === 'd';
  }

  /** @throws RowError if the row lacks what the sink's mode needs. */
  change(row: Row): FlowChange {
    const values = this.#isAsGiven ? row.values : this.#valuesOf(row);
    const version = (values[this.#versionIndex] ?? null) as bigint | null;
    const operation = values[this.#operationIndex] ?? (this.#isUpsert ? null : 'i');

    if (!isOperation(operation)) {
      throw new RowError('BAD_OPERATION', `"${OPERATION_FIELD}" must be i, u, d or b, and cannot be null.`);
    }
    if (this.#isUpsert && version === null) {
      throw new RowError(
        'NO_VERSION',
        `"${ID_FIELD}" is null, but an upsert needs it to find the newest row.`,
      );
    }
    const key = this.#isUpsert ? this.#key(values, operation) : '';
    return { values, version: version ?? 0n, operation, shape: this.shape, key, origin: row.origin };
  }

  #valuesOf(row: Row): Change['values'] {
    const values = pick(row.values, this.reads);
    if (typeof values[this.#versionIndex] === 'number') {
      values[this.#versionIndex] = BigInt(values[this.#versionIndex] as number);
    }
    if (this.shape.keyOnly) values[this.#operationIndex] = 'd';
    return values;
  }

  #key(values: Change['values'], operation: string): RowKey {
    const { keys } = this.shape;
    const only = keys.length === 1 ? values[keys[0] as number] : undefined;
    if (typeof only === 'bigint') return only;
    const key = pick(values, keys);
    if (!key.includes(null)) return rowKey(key);
    const { name } = at(this.shape.columns, at(keys, key.indexOf(null)));
    const fix = operation === 'd' ? OWN_KEY : 'Filter such rows out, or give them a key in a SQL step.';
    throw new RowError('NULL_KEY', `Key "${name}" is null. ${fix}`);
  }
}

/** @throws RowError if the column is unchanged, but no stored row can supply it. */
function staysAsStored(column: Column, { sink }: Flow): boolean {
  const { name } = column;
  const isNeeded = SYSTEM_FIELDS.includes(name) || sink.keys.some((key) => key.toLowerCase() === name);
  if (sink.mode === 'append' || isNeeded) requireKnown(column);
  return isUnchanged(column);
}

function resultFields(flow: Flow, input: readonly Column[], isWanted: (name: string) => boolean): Selected[] {
  const renames =
    flow.resultFields.length > 0
      ? flow.resultFields.map((field) => field.split(':').map((part) => part.trim()))
      : input.map(({ name }) => [name]);
  return renames.flatMap(([oldName = '', newName = oldName]) => {
    // UMS names are lower case, and an alias should not make a column that needs quotes.
    const name = newName.toLowerCase();
    if (SYSTEM_FIELDS.includes(name) && oldName.toLowerCase() !== name) {
      throw new SettingError(
        ['resultFields'],
        `A result field cannot be renamed to "${name}". Use "as" in a SQL step.`,
      );
    }
    if (SYSTEM_FIELDS.includes(name) || name === ACTIVE_FIELD || !isWanted(name)) return [];
    const from = columnIndex(input, oldName);
    if (from >= 0) return [{ column: { ...at(input, from), name }, from }];
    const hint = suggestion(
      oldName,
      input.map((column) => column.name),
    );
    throw lacking(
      oldName,
      new SettingError(
        ['resultFields'],
        `The result field "${oldName}" is not among the Flow's columns.${hint}`,
      ),
    );
  });
}

function systemFields(flow: Flow, input: readonly Column[]): Selected[] {
  for (const [name, sqlType, isAccepted] of SYSTEM_TYPE_RULES) {
    const column = input[columnIndex(input, name)];
    if (column && !isAccepted(column.type)) {
      throw new SettingError(['steps'], `"${name}" is ${typeName(column.type)}. Cast it to ${sqlType}.`);
    }
    if (!column && flow.sink.mode === 'upsert') {
      throw new SettingError(
        ['sink', 'mode'],
        `An upsert needs "${name}". For a total or a join, use kind: view. Otherwise select it in a SQL step, or use mode: append.`,
      );
    }
  }
  return SYSTEM_FIELDS.filter((name) => name !== UID_FIELD || flow.sink.keepUid).flatMap((name) => {
    const from = columnIndex(input, name);
    if (from < 0) return [];
    return [
      {
        column: {
          ...at(input, from),
          name,
          type: name === ID_FIELD ? { kind: 'long' } : at(input, from).type,
        },
        from,
      },
    ];
  });
}

function requireDistinctNames(columns: readonly Column[]): void {
  const repeated = columns.find(({ name }, index) => columnIndex(columns, name) !== index);
  if (repeated)
    throw new SettingError(['resultFields'], `Two result fields are named "${repeated.name}". Rename one.`);
}

function keyIndex(columns: readonly Column[], name: string): number {
  if (name === OPERATION_FIELD)
    throw new SettingError(['sink', 'keys'], `"${name}" cannot be a key: a delete would miss its row.`);
  const index = columnIndex(columns, name);
  if (index >= 0) return index;
  const hint = suggestion(
    name,
    columns.map((column) => column.name),
  );
  throw new SettingError(['sink', 'keys'], `The key "${name}" is not among the result fields.${hint}`);
}
