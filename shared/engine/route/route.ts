import type { Address } from '../../core/address.ts';
import { groupBy } from '../../core/collections.ts';
import { RowError } from '../../core/errors.ts';
import { matchesNamespace, namesOneTable, tableAddress } from '../../core/namespace.ts';
import { DEFAULT_PROTOCOL, PROTOCOLS, protocolKind } from '../../core/protocol.ts';
import type { KafkaRecord } from '../../core/record.ts';
import { TimeZone } from '../../core/values/time-zone.ts';
import { JsonMessage } from '../../formats/json-message.ts';
import { countTuples, decodeUms, protocolOf } from '../../formats/ums/message.ts';
import { isBackup } from '../../spec/flow.ts';
import type { Reader } from '../compiled-flow.ts';
import { undecoded } from '../forward.ts';
import { IncomingRecord, orUnreadable } from '../incoming-record.ts';
import { renamedAddress } from './claims.ts';
import type { FlowIndex } from './flow-index.ts';
import { routeChange } from './route-changes.ts';
import { labelOf, Routing } from './routing.ts';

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
  const routing = new Routing();
  for (const record of records) new RecordRouter(new IncomingRecord(record), flows, routing).route();
  return routing;
}

class RecordRouter {
  readonly #incoming: IncomingRecord;
  readonly #flows: FlowIndex;
  readonly #routing: Routing;
  #isTaken = false;
  #label: string | undefined;

  constructor(incoming: IncomingRecord, flows: FlowIndex, routing: Routing) {
    this.#incoming = incoming;
    this.#flows = flows;
    this.#routing = routing;
  }

  route(): void {
    const incoming = this.#incoming;
    const { topic, value } = incoming.record;
    const readers = this.#flows.onTopic(topic);
    const mayBeChange = readers.changes.size > 0 && !incoming.isPlainlyAddressed;
    const change = mayBeChange ? routeChange(incoming, readers, this.#routing) : undefined;
    const renamed = readers.renaming.filter((flow) => this.#routeRenamed(flow));
    // A change is no fault of a Flow that reads UMS from the same topic.
    const mayRead = (flow: Reader): boolean =>
      !renamed.includes(flow) && !(change?.envelope && flow.format === 'ums' && !isBackup(flow.definition));
    this.#routeByAddress(readers.plain, mayRead);

    const label = change?.label ?? this.#label;
    if (!this.#isTaken && !change?.isTaken) {
      const rows = change?.envelope?.rowCount ?? (value ? countTuples(value) : 0);
      this.#routing.noteUnmatched(topic, label ?? `topic ${topic}`, Math.max(rows, 1));
    } else if (label) this.#routing.noteRead(topic, label);
  }

  /** False if none of the Flow's rules is for this record. */
  #routeRenamed(flow: Reader): boolean {
    const address = renamedAddress(flow.definition.source, this.#incoming.record);
    if (address) this.#routeTo(address, matchesNamespace(flow.source, address.namespace) ? [flow] : []);
    return address !== undefined;
  }

  #routeByAddress(onTopic: readonly Reader[], mayRead: (flow: Reader) => boolean): void {
    const address = this.#incoming.address();
    const isPlain = this.#incoming.isPlainlyAddressed;
    if (address && !(address instanceof RowError)) {
      const addressed = (flow: Reader): boolean => mayRead(flow) && (isPlain || flow.format === 'ums');
      this.#routeTo(address, this.#flows.reading(address.namespace).filter(addressed));
      if (isPlain) return;
    }
    const isLeft = (flow: Reader): boolean =>
      !address || address instanceof RowError || flow.format === 'json';
    const left = onTopic.filter((flow) => mayRead(flow) && isLeft(flow));
    // What one project reads from a topic must not decide what another gets.
    for (const flows of groupBy(left, ({ definition }) => definition.project).values())
      this.#routeByTopic(flows);
  }

  #routeTo(address: Address, readers: readonly Reader[]): void {
    const kind = protocolKind(address.protocol);
    if (kind === 'heartbeat' || kind === 'termination') {
      const [namespace, { timestamp }] = [tableAddress(address.namespace), this.#incoming.record];
      this.#routing.signal({
        kind,
        namespace,
        eventTime: eventTimeOf(this.#incoming, readers[0]),
        timestamp,
      });
      this.#isTaken = true;
      this.#deliver(
        readers.filter(({ forwards }) => forwards),
        address,
        undefined,
      );
      return;
    }
    this.#label ??= labelOf(address);
    const flows = readers.filter(
      ({ definition, forwards }) =>
        !kind || (forwards && kind === 'internal') || definition.flow.protocols.some((own) => own === kind),
    );
    this.#deliver(flows, address, kind ? undefined : UNKNOWN_PROTOCOL);
  }

  /** A message without an address belongs to its topic's only source, or else is a fault for them all. */
  #routeByTopic(flows: readonly Reader[]): void {
    const [{ message }, address] = [this.#incoming, this.#incoming.address()];
    // A backup takes whatever comes, so it has no say in whose message this is.
    const owners = flows.filter(({ definition }) => !isBackup(definition));
    const { source: namespace, format } = (owners[0] ?? flows[0]) as Reader;
    const isOnlySource =
      namesOneTable(namespace) &&
      owners.every(({ source }) => tableAddress(source) === tableAddress(namespace));
    if (!(message instanceof JsonMessage)) this.#deliver(flows, undefined, undefined);
    else if (address instanceof RowError && format === 'ums') this.#deliver(flows, undefined, address);
    else if (!isOnlySource) this.#deliver(flows, undefined, NO_NAMESPACE);
    else
      this.#routeTo(
        { protocol: format === 'ums' ? protocolOf(message.body) : DEFAULT_PROTOCOL, namespace },
        flows,
      );
  }

  #deliver(flows: readonly Reader[], address: Address | undefined, fault: RowError | undefined): void {
    const incoming = this.#incoming;
    const { record } = incoming;
    for (const flow of flows) {
      const reader =
        isBackup(flow.definition) && !incoming.isPlainlyAddressed ? flow.readerOf(incoming) : flow;
      const content =
        flow.forwards && address
          ? undecoded(record)
          : ((isBackup(flow.definition) ? undefined : fault) ?? incoming.contentFor(reader));
      const epoch = reader.format === 'ums' ? undefined : reader.decoder.epochOf(record);
      // Only an address that the record has itself is sure to lead a Job back to it.
      const own = address === incoming.address() && (incoming.isPlainlyAddressed || reader.format === 'ums');
      this.#routing.deliver(flow, {
        record,
        content,
        address: own || !isBackup(flow.definition) ? address : undefined,
        epoch,
      });
      this.#isTaken = true;
    }
  }
}

function eventTimeOf({ message }: IncomingRecord, reader: Reader | undefined): string | null {
  if (!(message instanceof JsonMessage)) return null;
  const decoded = orUnreadable(() =>
    decodeUms(message, { timeZone: reader?.time.timeZone ?? TimeZone.UTC, subMicroseconds: 'truncate' }),
  );
  if (decoded instanceof RowError) return null;
  return decoded.timeOf(decoded.rows.length - 1) ?? null;
}
