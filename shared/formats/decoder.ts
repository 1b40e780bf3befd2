import { inEpoch, type Order } from '../core/changes/order.ts';
import { epochReader, epochStart, NO_POSITION, versionOf } from '../core/changes/versions.ts';
import type { KafkaRecord } from '../core/record.ts';
import type { TimeSettings } from '../core/values/datetime.ts';
import { Decimal } from '../core/values/decimal.ts';
import { type Source, timeSettingsOf } from '../spec/source.ts';
import { type CellType, namedType } from './cell-types.ts';
import { type ChangeFormat, type ChangeSet, type LogPlace, wrongFormat } from './change-format.ts';
import { type DecodedMessage, fieldError } from './decoded.ts';
import { extensionReader } from './json/read.ts';
import { type JsonMessage, textOf } from './json-message.ts';
import { decodeLooseRows, type Pin } from './loose-rows.ts';
import { changeFormatOf } from './registry.ts';
import { decodeCompactUms } from './ums/compact.ts';
import { decodeUms, isUms } from './ums/message.ts';
import { datetimeOfEpoch, parseMoment } from './unix-time.ts';

/** Reads the messages of one source. */
export class Decoder {
  readonly epochOf: (record: KafkaRecord) => number;
  readonly #source: Source;
  readonly #time: TimeSettings;
  readonly #pins: ReadonlyMap<string, Pin>;
  #readExtension: ReturnType<typeof extensionReader> | undefined;

  constructor(source: Source, time = timeSettingsOf(source)) {
    this.#source = source;
    this.#time = time;
    this.epochOf = epochReader(source, timeSettingsOf(source));
    const pins = Object.entries(source.columns ?? {});
    this.#pins = new Map(
      pins.map(([name, type]) => [name.toLowerCase(), { name, type: namedType(type) as CellType }]),
    );
  }

  /** The same as `decode`, and faster, for those messages that need no parsing as JSON. */
  decodeQuickly(bytes: Buffer): DecodedMessage | undefined {
    return this.#source.format === 'ums' ? decodeCompactUms(bytes, this.#time) : undefined;
  }

  /** @throws RowError if the message as a whole is unreadable. */
  decode(message: JsonMessage, record: KafkaRecord): DecodedMessage {
    const { format } = this.#source;
    const changeFormat = changeFormatOf(format);
    // As in the original, UMS can share a namespace with other formats, which is how a table can be loaded at first.
    if (format === 'ums' || isUms(message.body)) return decodeUms(message, this.#time);
    return changeFormat
      ? this.#decodeChange(changeFormat, message, record)
      : this.#decodeJson(message, record);
  }

  #decodeChange(format: ChangeFormat, message: JsonMessage, record: KafkaRecord): DecodedMessage {
    if (format.recognize(message.body)?.kind !== 'rows') throw wrongFormat(format);
    const change = format.read(message.exact, { record, source: this.#source });
    const [epoch, place] = [this.epochOf(record), this.#logPlace(change)];
    const { rowBits = 0 } = format;
    const versionAt = (row: number): bigint =>
      versionOf(
        epoch,
        place?.position ??
          (BigInt(record.offset) << BigInt(rowBits)) + BigInt(Math.min(row + 1, 2 ** rowBits - 1)),
      );
    const eventTime = this.#eventTime(change.time, record);
    const order: Order = { scale: 'offset', ...change.order, ...place?.order };
    return {
      ...decodeLooseRows(change, { eventTime, time: this.#time, pins: this.#pins, versionAt }),
      order: epoch === 0 ? order : inEpoch(order, (position) => epochStart(epoch) + position),
      keyNames: change.keyNames,
    };
  }

  #logPlace({ place, isPlaceReliable }: ChangeSet): LogPlace | undefined {
    const { idFrom } = this.#source;
    if (idFrom === 'offset' || (idFrom !== 'position' && !isPlaceReliable)) return undefined;
    if (!place) throw NO_POSITION;
    return place();
  }

  #decodeJson({ exact }: JsonMessage, record: KafkaRecord): DecodedMessage {
    const { schema } = this.#source;
    const version = (): bigint => versionOf(this.epochOf(record), BigInt(record.offset));
    const arrival = (): string => this.#eventTime(undefined, record);
    if (!schema) {
      const context = { eventTime: arrival(), time: this.#time, pins: this.#pins, versionAt: version };
      return decodeLooseRows({ operation: 'i', rows: [exact], absent: 'null' }, context);
    }
    this.#readExtension ??= extensionReader(schema, this.#time);
    return this.#readExtension(exact, { version, arrival });
  }

  /** An event time is no value of the row, so its nanoseconds may go. Kafka writes -1 for no timestamp. */
  #eventTime(written: unknown, { timestamp }: KafkaRecord): string {
    const time = { ...this.#time, subMicroseconds: 'truncate' } as const;
    try {
      const own = written ? parseMoment(textOf(written), time) : null;
      return own ?? datetimeOfEpoch(new Decimal(BigInt(Math.max(Math.trunc(timestamp), 0))), 'millis', time);
    } catch (error) {
      throw fieldError({ name: 'ums_ts_', type: { kind: 'datetime' } }, error);
    }
  }
}
