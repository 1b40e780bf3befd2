import { getOrCreate } from '../../core/collections.ts';
import { RowError } from '../../core/errors.ts';
import { tableAddress } from '../../core/namespace.ts';
import { type KafkaRecord, UNKNOWN_TOPIC } from '../../core/record.ts';
import { TimeZone } from '../../core/values/time-zone.ts';
import { type DecodedMessage, schemaOf } from '../../formats/decoded.ts';
import { Message, orUnreadable, type Schemas } from '../../formats/message.ts';
import { signalledTime } from '../../formats/ums/format.ts';
import { countTuples } from '../../formats/ums/message.ts';
import type { Delivery } from '../flow-batch.ts';
import { prepareSchemas } from '../schemas/prepare.ts';
import type { SchemaPorts } from '../schemas/schema-finder.ts';
import { FlowIndex } from './flow-index.ts';
import type { Reader } from './reader.ts';
import { type Route, type Routes, route } from './router.ts';
import { type AddressedDelivery, labelOf, Routing } from './routing.ts';

/** Gives each record to the Flows that want it, decoded, once the schemas that the records name are at hand. */
export async function dispatchBatch(
  records: readonly KafkaRecord[],
  flows: FlowIndex,
  ports: SchemaPorts,
): Promise<Routing> {
  const prepared = flows.registries.map(async ({ use, flows: readers }) => {
    const topics = new Set(readers.map(({ topic }) => topic?.toLowerCase()));
    const isRead = ({ topic }: KafkaRecord): boolean =>
      topics.has(undefined) || topic === UNKNOWN_TOPIC || topics.has(topic.toLowerCase());
    return [use.key, await prepareSchemas(records.filter(isRead), use, ports)] as const;
  });
  return dispatch(records, flows, new Map(await Promise.all(prepared)));
}

export async function deliveriesFor(
  flow: Reader,
  records: readonly KafkaRecord[],
  ports: SchemaPorts,
): Promise<AddressedDelivery[]> {
  return (await dispatchBatch(records, new FlowIndex([flow]), ports)).deliveries.get(flow) ?? [];
}

/** One record is done before the next, so that its parsed body can go. */
export function dispatch(
  records: readonly KafkaRecord[],
  flows: FlowIndex,
  registries?: ReadonlyMap<string, Schemas>,
): Routing {
  const routing = new Routing();
  for (const record of records) {
    const message = new Message(record, registries);
    const found = route(message, flows);
    const decoded = new Map<string, Reading>();
    for (const own of found.routes) {
      const { flow, reader, address, originTable } = own;
      const { content, schemas } = readingOf(message.through(reader.registry?.key), own, decoded);
      const epoch = reader.decoder.epochOf?.(record);
      routing.deliver(flow, { record, content, address, originTable, epoch, schemas });
    }
    report(message, found, routing);
  }
  return routing;
}

type Reading = Pick<Delivery, 'content' | 'schemas'>;

/** Flows that read a message in the same way share what is in `decoded`. */
function readingOf(message: Message, { takes, reader }: Route, decoded: Map<string, Reading>): Reading {
  if (takes === 'whole') return { content: undecoded(message) };
  if (typeof takes !== 'string') return { content: takes };
  if (takes === 'nothing' || (message.isTombstone && !reader.format.readsTombstones))
    return { content: 'tombstone' };
  return getOrCreate(decoded, reader.decodingKey, (): Reading => {
    const reading = orUnreadable(() => ({
      schemas: message.schemaPins(),
      content: reader.decoder.decode(message),
    }));
    // A record that could not be read gets no pins, since the registry may have been the wrong one.
    return reading instanceof RowError ? { content: reading } : reading;
  });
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
