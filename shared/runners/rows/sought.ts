import { at, distinctBy } from '../../core/collections.ts';
import { ConfigurationError, orRowError, RowError } from '../../core/errors.ts';
import { formatNamespace, namespaceOf } from '../../core/namespace.ts';
import { DEFAULT_PROTOCOL, protocolOfKind } from '../../core/protocol.ts';
import { type KafkaRecord, ORIGIN_CLUSTER } from '../../core/record.ts';
import { SYSTEM_FIELDS } from '../../core/row.ts';
import { suggestion } from '../../core/suggest.ts';
import {
  type Column,
  type DataType,
  isNumeric,
  isTemporal,
  isUntyped,
  type Value,
} from '../../core/values/types.ts';
import { type StreamForm, streamFormOf } from '../../engine/origin/stream-form.ts';
import { type KeySet, keyText, plainKeys, spellingsOf } from '../../engine/privacy/key-set.ts';
import type { Mask } from '../../engine/privacy/mask.ts';
import { Reader } from '../../engine/route/reader.ts';
import { rowKey } from '../../engine/row-key.ts';
import type { PipelinePorts } from '../../engine/run-batch.ts';
import { cellReader } from '../../formats/cells.ts';
import { encodeScan } from '../../formats/scan.ts';
import { umsType } from '../../formats/ums/encode.ts';
import type { FlowDefinition } from '../../spec/flow.ts';
import type { RowAt } from './results.ts';

/** All that a project does with one source table. */
export interface RowScope {
  /** A Flow that would read all of the table's messages, and nothing else. It has the origin if that may be read. */
  readonly reader: FlowDefinition;
  /** The Flows that read it, stopped ones too, and the Jobs that take it to tables of their own. */
  readonly writers: readonly Writer[];
  readonly hasBackup: boolean;
  /** The project's Flows that have a lookup, which may be of a copy of this table. */
  readonly lookups: readonly string[];
}

export interface Writer {
  readonly name: string;
  readonly definition: FlowDefinition;
  /** Its tables that get other sources' rows too, each as `sinkIdentity` gives it. */
  readonly sharedTables: readonly string[];
}

/** A row's key, as a person gives it. */
export type GivenKey = Readonly<Record<string, string>>;

/** The rows of a source table that have some keys. */
export class Sought {
  readonly scope: RowScope;
  readonly reader: Reader<FlowDefinition>;
  readonly form: StreamForm | undefined;
  /** In lower case, and in order of name. */
  readonly columns: readonly string[];
  readonly keyCount: number;
  /** Each key in the order of the columns: as it was given, and then in each other spelling of its values. */
  readonly given: readonly (readonly string[])[];
  /** The same in each form in which they may be stored, the present one first. A masked column may have had others. */
  readonly stored: readonly (readonly string[])[];
  /** Those of `stored` that belong to each key of the request. */
  readonly storedByKey: readonly (readonly string[][])[];
  keys: KeySet;

