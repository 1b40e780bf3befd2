import type { KafkaRecord } from '../core/record.ts';
import { parseDatetime, type TimeSettings } from '../core/values/datetime.ts';
import { type Source, timeSettingsOf } from '../spec/source.ts';
import type { DecodedMessage } from './decoded.ts';
import type { Read } from './format.ts';
import type { Message } from './message.ts';
import { formatOf, makesIds } from './registry.ts';
import { carriesUms, ums } from './ums/format.ts';

/** Reads the messages of one source. */
export class Decoder {
  /** Undefined if the source's messages bring their own ids. */
  readonly epochOf: ((record: KafkaRecord) => number) | undefined;
  readonly #read: Read;

  constructor(source: Source, time = timeSettingsOf(source)) {
    const context = { source, time, epochOf: epochReader(source, timeSettingsOf(source)) };
    const format = formatOf(source);
    const [readOwn, readUms] = [format.reader(context), ums.reader(context)];
    this.epochOf = makesIds(source) ? context.epochOf : undefined;
    // As in the original, UMS can share a namespace with other formats, which is how a table can be loaded at first.
    this.#read = format === ums ? readOwn : (message) => (carriesUms(message) ? readUms : readOwn)(message);
  }

  /** @throws RowError if the message as a whole is unreadable. */
  decode(message: Message): DecodedMessage {
    return this.#read(message);
  }
}

/** Gives each record its epoch, the same in a Job as in the Stream. */
function epochReader({ epoch = 0 }: Source, time: TimeSettings): (record: KafkaRecord) => number {
  if (typeof epoch === 'number') return (record) => record.epoch ?? epoch;
  const startsMs = epoch.map((start) =>
    Number(time.timeZone.epochMicros(parseDatetime(start, time) ?? '') / 1000n),
  );
  return ({ timestamp }) => startsMs.filter((startMs) => startMs <= timestamp).length;
}
