import { getOrCreate } from '../collections.ts';
import { isBackup } from '../config/flow.ts';
import { RowError } from '../errors.ts';
import type { Address } from '../formats/kafka-key.ts';
import { countTuples, UmsMessage } from '../formats/ums/message.ts';
import { formatNamespace, namesOneTable, tableAddress } from '../model/namespace.ts';
import { PROTOCOLS, protocolKind, type SignalKind } from '../model/protocol.ts';
import type { KafkaRecord } from '../model/record.ts';
import type { Signal } from '../storage/signal-log.ts';
import { TimeZone } from '../values/time-zone.ts';
import type { Reader } from './compiled-flow.ts';
import type { Delivery } from './flow-batch.ts';
import type { FlowIndex } from './flow-index.ts';
import { IncomingRecord, orRowError } from './incoming-record.ts';

export interface AddressedDelivery extends Delivery {
  /** What the key or the body says, if either does. */
  readonly address: Address | undefined;
}

export interface UnmatchedKey {
  readonly topic: string;
  readonly address: string;
  rows: number;
}

export interface Routing {
  readonly deliveries: ReadonlyMap<Reader, readonly AddressedDelivery[]>;
  /** The latest of each kind for each table. */
  readonly signals: readonly Signal[];
  /** The rows that no Flow wanted, by `protocol.namespace`, or by topic if they had no address. */
  readonly unmatched: ReadonlyMap<string, number>;
  /** The same rows, told apart by topic too. */
  readonly unmatchedKeys: readonly UnmatchedKey[];
  /** The keys that some Flow did want. To a Flow that gets nothing, they show what its source should say. */
  readonly readKeys: readonly UnmatchedKey[];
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
    unmatchedKeys: [...router.unmatchedKeys.values()],
    readKeys: [...router.readKeys.values()],
  };
}

class Router {
  readonly deliveries = new Map<Reader, AddressedDelivery[]>();
  readonly signals = new Map<string, Signal>();
  readonly unmatched = new Map<string, number>();
  readonly unmatchedKeys = new Map<string, UnmatchedKey>();
  readonly readKeys = new Map<string, UnmatchedKey>();
  readonly #flows: FlowIndex;

  constructor(flows: FlowIndex) {
    this.#flows = flows;
  }

  route(incoming: IncomingRecord): void {
    const address = incoming.address();
    if (address === undefined || address instanceof RowError) this.#routeByTopic(incoming, address);
    else this.#routeTo(address, incoming, this.#flows.reading(address.namespace));
  }

  #routeTo(address: Address, incoming: IncomingRecord, readers: readonly Reader[]): void {
    const kind = protocolKind(address.protocol);
    if (kind === 'heartbeat' || kind === 'termination') {
      this.#signal(kind, address, incoming, readers[0]);
      return;
    }
    const flows = readers.filter(
      ({ definition }) => !kind || definition.flow.protocols.some((own) => own === kind),
    );
    const label = `${address.protocol}.${formatNamespace(address.namespace)}`;
    if (flows.length === 0) {
      this.#countUnmatched(label, incoming.record);
      return;
    }
    this.#deliver(incoming, flows, kind ? undefined : UNKNOWN_PROTOCOL);
    const { topic } = incoming.record;
    getOrCreate(this.readKeys, `${topic} ${label}`, () => ({ topic, address: label, rows: 0 })).rows++;
  }

  /** A message without an address belongs to its topic's only source, or else is a fault for them all. */
  #routeByTopic(incoming: IncomingRecord, fault: RowError | undefined): void {
    const { message, record } = incoming;
    const flows = this.#flows.onTopic(record.topic);
    // A backup takes whatever comes, so it has no say in whose message this is.
    const owners = flows.filter(({ definition }) => !isBackup(definition));
    const namespace = (owners[0] ?? flows[0])?.source;
    if (!namespace) {
      this.#countUnmatched(`topic ${record.topic}`, record);
    } else if (fault || !(message instanceof UmsMessage)) {
      this.#deliver(incoming, flows, fault);
    } else if (
      namesOneTable(namespace) &&
      owners.every(({ source }) => tableAddress(source) === tableAddress(namespace))
    ) {
      this.#routeTo({ protocol: message.protocol, namespace }, incoming, flows);
    } else {
      this.#deliver(incoming, flows, NO_NAMESPACE);
    }
  }

  #deliver(incoming: IncomingRecord, flows: readonly Reader[], fault: RowError | undefined): void {
    const address = incoming.address();
    for (const flow of flows) {
      const content = (isBackup(flow.definition) ? undefined : fault) ?? incoming.contentFor(flow);
      const delivery = {
        record: incoming.record,
        content,
        address: address instanceof RowError ? undefined : address,
      };
      getOrCreate(this.deliveries, flow, (): AddressedDelivery[] => []).push(delivery);
    }
  }

  #signal(kind: SignalKind, address: Address, incoming: IncomingRecord, reader: Reader | undefined): void {
    const namespace = tableAddress(address.namespace);
    const { timestamp } = incoming.record;
    const key = `${kind} ${namespace}`;
    if (timestamp < (this.signals.get(key)?.timestamp ?? timestamp)) return;
    this.signals.set(key, { kind, namespace, eventTime: eventTimeOf(incoming, reader), timestamp });
  }

  #countUnmatched(label: string, { topic, value }: KafkaRecord): void {
    const rows = Math.max(value ? countTuples(value) : 0, 1);
    this.unmatched.set(label, (this.unmatched.get(label) ?? 0) + rows);
    getOrCreate(this.unmatchedKeys, `${topic} ${label}`, () => ({ topic, address: label, rows: 0 })).rows +=
      rows;
  }
}

function eventTimeOf({ message }: IncomingRecord, reader: Reader | undefined): string | null {
  if (!(message instanceof UmsMessage)) return null;
  const decoded = orRowError(() =>
    message.decode({ timeZone: reader?.time.timeZone ?? TimeZone.UTC, subMicroseconds: 'truncate' }),
  );
  if (decoded instanceof RowError) return null;
  return decoded.timeOf(decoded.rows.length - 1) ?? null;
}
