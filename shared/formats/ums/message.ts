import { at } from '../../collections.ts';
import { RowError } from '../../errors.ts';
import { parseNamespace } from '../../model/namespace.ts';
import { DEFAULT_PROTOCOL } from '../../model/protocol.ts';
import { isOperation, MAX_ROWS_PER_MESSAGE, OPERATION_FIELD, TIME_FIELD } from '../../model/row.ts';
import type { Column, Value } from '../../values/types.ts';
import { isObject, messageText, parseJson, parseJsonExactly } from '../json.ts';
import type { Address } from '../kafka-key.ts';
import { cellReader, cellText, mayBeRounded } from './cells.ts';
import { parseDatetime, type TimeSettings } from './datetime.ts';
import { readSchema, type UmsColumn } from './schema.ts';

export interface DecodedMessage {
  readonly columns: readonly Column[];
  /** One entry per tuple, in order. A bad tuple does not spoil its neighbours. */
  readonly rows: readonly (Value[] | RowError)[];
  /** A row's `ums_ts_`, which can often be read even when the row as a whole cannot. */
  timeOf(position: number): string | undefined;
}

/** A message whose JSON has been read, once, for both routing and decoding. */
export class UmsMessage {
  readonly #text: string;
  readonly #body: Record<string, unknown>;

  /** @throws RowError if the bytes are not a JSON object. */
  constructor(bytes: Buffer) {
    this.#text = messageText(bytes);
    const body = parseJson(this.#text);
    if (!isObject(body)) throw new RowError('NOT_UMS', 'The message is not a JSON object, so it is not UMS.');
    this.#body = body;
  }

  get protocol(): string {
    const type = isObject(this.#body.protocol) ? this.#body.protocol.type : undefined;
    return typeof type === 'string' ? type.trim().toLowerCase() : DEFAULT_PROTOCOL;
  }

  /**
   * Where the body says that it belongs; undefined if it names no namespace.
   * @throws RowError if it names a malformed one.
   */
  address(): Address | undefined {
    const text = this.#schema.namespace ?? this.#body.namespace ?? '';
    if (text === '') return undefined;
    const namespace = typeof text === 'string' ? parseNamespace(text.trim().toLowerCase()) : undefined;
    if (!namespace) {
      throw new RowError('BAD_NAMESPACE', 'The message\'s "schema.namespace" needs four or seven parts.');
    }
    return { protocol: this.protocol, namespace };
  }

  /** @throws RowError if the message as a whole is unreadable. */
  decode(settings: TimeSettings): DecodedMessage {
    const columns = readSchema(this.#schema.fields);
    let tuples = tuplesOf(this.#body);
    if (tuples.some((tuple) => hasRoundedCell(tuple, columns))) {
      tuples = tuplesOf(parseJsonExactly(this.#text) as Record<string, unknown>);
    }
    const readTuple = tupleReader(columns, settings);
    const rows = tuples.map(readTuple);
    const timeIndex = columns.findIndex(({ name }) => name === TIME_FIELD);
    const salvaged = new Map<number, string | undefined>();
    for (const [position, row] of rows.entries()) {
      if (row instanceof RowError) salvaged.set(position, salvageTime(tuples[position], timeIndex, settings));
    }
    return { columns, rows, timeOf: timeReader(rows, timeIndex, salvaged) };
  }

  get #schema(): Record<string, unknown> {
    return isObject(this.#body.schema) ? this.#body.schema : {};
  }
}

/** How many rows a message holds, for counting those that no Flow wants without decoding them. */
export function countTuples(bytes: Buffer): number {
  // Inside a JSON string the quotes would be escaped, so only real keys match.
  return bytes.toString('latin1').match(/"tuple"\s*:/g)?.length ?? 0;
}

/** Apart from `decode`, so that the closure does not keep the parsed JSON alive. */
function timeReader(
  rows: DecodedMessage['rows'],
  timeIndex: number,
  salvaged: ReadonlyMap<number, string | undefined>,
): DecodedMessage['timeOf'] {
  return (position) => {
    const row = rows[position];
    return Array.isArray(row) ? (row[timeIndex] as string) : salvaged.get(position);
  };
}

function salvageTime(tuple: unknown, timeIndex: number, settings: TimeSettings): string | undefined {
  try {
    return (
      parseDatetime(String((tuple as unknown[])[timeIndex]), { ...settings, subMicroseconds: 'truncate' }) ??
      undefined
    );
  } catch {
    return undefined;
  }
}

function tuplesOf(body: Record<string, unknown>): unknown[] {
  const payload = body.payload ?? [];
  if (!Array.isArray(payload)) {
    throw new RowError('NOT_UMS', 'The message\'s "payload" must be a list of {"tuple": [...]} objects.');
  }
  if (payload.length > MAX_ROWS_PER_MESSAGE) {
    throw new RowError('TOO_MANY_ROWS', `A message holds at most ${MAX_ROWS_PER_MESSAGE} rows. Split it.`);
  }
  return payload.map((entry) => entry?.tuple);
}

function hasRoundedCell(tuple: unknown, columns: readonly UmsColumn[]): boolean {
  if (!Array.isArray(tuple) || tuple.length !== columns.length) return false;
  return tuple.some(
    (cell, index) => typeof cell !== 'string' && mayBeRounded(cell, at(columns, index).type.kind),
  );
}

function tupleReader(
  columns: readonly UmsColumn[],
  settings: TimeSettings,
): (tuple: unknown) => Value[] | RowError {
  const readers = columns.map(({ name, type }) =>
    name === OPERATION_FIELD ? readOperation : cellReader(type.kind),
  );
  const timeIndex = columns.findIndex(({ name }) => name === TIME_FIELD);
  return (tuple) => {
    if (!Array.isArray(tuple)) return new RowError('BAD_TUPLE', 'A "payload" entry has no "tuple" list.');
    if (tuple.length !== columns.length) {
      const counts = `${tuple.length} values, but the schema has ${columns.length} fields`;
      return new RowError('BAD_TUPLE', `The tuple has ${counts}. Send one value per field.`);
    }
    const values: Value[] = new Array(tuple.length);
    let index = 0;
    try {
      for (; index < tuple.length; index++) {
        const cell: unknown = tuple[index];
        const text =
          typeof cell === 'string' || cell === null ? cell : cellText(cell, at(columns, index).type.kind);
        values[index] = text === null ? null : at(readers, index)(text, settings);
      }
    } catch (error) {
      if (!(error instanceof RowError)) throw error;
      return fieldError(at(columns, index), error);
    }
    if (values[timeIndex] !== null) return values;
    return new RowError('BAD_VALUE', `Field "${TIME_FIELD}" is null, but every row needs its event time.`);
  };
}

function fieldError({ name, type }: UmsColumn, cause: RowError): RowError {
  const problem = cause.code === 'BAD_VALUE' ? `${cause.message}.` : `cannot be read. ${cause.message}`;
  return new RowError('BAD_VALUE', `Field "${name}" (${type.kind}) ${problem}`);
}

function readOperation(text: string): string {
  const operation = isOperation(text) ? text : text.trim().toLowerCase();
  if (!isOperation(operation)) throw new RowError('BAD_VALUE', 'is not i, u, d or b');
  return operation;
}
