import { getOrCreate, lastResult } from '../../core/collections.ts';
import { type Postponed, RowError } from '../../core/errors.ts';
import { tableAddress } from '../../core/namespace.ts';
import { type KafkaRecord, UNKNOWN_TOPIC } from '../../core/record.ts';
import { TimeZone } from '../../core/values/time-zone.ts';
import { type DecodedMessage, schemaOf } from '../../formats/decoded.ts';
import { Message, orUnreadable, type Schemas } from '../../formats/message.ts';
import { signalledTime } from '../../formats/ums/format.ts';
import { countTuples } from '../../formats/ums/message.ts';
import { readsTopic } from '../../spec/source.ts';
import { type ErasedKeys, type ErasurePorts, erasedKeysOf } from '../privacy/erased-keys.ts';
import { prepareSchemas } from '../schemas/prepare.ts';
import type { SchemaPorts } from '../schemas/schema-finder.ts';
import { FlowIndex } from './flow-index.ts';
import type { Reader } from './reader.ts';
import { type Route, Router, type Routes } from './router.ts';
import { type AddressedDelivery, Routing } from './routing.ts';
import { type Reading, type Screened, screened } from './screen.ts';

/** About a quarter of a millisecond's work. */
const BYTES_BETWEEN_PAUSES = 20_000;

export interface DispatchOptions {
  /** Lets other work in now and then. */
  readonly pause?: () => Promise<unknown>;
  /** Stands for the rows of each message, none of which is decoded. */
  readonly unread?: Postponed;
  /** For a search: the keys to take out, in place of those that have been erased. */
  readonly sought?: ErasedKeys;
}

/** Gives each record to the Flows that want it, decoded, once the schemas that the records name are at hand. */
export async function dispatchBatch(
  records: readonly KafkaRecord[],
  flows: FlowIndex,
  ports: SchemaPorts & ErasurePorts,
  { pause, unread, sought }: DispatchOptions = {},
): Promise<Routing> {
  const prepared = flows.registries.map(async ({ use, flows: readers }) => {
    const isRead = lastResult(
      (topic: string) =>
        topic === UNKNOWN_TOPIC || readers.some(({ definition }) => readsTopic(definition.source, topic)),
    );
    return [
      use.key,
      await prepareSchemas(
        records.filter(({ topic }) => isRead(topic)),
        use,
        ports,
      ),
    ] as const;
  });
  const erased = flows.projects.map(
    async (project) => [project, sought ? [sought] : await erasedKeysOf(project, ports)] as const,
  );
  const [registries, erasures] = await Promise.all([Promise.all(prepared), Promise.all(erased)]);
  const dispatcher = new Dispatcher(
    flows,
    new Map(registries),
    new Map(erasures.filter(([, own]) => own.length > 0)),
  );
  let bytes = 0;
  for (const record of records) {
    dispatcher.dispatch(record, unread);
    bytes += record.value?.length ?? 0;
    if (!pause || bytes < BYTES_BETWEEN_PAUSES) continue;
    bytes = 0;
    await pause();
  }
  return dispatcher.routing;
}

export async function deliveriesFor(
  flow: Reader,
  records: readonly KafkaRecord[],
  ports: SchemaPorts,
): Promise<AddressedDelivery[]> {
  return (await dispatchBatch(records, new FlowIndex([flow]), ports)).deliveries.get(flow) ?? [];
}

/** One record is done before the next, so that its parsed body can go. */
export class Dispatcher {
  readonly routing: Routing = new Routing();
  readonly #router: Router;
  readonly #registries: ReadonlyMap<string, Schemas> | undefined;

  readonly #erasures: ReadonlyMap<string, readonly ErasedKeys[]> | undefined;

  /** `erasures` are by project. */
  constructor(
    flows: FlowIndex,
    registries?: ReadonlyMap<string, Schemas>,
    erasures?: ReadonlyMap<string, readonly ErasedKeys[]>,
  ) {
    this.#erasures = erasures;
    this.#router = new Router(flows);
    this.#registries = registries;
  }

