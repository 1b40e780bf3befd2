import type { Order } from '../core/changes/order.ts';
import { RowError } from '../core/errors.ts';
import type { KafkaRecord } from '../core/record.ts';
import type { Operation } from '../core/row.ts';
import type { Source } from '../spec/source.ts';
import { isObject, type JsonObject } from './json-message.ts';
import type { LooseRows } from './loose-rows.ts';

/** What routing needs to know of a message. */
export interface Envelope {
  /** `control` carries no rows and calls for nothing, like DDL or the end of a transaction. */
  readonly kind: 'rows' | 'control' | 'heartbeat';
  /** From the database down to the table, in lower case. Empty if it is about no table. */
  readonly origin: readonly string[];
  readonly isSnapshot?: boolean;
  readonly rowCount?: number;
}

export interface ChangeSet extends LooseRows {
  /** When the change was made, as a date or an epoch. Kafka's timestamp serves if it is absent or zero. */
  readonly time: unknown;
  /** Its place in the database's log. @throws RowError */
  readonly place?: () => LogPlace;
  /** That place orders a row's changes, so it is used unless the source says otherwise. */
  readonly isPlaceReliable?: boolean;
  /** What holds whether its id comes from that place or from its Kafka offset. */
  readonly order?: Omit<Order, 'scale'>;
  /** The columns of the source table's key, if the message says. It must not keep the message alive. */
  readonly keyNames?: () => readonly string[] | undefined;
}

export interface LogPlace {
  readonly position: bigint;
  readonly order: Order;
}

export interface ReadContext {
  readonly record: KafkaRecord;
  readonly source: Source;
}

export interface ChangeFormat {
  /** What a message has to look like, for the error about one that does not. */
  readonly expected: string;
  /** The bits below the Kafka offset that number a message's rows. */
  readonly rowBits?: number;
  /** Undefined if the message is not of this format. It does not throw. */
  recognize(body: JsonObject): Envelope | undefined;
  /** For a message whose envelope says `rows`. @throws RowError */
  read(body: JsonObject, context: ReadContext): ChangeSet;
}

export function originOf(...parts: unknown[]): string[] {
  return parts.flatMap((part) => (typeof part === 'string' && part !== '' ? [part.toLowerCase()] : []));
}

export function wordOf(value: unknown): string {
  return typeof value === 'string' ? value.toLowerCase() : '';
}

/** MySQL's minimal row images leave out what an update did not change, and nothing in the message says so. */
export function absentInUpdate(operation: Operation, { partialUpdates }: Source): LooseRows['absent'] {
  return operation === 'u' && partialUpdates ? 'unchanged' : undefined;
}

export function listedNames(value: unknown): ChangeSet['keyNames'] {
  const names = Array.isArray(value) && value.length > 0 ? value.map(String) : undefined;
  return () => names;
}

export function requireRow(value: unknown, field: string): JsonObject {
  if (isObject(value)) return value;
  throw new RowError(
    'NO_ROW',
    `The message's "${field}" is not an object of columns. Mend it and send it again.`,
  );
}

/** To pass over it would leave rows in the sink that the source no longer has. */
export const TRUNCATED = new RowError(
  'TRUNCATE',
  "The source table was truncated, and a Flow cannot delete rows that it is not told of. Delete the sink's rows from before this message, then discard it.",
);

export function unknownOperation(field: string, known: Iterable<string>): RowError {
  return new RowError('BAD_OPERATION', `The message's "${field}" is not one of: ${[...known].join(', ')}.`);
}

export function wrongFormat({ expected }: ChangeFormat): RowError {
  return new RowError(
    'WRONG_FORMAT',
    `The message does not fit the source's format. It has to be ${expected}.`,
  );
}
