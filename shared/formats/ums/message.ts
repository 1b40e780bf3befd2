import type { Address } from '../../core/address.ts';
import { at, lastResult } from '../../core/collections.ts';
import { RowError } from '../../core/errors.ts';
import { parseNamespace } from '../../core/namespace.ts';
import { DEFAULT_PROTOCOL, protocolKind } from '../../core/protocol.ts';
import { isOperation, OPERATION_FIELD, TIME_FIELD } from '../../core/row.ts';
import { parseDatetime, type TimeSettings } from '../../core/values/datetime.ts';
import { isObject, type JsonObject } from '../../core/values/json.ts';
import { detached } from '../../core/values/text.ts';
import type { Value } from '../../core/values/types.ts';
import { type CellReader, cellReader, cellText } from '../cells.ts';
import { type DecodedMessage, fieldError, oldestTimeIn } from '../decoded.ts';
import type { Parsed } from '../json-message.ts';
import { requireSize } from '../limits.ts';
import { readSchema, type UmsColumn } from './schema.ts';

export function protocolOf({ protocol }: JsonObject): string {
  const type = isObject(protocol) ? protocol.type : undefined;
  return typeof type === 'string' ? type.trim().toLowerCase() : DEFAULT_PROTOCOL;
}

/**
 * Where the body says that it belongs; undefined if it names no namespace.
 * @throws RowError if it names a malformed one.
 */
export function bodyAddress(body: JsonObject): Address | undefined {
  const text = schemaIn(body).namespace ?? body.namespace ?? '';
  if (text === '') return undefined;
  const namespace = typeof text === 'string' ? namespaceIn(text) : undefined;
  if (!namespace)
    throw new RowError('BAD_NAMESPACE', 'The message\'s "schema.namespace" needs four or seven parts.');
  return { protocol: protocolOf(body), namespace };
}

const namespaceIn = lastResult((text: string) => parseNamespace(detached(text).trim().toLowerCase()));

/** Whether a namespace in the body would be meant as its address. */
export function isPlainlyAddressed(body: JsonObject): boolean {
  const hasProtocol =
    isObject(body.protocol) && typeof body.protocol.type === 'string' && protocolKind(protocolOf(body));
  return (
    Boolean(hasProtocol) ||
    isUms(body) ||
    (typeof body.namespace === 'string' && body.namespace.endsWith('.*.*.*'))
  );
}

export function isUms(body: JsonObject): boolean {
  const { fields } = schemaIn(body);
  return Array.isArray(fields) && hasTime(fields);
}

const hasTime = lastResult((fields: unknown[]) =>
  fields.some(
    (field) => isObject(field) && typeof field.name === 'string' && field.name.toLowerCase() === TIME_FIELD,
  ),
);

/** @throws RowError if the message as a whole is unreadable. */
export function decodeUms(message: Parsed, settings: TimeSettings): DecodedMessage {
  const columns = columnsOf(message.body);
  const tuples = tuplesOf(message.body);
  requireSize(tuples.length, 0);
  const rows = tuples.map(tupleReader(columns, settings));
  const timeIndex = timeIndexOf(columns);
  const salvaged = new Map<number, string | undefined>();
  rows.forEach((row, position) => {
    if (row instanceof RowError) salvaged.set(position, salvageTime(tuples[position], timeIndex, settings));
  });
  return decodedRows(columns, rows, salvaged);
}

/** @throws RowError */
export function columnsOf(body: JsonObject): readonly UmsColumn[] {
  return readSchema(schemaIn(body).fields);
}

export function timeIndexOf(columns: readonly UmsColumn[]): number {
  return columns.findIndex(({ name }) => name === TIME_FIELD);
}

export function readersOf(columns: readonly UmsColumn[]): CellReader[] {
  return columns.map(({ name, type }) => (name === OPERATION_FIELD ? readOperation : cellReader(type.kind)));
}

function schemaIn({ schema }: JsonObject): JsonObject {
  return isObject(schema) ? schema : {};
}

/** How many rows a message holds, for counting those that no Flow wants without decoding them. */
export function countTuples(bytes: Buffer): number {
  // Inside a JSON string the quotes would be escaped, so only real keys match.
  return bytes.toString('latin1').match(/"tuple"\s*:/g)?.length ?? 0;
}

/** Apart from `decodeUms`, so that the closure does not keep the parsed JSON alive. */
export function decodedRows(
  columns: readonly UmsColumn[],
  rows: DecodedMessage['rows'],
  salvagedTimes?: ReadonlyMap<number, string | undefined>,
): DecodedMessage {
  const timeIndex = timeIndexOf(columns);
  const timeOf = (position: number): string | undefined => {
    const row = rows[position];
    return Array.isArray(row) ? (row[timeIndex] as string) : salvagedTimes?.get(position);
  };
  return { columns, rows, timeOf, oldestTime: oldestTimeIn({ rows, timeOf }) };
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
  const misspelt =
    body.payload === undefined && Object.keys(body).find((key) => key.trim().toLowerCase() === 'payload');
  if (misspelt)
    throw new RowError('NOT_UMS', `The message has "${misspelt}". Write "payload", in lower case.`);
  const payload = body.payload ?? [];
  if (!Array.isArray(payload)) {
    throw new RowError('NOT_UMS', 'The message\'s "payload" must be a list of {"tuple": [...]} objects.');
  }
  return payload.map((entry) => entry?.tuple);
}

function tupleReader(
  columns: readonly UmsColumn[],
  settings: TimeSettings,
): (tuple: unknown) => Value[] | RowError {
  const [readers, timeIndex] = [readersOf(columns), timeIndexOf(columns)];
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
      return fieldError(at(columns, index), error);
    }
    if (values[timeIndex] !== null) return values;
    return new RowError('BAD_VALUE', `Field "${TIME_FIELD}" is null, but every row needs its event time.`);
  };
}

function readOperation(text: string): string {
  const operation = isOperation(text) ? text : text.trim().toLowerCase();
  if (!isOperation(operation)) throw new RowError('BAD_VALUE', 'is not i, u, d or b');
  return operation;
}
