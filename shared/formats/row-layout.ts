import { LRUCache } from 'lru-cache';
import type { Schema } from '../core/changes/change.ts';
import { getOrCreate } from '../core/collections.ts';
import {
  ACTIVE_FIELD,
  ID_FIELD,
  OPERATION_FIELD,
  type Operation,
  SYSTEM_FIELDS,
  TIME_FIELD,
} from '../core/row.ts';
import type { JsonObject } from '../core/values/json.ts';
import type { Untyped } from '../core/values/types.ts';
import { type CellType, inferredType, pinnedType } from './cell-types.ts';
import { type DecodedMessage, type SourceColumn, schemaOf } from './decoded.ts';
import { requireSize } from './limits.ts';
import { untypedType, withDoubt } from './untyped.ts';

/** What is worked out once for all the messages that have the same columns. */

/** Rows as JSON objects, which is how every change format has them. */
export interface LooseRows {
  readonly operation: Operation;
  readonly rows: readonly JsonObject[];
  /** For an update: each row's earlier values, whole or only those that changed. */
  readonly before?: readonly unknown[];
  readonly absent?: Schema['absent'];
  /** The type that the message declares for a column. */
  typeOf?(name: string): CellType | undefined;
  /** How the producer encodes the columns that have no type. */
  readonly untyped?: Untyped;
  gapOf?(name: string, cell: unknown): SourceColumn['gap'];
  readonly cautions?: DecodedMessage['cautions'];
}

/** The columns of one message. `types` and `positions` leave out the system columns. */
export interface Typing {
  readonly schema: Schema;
  readonly types: readonly CellType[];
  readonly positions: ReadonlyMap<string, number>;
}

export interface Slot {
  readonly name: string;
  /** The type that the source gives it. */
  readonly pin: CellType | undefined;
  /** The column has had several names, so a message that lacks this one does not lack the column. */
  readonly isRenamed?: boolean;
}

/** One column's type, in a tree of those that messages have had. A path from the root is a schema. */
interface Branch extends Pick<CellType, 'kind' | 'sentAs'> {
  readonly gap: SourceColumn['gap'];
  readonly next: Branch[];
  schema?: Schema;
}

export const SYSTEM_COLUMNS: readonly SourceColumn[] = [
  { name: ID_FIELD, type: { kind: 'long' } },
  { name: TIME_FIELD, type: { kind: 'datetime' } },
  { name: OPERATION_FIELD, type: { kind: 'string' } },
];

/** A table that a Flow filled has these itself, and the change's own take their place. */
const REPLACED = new Set([...SYSTEM_FIELDS.slice(0, 3), ACTIVE_FIELD]);

/** Without schemas, each pattern of nulls is a path of its own. */
const MAX_BRANCHES = 20_000;
/** A mirror reads all its tables with one source. */
const MAX_LAYOUTS = 1000;

export class RowLayouts {
  readonly #pins: readonly Slot[];
  #known: LRUCache<string, RowLayout> | undefined;
  #last: RowLayout | undefined;

  constructor(pins: readonly Slot[]) {
    this.#pins = pins;
  }

  /** @throws RowError if the rows are too many or too wide. */
  of(rows: readonly JsonObject[]): RowLayout {
    const sent =
      rows.length === 1 ? Object.keys(rows[0] as JsonObject) : [...new Set(rows.flatMap(Object.keys))];
    requireSize(rows.length, sent.length + this.#pins.length);
    if (!this.#last?.isOf(sent)) {
      this.#known ??= new LRUCache({ max: MAX_LAYOUTS });
      this.#last = getOrCreate(this.#known, JSON.stringify(sent), () => new RowLayout(sent, this.#pins));
    }
    return this.#last;
  }
}

class RowLayout {
  readonly #sent: readonly string[];
  readonly #slots: readonly Slot[];
  readonly #positions: ReadonlyMap<string, number>;
  /** The slots are just the columns that were sent. */
  readonly #isAsSent: boolean;
  #roots: Branch[] = [];
  #branches = 0;

  constructor(sent: readonly string[], pins: readonly Slot[]) {
    const lower = (name: string): string => name.toLowerCase();
    const [pinned, names] = [new Map(pins.map((own) => [lower(own.name), own])), new Set(sent.map(lower))];
    this.#sent = sent;
    this.#slots = [
      ...sent.map((name) => ({ name, pin: pinned.get(lower(name))?.pin })),
      ...[...pinned.values()].filter(({ name, isRenamed }) => !isRenamed && !names.has(lower(name))),
    ].filter(({ name }) => !REPLACED.has(lower(name)));
    this.#positions = new Map(this.#slots.map(({ name }, index) => [name, index]));
    this.#isAsSent = this.isOf(this.#slots.map(({ name }) => name));
  }

  isOf(names: readonly string[]): boolean {
    const sent = this.#sent;
    if (names.length !== sent.length) return false;
    for (let index = 0; index < sent.length; index++) if (names[index] !== sent[index]) return false;
    return true;
  }

  /** A new list, with one cell for each column. */
  cellsOf(row: JsonObject, ifAbsent: null | undefined): unknown[] {
    if (this.#isAsSent && this.isOf(Object.keys(row))) return Object.values(row);
    return this.#slots.map(({ name }) => (Object.hasOwn(row, name) ? row[name] : ifAbsent));
  }

  /** @throws RowError */
  typing({ typeOf, gapOf, untyped, absent }: LooseRows, cells: readonly (readonly unknown[])[]): Typing {
    if (this.#branches > MAX_BRANCHES) [this.#roots, this.#branches] = [[], 0];
    const slots = this.#slots;
    const only = cells.length === 1 ? cells[0] : undefined;
    const types = new Array<CellType>(slots.length);
    const path = new Array<Branch>(slots.length);
    let last: Branch | undefined;
    for (let index = 0; index < slots.length; index++) {
      const { name, pin } = slots[index] as Slot;
      const sample = only ? only[index] : (cells.find((own) => own[index] !== null)?.[index] ?? null);
      const declared = pin ? pinnedType(pin, sample) : withDoubt(typeOf?.(name), untyped);
      const usual = declared ?? (untyped ? untypedType(sample, untyped) : inferredType(sample));
      const type = (only && usual.standIn?.(sample)) || usual;
      last = this.#branchAmong(last?.next ?? this.#roots, type, gapOf?.(name, sample));
      types[index] = type;
      path[index] = last;
    }
    const schema = last?.schema && last.schema.absent === absent ? last.schema : this.#schemaOf(path, absent);
    if (last) last.schema = schema;
    return { schema, types, positions: this.#positions };
  }

  #branchAmong(branches: Branch[], { kind, sentAs }: CellType, gap: Branch['gap']): Branch {
    for (const branch of branches)
      if (branch.kind === kind && branch.sentAs === sentAs && branch.gap === gap) return branch;
    this.#branches++;
    const branch = { kind, sentAs, gap, next: [], schema: undefined };
    branches.push(branch);
    return branch;
  }

  #schemaOf(path: readonly Branch[], absent: Schema['absent']): Schema {
    const columns = path.map(({ kind, gap, sentAs }, index) => ({
      name: (this.#slots[index] as Slot).name,
      type: { kind },
      gap,
      sentAs,
    }));
    return schemaOf([...SYSTEM_COLUMNS, ...columns], absent);
  }
}
