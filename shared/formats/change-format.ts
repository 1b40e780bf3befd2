import { inEpoch, type Order } from '../core/changes/order.ts';
import { Truncation } from '../core/changes/truncation.ts';
import { epochStart, NO_POSITION, versionOf } from '../core/changes/versions.ts';
import { RowError } from '../core/errors.ts';
import { DEFAULT_PROTOCOL, HEARTBEAT_PROTOCOL, INITIAL_PROTOCOL } from '../core/protocol.ts';
import type { KafkaRecord } from '../core/record.ts';
import type { Operation } from '../core/row.ts';
import { isObject, type JsonObject } from '../core/values/json.ts';
import { detached } from '../core/values/text.ts';
import type { Remark } from '../spec/remarks.ts';
import { engineSettings, type Source } from '../spec/source.ts';
import type { DecodedMessage } from './decoded.ts';
import type { Envelope, Format, ReadContext } from './format.ts';
import { columnsSetting, RowReader, type WithColumns } from './loose-rows.ts';
import type { Message } from './message.ts';
import type { LooseRows } from './row-layout.ts';
import { eventTimeOf } from './unix-time.ts';

/** The base of the formats in which a producer sends a database's changes as JSON. */

/** What a message is, as far as that shows without reading its rows. */
export interface Recognition {
  /** `control` carries no rows and calls for nothing, like DDL or the end of a transaction. */
  readonly kind: 'rows' | 'control' | 'heartbeat';
  /** From the database down to the table, in lower case. Empty if it is about no table. */
  readonly origin: readonly string[];
  readonly isSnapshot?: boolean;
  readonly rowCount?: number;
}

export interface ChangeSet {
  readonly content: LooseRows | 'truncate';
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

export interface ChangeContext<Own> {
  readonly record: KafkaRecord;
  readonly key: Message['keyReader'];
  readonly source: Source & WithColumns & Own;
}

interface ChangeFormat<Own> extends Omit<Format<Own>, 'tableFrom' | 'peek' | 'reader'> {
  /** What a message has to look like, for the error about one that does not. */
  readonly expected: string;
  /** The bits below the Kafka offset that number a message's rows. */
  readonly rowBits?: number;
  /** Undefined if the message is not of this format. It does not throw. */
  recognize(body: JsonObject): Recognition | undefined;
  /** For a message that it has recognized as `rows`. @throws RowError */
  read(body: JsonObject, context: ChangeContext<Own>): ChangeSet;
}

const COMMON_SETTINGS = {
  columns: columnsSetting,
  ...engineSettings.pick({ table: true, idFrom: true, epoch: true }).shape,
};

export function changeFormat<Own>(declared: ChangeFormat<Own>): Format<WithColumns & Own> {
  const { expected, rowBits = 0, recognize, read, ...description } = declared;
  const problem = `The message does not fit the source's format. It has to be ${expected}.`;
  const wrongFormat = new RowError('WRONG_FORMAT', problem);
  return {
    ...description,
    settings: { ...COMMON_SETTINGS, ...declared.settings },
    tableFrom: 'origin',

    peek(message) {
      const recognition = recognize(message.value.body);
      if (!recognition) throw wrongFormat;
      return envelopeOf(recognition);
    },

    reader(context) {
      const decode = changeDecoder(context, rowBits);
      return ({ record, value, keyReader: key }) => {
        if (recognize(value.body)?.kind !== 'rows') throw wrongFormat;
        return decode(read(value.body, { record, key, source: context.source }), record);
      };
    },
  };
}

/** Gives a message's changes their ids, event times and types. */
export function changeDecoder(
  { source, time, epochOf }: ReadContext<WithColumns>,
  rowBits = 0,
): (change: ChangeSet, record: KafkaRecord) => DecodedMessage {
  const rows = new RowReader(source, time);
  return (change, record) => {
    const epoch = epochOf(record);
    const place = logPlace(change, source);
    const order = orderOf(change.order, place?.order);
    const eventTime = eventTimeOf(change.time, record, time);
    const versionAt = versionsFrom(epoch, place?.position, record, rowBits);
    if (change.content === 'truncate') {
      const lagSeconds = Math.ceil(record.timestamp / 1000) - time.timeZone.epochSeconds(eventTime);
      throw new Truncation({ version: versionAt(0), time: eventTime, scale: order.scale, lagSeconds });
    }
    return rows.read(change.content, {
      eventTime,
      versionAt,
      order: epoch === 0 ? order : inEpoch(order, (position) => epochStart(epoch) + position),
      keyNames: change.keyNames,
    });
  };
}

/** Member by member, since spreading objects costs as much as reading the row. */
function orderOf(own: ChangeSet['order'], inLog: Order | undefined): Order {
  return {
    scale: inLog?.scale ?? 'offset',
    sentMs: inLog?.sentMs ?? own?.sentMs,
    snapshot: inLog?.snapshot ?? own?.snapshot,
    committedAfter: inLog?.committedAfter ?? own?.committedAfter,
    shared: inLog?.shared ?? own?.shared,
    leavesKey: inLog?.leavesKey ?? own?.leavesKey,
  };
}

/** Apart, so that the closure does not keep the parsed message alive. */
function versionsFrom(
  epoch: number,
  position: bigint | undefined,
  record: KafkaRecord,
  rowBits: number,
): (row: number) => bigint {
  return (row) => versionOf(epoch, position ?? offsetPosition(record, row, rowBits));
}

function envelopeOf({ kind, origin, isSnapshot, rowCount }: Recognition): Envelope {
  const protocol =
    kind === 'heartbeat' ? HEARTBEAT_PROTOCOL : isSnapshot ? INITIAL_PROTOCOL : DEFAULT_PROTOCOL;
  return { protocol, origin, isControl: kind !== 'rows', rowCount };
}

function logPlace({ place, isPlaceReliable }: ChangeSet, { idFrom }: Source): LogPlace | undefined {
  if (idFrom === 'offset' || (idFrom !== 'position' && !isPlaceReliable)) return undefined;
  if (!place) throw NO_POSITION;
  return place();
}

function offsetPosition({ offset }: KafkaRecord, row: number, rowBits: number): bigint {
  return (BigInt(offset) << BigInt(rowBits)) + BigInt(Math.min(row + 1, 2 ** rowBits - 1));
}

/** The `settingsProblems` of a format whose messages have no log position. */
export function withoutPositions({ idFrom, format }: Source): Remark[] {
  const message = `A ${format} message has no position that orders a row's changes. Use offset.`;
  return idFrom === 'position' ? [{ path: ['idFrom'], message }] : [];
}

let last: { readonly parts: readonly unknown[]; readonly origin: readonly string[] } = {
  parts: [],
  origin: [],
};

/** Messages about one table mostly come in runs, and then share one list. */
export function originOf(...parts: unknown[]): readonly string[] {
  if (parts.length === last.parts.length && parts.every((part, index) => part === last.parts[index]))
    return last.origin;
  const origin = parts.flatMap((part) =>
    typeof part === 'string' && part !== '' ? [detached(part.toLowerCase())] : [],
  );
  last = { parts, origin };
  return origin;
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

export function unknownOperation(field: string, known: Iterable<string>): RowError {
  return new RowError('BAD_OPERATION', `The message's "${field}" is not one of: ${[...known].join(', ')}.`);
}
