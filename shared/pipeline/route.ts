import { getOrCreate } from '../collections.ts';
import { RowError } from '../errors.ts';
import type { Address } from '../formats/kafka-key.ts';
import { countTuples, UmsMessage } from '../formats/ums/message.ts';
import { formatNamespace, namesOneTable, tableAddress } from '../model/namespace.ts';
import { PROTOCOLS, protocolKind, type SignalKind } from '../model/protocol.ts';
import type { KafkaRecord } from '../model/record.ts';
import { TIME_FIELD } from '../model/row.ts';
import type { Signal } from '../storage/signal-log.ts';
import { TimeZone } from '../values/time-zone.ts';
import { columnIndex } from '../values/types.ts';
import type { CompiledFlow } from './compiled-flow.ts';
import type { Delivery } from './flow-batch.ts';
import type { FlowIndex } from './flow-index.ts';
import { IncomingRecord, orRowError } from './incoming-record.ts';

export interface Routing {
  readonly deliveries: ReadonlyMap<CompiledFlow, readonly Delivery[]>;
  /** The latest of each kind for each table. */
  readonly signals: readonly Signal[];
  /** The rows that no Flow wanted, by `protocol.namespace`, or by topic if they had no address. */
  readonly unmatched: ReadonlyMap<string, number>;
}

const NO_NAMESPACE = new RowError(
  'NO_NAMESPACE',
  'The message names no namespace, and several are read. Give it a key or a "schema.namespace".',
);
const UNKNOWN_PROTOCOL = new RowError(
  'UNKNOWN_PROTOCOL',
  `The message's "protocol.type" must be one of: ${PROTOCOLS.join(', ')}.`,
);

/** Gives each record to the Flows that want it, decoded. */
export function route(records: readonly KafkaRecord[], flows: FlowIndex): Routing {
  const router = new Router(flows);
  for (const record of records) router.route(new IncomingRecord(record));
  return {
    deliveries: router.deliveries,
    signals: [...router.signals.values()],
    unmatched: router.unmatched,
  };
}

class Router {
  readonly deliveries = new Map<CompiledFlow, Delivery[]>();
  readonly signals = new Map<string, Signal>();
  readonly unmatched = new Map<string, number>();
  readonly #flows: FlowIndex;

  constructor(flows: FlowIndex) {
    this.#flows = flows;
  }

  route(incoming: IncomingRecord): void {
    const address = incoming.address();
    if (address === undefined || address instanceof RowError) this.#routeByTopic(incoming, address);
    else this.#routeTo(address, incoming, this.#flows.reading(address.namespace));
  }

  #routeTo(address: Address, incoming: IncomingRecord, readers: readonly CompiledFlow[]): void {
    const kind = protocolKind(address.protocol);
    if (kind === 'heartbeat' || kind === 'termination') {
      this.#signal(kind, address, incoming, readers[0]);
      return;
    }
    const flows = readers.filter(
      ({ definition }) => !kind || definition.flow.protocols.some((own) => own === kind),
    );
    if (flows.length > 0) this.#deliver(incoming, flows, kind ? undefined : UNKNOWN_PROTOCOL);
    else this.#countUnmatched(`${address.protocol}.${formatNamespace(address.namespace)}`, incoming.record);
  }

  /** A message without an address belongs to its topic's only source, or else is a fault for them all. */
  #routeByTopic(incoming: IncomingRecord, fault: RowError | undefined): void {
    const { message, record } = incoming;
    const flows = this.#flows.onTopic(record.topic);
    const namespace = flows[0]?.source;
    if (!namespace) {
      this.#countUnmatched(`topic ${record.topic}`, record);
    } else if (fault || !(message instanceof UmsMessage)) {
      this.#deliver(incoming, flows, fault);
    } else if (
      namesOneTable(namespace) &&
      flows.every(({ source }) => tableAddress(source) === tableAddress(namespace))
    ) {
      this.#routeTo({ protocol: message.protocol, namespace }, incoming, flows);
    } else {
      this.#deliver(incoming, flows, NO_NAMESPACE);
    }
  }

  #deliver(incoming: IncomingRecord, flows: readonly CompiledFlow[], fault: RowError | undefined): void {
    for (const flow of flows) {
      const delivery = { record: incoming.record, content: fault ?? incoming.contentFor(flow) };
      getOrCreate(this.deliveries, flow, (): Delivery[] => []).push(delivery);
    }
  }

  #signal(
    kind: SignalKind,
    address: Address,
    incoming: IncomingRecord,
    reader: CompiledFlow | undefined,
  ): void {
    const namespace = tableAddress(address.namespace);
    const { timestamp } = incoming.record;
    const key = `${kind} ${namespace}`;
    if (timestamp < (this.signals.get(key)?.timestamp ?? timestamp)) return;
    this.signals.set(key, { kind, namespace, eventTime: eventTimeOf(incoming, reader), timestamp });
  }

  #countUnmatched(label: string, { value }: KafkaRecord): void {
    const rows = Math.max(value ? countTuples(value) : 0, 1);
    this.unmatched.set(label, (this.unmatched.get(label) ?? 0) + rows);
  }
}

function eventTimeOf({ message }: IncomingRecord, reader: CompiledFlow | undefined): string | null {
  if (!(message instanceof UmsMessage)) return null;
  const decoded = orRowError(() =>
    message.decode({ timeZone: reader?.time.timeZone ?? TimeZone.UTC, subMicroseconds: 'truncate' }),
  );
  if (decoded instanceof RowError) return null;
  const row = decoded.rows.at(-1);
  return Array.isArray(row) ? String(row[columnIndex(decoded.columns, TIME_FIELD)]) : null;
}
