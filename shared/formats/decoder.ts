import { LRUCache } from 'lru-cache';
import { getOrCreate } from '../core/collections.ts';
import { isScanned, type KafkaRecord } from '../core/record.ts';
import { parseDatetime, type TimeSettings } from '../core/values/datetime.ts';
import { renamesOf } from '../spec/renames.ts';
import { type Source, timeSettingsOf } from '../spec/source.ts';
import { type DecodedMessage, ERASED_ROW } from './decoded.ts';
import type { Read } from './format.ts';
import type { Parsed } from './json-message.ts';
import type { Message } from './message.ts';
import { formatOf, makesIds } from './registry.ts';
import { renamer } from './renamed.ts';
import { asScan } from './scan.ts';
import { carriesUms, ums } from './ums/format.ts';

const MAX_TABLES = 1000;

/** Reads the messages of one source. */
export class Decoder {
  /** Undefined if the source's messages bring their own ids. */
  readonly epochOf: ((record: Pick<KafkaRecord, 'timestamp' | 'epoch'>) => number) | undefined;
  readonly #read: Read;
  readonly #renames: Source['renames'];
  readonly #renamers = new LRUCache<string, ReturnType<typeof renamer>>({ max: MAX_TABLES });

  constructor(source: Source, time = timeSettingsOf(source)) {
    const context = { source, time, epochOf: epochReader(source, timeSettingsOf(source)) };
    const format = formatOf(source);
    const [readOwn, readUms] = [format.reader(context), ums.reader(context)];
    this.#renames = source.renames;
    this.epochOf = makesIds(source) ? context.epochOf : undefined;
    // As in the original, UMS can share a namespace with other formats, which is how a table can be loaded at first.
    this.#read = format === ums ? readOwn : (message) => (carriesUms(message) ? readUms : readOwn)(message);
  }

  /** `table` is the origin's name for the message's table. @throws RowError if the message as a whole is unreadable. */
  decode(message: Message, table = ''): DecodedMessage {
    const decoded = asRecorded(this.#read(message), message);
    if (!this.#renames) return decoded;
    return getOrCreate(this.#renamers, table, () => renamer(renamesOf(this.#renames, table)))(decoded);
  }
}

/** What the record says of its rows, and its bytes do not. */
function asRecorded(decoded: DecodedMessage, message: Message): DecodedMessage {
  const { erased } = message.record;
  const own = isScanned(message.record) ? asScan(decoded, message.head as Parsed) : decoded;
  if (!erased?.rows) return own;
  const blanked = new Set(erased.rows);
  return { ...own, rows: own.rows.map((row, position) => (blanked.has(position) ? ERASED_ROW : row)) };
}

/** Gives each record its epoch, the same in a Job as in the Stream. */
function epochReader({ epoch = 0 }: Source, time: TimeSettings): NonNullable<Decoder['epochOf']> {
  if (typeof epoch === 'number') return (record) => record.epoch ?? epoch;
  const startsMs = epoch.map((start) =>
    Number(time.timeZone.epochMicros(parseDatetime(start, time) ?? '') / 1000n),
  );
  return ({ timestamp }) => startsMs.filter((startMs) => startMs <= timestamp).length;
}