  private constructor(scope: RowScope, keys: readonly GivenKey[], form: StreamForm | undefined) {
    const lowered = keys.map(
      (key) => new Map(Object.entries(key).map(([name, text]) => [name.toLowerCase(), text])),
    );
    const columns = [...(lowered[0]?.keys() ?? [])].sort();
    if (columns.length === 0 || lowered.some((key) => String([...key.keys()].sort()) !== String(columns)))
      throw new ConfigurationError('Give at least one column of the key, and the same columns for each key.');
    this.scope = scope;
    this.reader = new Reader(scope.reader, 'search');
    this.form = form;
    this.columns = columns;
    this.keyCount = keys.length;
    const spellings = lowered.map((key, index) =>
      this.#spellingsOf(
        columns.map((name) => key.get(name) ?? ''),
        index + 1,
      ),
    );
    this.given = distinct(spellings.flat());
    this.storedByKey = spellings.map((own) => distinct(own).flatMap((texts) => this.#storedFormsOf(texts)));
    this.stored = distinct(this.storedByKey.flat());
    this.keys = plainKeys(columns, this.stored);
  }

  /** @throws ConfigurationError for a column that the source does not have, since nothing would be found by it. */
  static async open(scope: RowScope, keys: readonly GivenKey[], ports: PipelinePorts): Promise<Sought> {
    const { source } = scope.reader.flow;
    const showingAll = { ...ports, showsErased: true };
    const formOf = (skipsScans: boolean): Promise<StreamForm | undefined> =>
      streamFormOf(scope.reader, { namespace: source }, showingAll, { skipsScans });
    const sought = new Sought(scope, keys, (await formOf(true)) ?? (await formOf(false)));
    const known = [...(sought.form?.columns.keys() ?? [])].filter((name) => !SYSTEM_FIELDS.includes(name));
    const unknown = sought.form?.isComplete
      ? sought.columns.find((name) => !known.includes(name) && !sought.isMasked(name))
      : undefined;
    if (unknown)
      throw new ConfigurationError(
        `${source} has no column "${unknown}".${suggestion(unknown, known) || ` It has: ${known.join(', ')}.`}`,
      );
    return sought;
  }

  /** The stored keys as values, each once. Where one does not fit its column's type in the stream, that column is text. */
  typed(): { columns: Column[]; rows: Value[][] } {
    const columns = this.columns.map((name, index): Column => {
      const { type = TEXT, sentAs } = this.form?.columns.get(name) ?? {};
      const fits =
        type.kind !== 'null' &&
        this.stored.every((texts) => !(this.#read(type, at(texts, index)) instanceof RowError));
      return fits ? { name, type, sentAs } : { name, type: TEXT };
    });
    const rows = this.stored.map((texts) =>
      columns.map(({ type }, index) => this.#read(type, at(texts, index)) as Value),
    );
    return {
      columns,
      rows: distinctBy(rows, rowKey),
    };
  }

  /** Whether a mask has left a stored record without a column of the keys, or with a hash that `stored` lacks. */
  isHiddenIn({ dropped = [], hashed = [], salts = [] }: KafkaRecord): boolean {
    const isKnown = (salt: string): boolean => this.reader.masks.some((mask) => mask.knowsSalt(salt));
    return this.columns.some(
      (name) =>
        dropped.includes(name) || (hashed.includes(name) && !(this.isMasked(name) && salts.every(isKnown))),
    );
  }

  isMasked(column: string): boolean {
    return this.#maskOf(column) !== undefined;
  }

  #maskOf(column: string): Mask | undefined {
    return this.reader.masks.find((mask) => mask.fateOf(this.reader.source, column));
  }

  #storedFormsOf(texts: readonly string[]): string[][] {
    let keys: string[][] = [[]];
    for (const [index, text] of texts.entries()) {
      const forms = new Set([...(this.#maskOf(at(this.columns, index))?.hashesOf(text) ?? []), text]);
      keys = keys.flatMap((start) => [...forms].map((form) => [...start, form]));
    }
    return keys;
  }

  /** A sink reads 007 as 7, and so must the search of the stored messages. @throws ConfigurationError */
  #spellingsOf(texts: readonly string[], number: number): string[][] {
    const canonical = texts.map((text, index) => {
      const { name, type = TEXT, sentAs } = this.form?.columns.get(at(this.columns, index)) ?? {};
      const value = isNumeric(type) || isTemporal(type) ? this.#read(type, text) : text;
      if (value instanceof RowError && !isUntyped(sentAs))
        throw new ConfigurationError(
          `The "${name}" of key number ${number} is not of that column's type, ${type.kind}. Correct the key.`,
        );
      return value === null || value instanceof RowError ? text : keyText(value, type);
    });
    return [texts, canonical].flatMap(spellingsOf);
  }

  #read(type: DataType, text: string): Value | RowError {
    return orRowError(() => cellReader(umsType(type))(text, this.reader.time));
  }

  /** The rows of a message that deletes the keys. What a Flow makes of them says where their rows are, even if no backup has them. */
  probe(): RowAt[] {
    const { flow } = this.scope.reader;
    const { columns } = this.typed();
    const head = {
      namespace: formatNamespace(namespaceOf(flow.source)),
      columns,
      keys: this.form?.keys ?? this.columns,
      scale: 'offset' as const,
    };
    const value = encodeScan(
      head,
      this.stored.map((texts) => ['0', '1970-01-01 00:00:00', 'd', ...texts]),
    );
    const key = Buffer.from(`${DEFAULT_PROTOCOL}.${head.namespace}`);
    const record = {
      cluster: ORIGIN_CLUSTER,
      topic: '',
      partition: 0,
      offset: 0,
      timestamp: 0,
      key,
      value,
      headers: [],
      hashed: this.columns,
    };
    return this.stored.map((_, row) => ({ record, row }));
  }
}

const TEXT = { kind: 'string' } as const;

function distinct(keys: readonly string[][]): string[][] {
  return distinctBy(keys, (texts) => JSON.stringify(texts));
}

/** For a record that was made here, under a protocol that the Flow takes. */
export function addressedTo({ flow }: FlowDefinition, record: KafkaRecord): KafkaRecord {
  return {
    ...record,
    key: Buffer.from(String(record.key).replace(/^[^.]*/, protocolOfKind(at(flow.protocols, 0)))),
  };
}
