import { getOrCreate } from '../../core/collections.ts';
import type { RowError } from '../../core/errors.ts';
import { tableAddress } from '../../core/namespace.ts';
import type { KafkaRecord } from '../../core/record.ts';
import { TimeZone } from '../../core/values/time-zone.ts';
import { type DecodedMessage, schemaOf } from '../../formats/decoded.ts';
import { Message, orUnreadable } from '../../formats/message.ts';
import { signalledTime } from '../../formats/ums/format.ts';
import { countTuples } from '../../formats/ums/message.ts';
import type { Delivery } from '../flow-batch.ts';
import type { FlowIndex } from './flow-index.ts';
import { type Route, type Routes, route } from './router.ts';
import { labelOf, Routing } from './routing.ts';

/** Gives each record to the Flows that want it, decoded. One is done before the next, so that its parsed body can go. */
export function dispatch(records: readonly KafkaRecord[], flows: FlowIndex): Routing {
  const routing = new Routing();
  for (const record of records) {
    const message = new Message(record);
    const found = route(message, flows);
    const decoded = new Map<string, DecodedMessage | RowError>();
    for (const own of found.routes) {
      const { flow, reader, address, originTable } = own;
      const [content, epoch] = [contentOf(message, own, decoded), reader.decoder.epochOf?.(record)];
      routing.deliver(flow, { record, content, address, originTable, epoch });
    }
    report(message, found, routing);
  }
  return routing;
}

/** Flows that read a message in the same way share what is in `decoded`. */
function contentOf(
  message: Message,
  { takes, reader }: Route,
  decoded: Map<string, DecodedMessage | RowError>,
): Delivery['content'] {
  if (takes === 'whole') return undecoded(message);
  if (typeof takes !== 'string') return takes;
  if (takes === 'nothing' || message.isTombstone) return 'tombstone';
  return getOrCreate(decoded, reader.decodingKey, () => orUnreadable(() => reader.decoder.decode(message)));
}

/** A routing Flow only counts a message's rows, and they all share that message's outcome. */
function undecoded({ bytes }: Message): DecodedMessage {
  const rows = Array.from({ length: Math.max(countTuples(bytes), 1) }, () => []);
  return { columns: schemaOf([]), rows, timeOf: () => undefined };
}

function report(
  message: Message,
  { routes, signals, isControl, address, rowCount }: Routes,
  routing: Routing,
): void {
  const { topic, timestamp } = message.record;
  for (const { kind, namespace, reader } of signals) {
    const eventTime = signalledTime(message, reader?.time.timeZone ?? TimeZone.UTC);
    routing.signal({ kind, namespace: tableAddress(namespace), eventTime, timestamp });
  }
  const label = address && labelOf(address);
  if (routes.length === 0 && !isControl)
    routing.noteUnmatched(
      topic,
      label ?? `topic ${topic}`,
      Math.max(rowCount ?? countTuples(message.bytes), 1),
    );
  else if (label) routing.noteRead(topic, label);
}