  dispatch(record: KafkaRecord, unread?: Postponed): void {
    const message = new Message(record, this.#registries);
    const found = this.#router.route(message);
    const decoded = found.routes.length > 1 ? new Map<string, Reading>() : undefined;
    for (const own of found.routes) {
      const { flow, reader, address, origin } = own;
      const erased = this.#erasures?.get(flow.definition.project);
      const read = (seen: Message): Reading =>
        unread && own.takes !== 'nothing'
          ? { content: unread }
          : readingOf(seen.through(reader.registry?.key), own, seen === message ? decoded : undefined);
      const shown =
        erased || reader.masks.length > 0 ? this.#screened(message, own, read, erased) : undefined;
      const { content, schemas } = shown ?? read(message);
      const epoch = reader.decoder.epochOf?.(record);
      this.routing.deliver(flow, {
        record: shown?.record ?? record,
        content,
        address,
        origin,
        epoch,
        schemas,
      });
    }
    report(message, found, this.routing);
  }

  #screened(
    message: Message,
    route: Route,
    read: (message: Message) => Reading,
    erased: readonly ErasedKeys[] = [],
  ): Screened {
    const [{ reader, flow }, registries] = [route, this.#registries];
    return screened(message, reader, erased, {
      open: (record) => new Message(record, registries),
      // A backup does not know whose a tombstone is, and so which registry has its key.
      view: (own) => own.through((reader.registry ?? flow.registries[0])?.key),
      read,
      // Neither a routing Flow nor one that skips a record has read its rows.
      rowsIn: (own) =>
        route.takes === 'rows' || (route.takes === 'nothing' && own.isTombstone)
          ? undefined
          : readingOf(own.through(reader.registry?.key), { ...route, takes: 'rows' }, undefined).content,
    });
  }
}

/** Flows that read a message in the same way share what is in `decoded`. */
function readingOf(
  message: Message,
  { takes, reader, origin, address }: Route,
  decoded: Map<string, Reading> | undefined,
): Reading {
  if (message.record.erased && message.isTombstone) return { content: 'tombstone' };
  if (takes === 'whole') return { content: undecoded(message) };
  if (typeof takes !== 'string') return { content: takes };
  if (takes === 'nothing' || (message.isTombstone && !reader.format.readsTombstones))
    return { content: 'tombstone' };
  const table = origin?.at(-1) ?? address?.namespace.table;
  return decoded
    ? getOrCreate(decoded, reader.decodingKey, () => read(message, reader, table))
    : read(message, reader, table);
}

function read(message: Message, { decoder }: Reader, table: string | undefined): Reading {
  const reading = orUnreadable(() => ({
    schemas: message.schemaPins(),
    content: decoder.decode(message, table),
  }));
  // A record that could not be read gets no pins, since the registry may have been the wrong one.
  return reading instanceof RowError ? { schemas: undefined, content: reading } : reading;
}

/** A routing Flow only counts a message's rows, and they all share that message's outcome. */
function undecoded({ bytes }: Message): DecodedMessage {
  const rows = Array.from({ length: Math.max(countTuples(bytes), 1) }, () => []);
  return { columns: schemaOf([]), rows, timeOf: () => undefined };
}

function report(
  message: Message,
  { routes, signals, isControl, label, rowCount }: Routes,
  routing: Routing,
): void {
  const { topic, timestamp } = message.record;
  for (const { kind, namespace, reader } of signals) {
    const eventTime = signalledTime(message, reader?.time.timeZone ?? TimeZone.UTC);
    routing.signal({ kind, namespace: tableAddress(namespace), eventTime, timestamp });
  }
  if (routes.length === 0 && !isControl)
    routing.noteUnmatched(
      topic,
      label ?? `topic ${topic}`,
      Math.max(rowCount ?? countTuples(message.bytes), 1),
    );
  else if (label) routing.noteRead(topic, label);
}
