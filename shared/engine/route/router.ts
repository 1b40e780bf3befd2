import type { Address } from '../../core/address.ts';
import { at, groupBy, lastResult } from '../../core/collections.ts';
import { Postponed, RowError } from '../../core/errors.ts';
import { type Namespace, namesOneTable, tableAddress } from '../../core/namespace.ts';
import { PROTOCOLS, protocolKind, type SignalKind } from '../../core/protocol.ts';
import type { Envelope } from '../../formats/format.ts';
import type { Message } from '../../formats/message.ts';
import type { FlowIndex, TopicReaders } from './flow-index.ts';
import {
  isSameSight,
  isUnderstood,
  type Offer,
  offersOf,
  type Sight,
  sightOf,
  type Understood,
} from './offers.ts';
import type { Reader } from './reader.ts';
import { labelOf } from './routing.ts';

/** How one Flow is to take a record. */
export interface Route {
  readonly flow: Reader;
  /** Whose settings read the record: the Flow's, or for a backup those of the record's own source. */
  readonly reader: Reader;
  /** Its `rows`, the `whole` record as it came, `nothing` but a count, or a dead letter. */
  readonly takes: 'rows' | 'whole' | 'nothing' | RowError;
  readonly address?: Address;
  readonly origin?: readonly string[];
}

/** Where one record goes. */
export interface Routes {
  readonly routes: Route[];
  readonly signals: { kind: SignalKind; namespace: Namespace; reader: Reader | undefined }[];
  /** It carries no rows, so it is not unmatched even if no Flow takes it. */
  isControl: boolean;
  /** What the status calls it. */
  label?: string;
  rowCount?: number;
}

const NO_NAMESPACE = new RowError(
  'NO_NAMESPACE',
  'The message names no namespace, and several are read. Give it a key or a "schema.namespace".',
);
const NO_TABLE = new RowError(
  'NO_NAMESPACE',
  'The message names no table, and several are read from its topic. Have the producer name it.',
);
const UNKNOWN_PROTOCOL = new RowError(
  'UNKNOWN_PROTOCOL',
  `The message's "protocol.type" must be one of: ${PROTOCOLS.join(', ')}.`,
);

interface Routed {
  readonly topic: TopicReaders;
  readonly sight: Sight;
  /** How each of the topic's wide backups reads the record. */
  readonly readers: readonly Reader[];
  readonly found: Routes;
}

/** More than a run of records has kinds: rows, tombstones and a few tables. */
const MAX_REMEMBERED = 8;

/** Finds the Flows that want each record of a batch. It reads no rows, and records that look alike share their routes. */
export class Router {
  readonly #index: FlowIndex;
  readonly #onTopic: (topic: string) => TopicReaders;
  #recent: readonly Routed[] = [];

  constructor(index: FlowIndex) {
    this.#index = index;
    this.#onTopic = lastResult((topic) => index.onTopic(topic));
  }

  route(message: Message): Routes {
    const topic = this.#onTopic(message.record.topic);
    const sight = sightOf(message, topic);
    const readers = topic.wideBackups.map((backup) => backup.readerOf(message));
    for (const own of this.#recent)
      if (
        own.topic === topic &&
        isSameSight(own.sight, sight) &&
        readers.every((reader, index) => reader === own.readers[index])
      )
        return own.found;
    const found = routesOf(message, offersOf(message, sight, this.#index));
    // A rule for keys goes by more than the sight.
    if (topic.renaming.length === 0)
      this.#recent = [{ topic, sight, readers, found }, ...this.#recent.slice(0, MAX_REMEMBERED - 1)];
    return found;
  }
}

function routesOf(message: Message, offers: readonly Offer[]): Routes {
  const undecided = undecidedFlows(offers);
  const found: Routes = { routes: [], signals: [], isControl: false };
  for (const offer of offers) {
    if (!isUnderstood(offer)) {
      const takes = offer.envelope === 'tombstone' ? 'nothing' : offer.envelope;
      found.routes.push(...offer.flows.map((flow) => unaddressedRoute(message, flow, takes)));
      continue;
    }
    const flows = offer.flows.filter((flow) => !undecided.has(flow));
    const fault = offer.envelope.origin ? NO_TABLE : NO_NAMESPACE;
    for (const flow of offer.flows) {
      if (undecided.has(flow)) found.routes.push(unaddressedRoute(message, flow, fault));
      else if (wants(flow, offer.envelope)) found.routes.push(addressedRoute(message, flow, offer));
    }
    if (flows.length > 0 || offer.flows.length === 0) describe(found, { ...offer, flows });
  }
  return { ...found, routes: oneForEachFlow(found.routes) };
}

/** Several facets of a wildcard may want a record. One that cannot read it gives way to one that can. */
function oneForEachFlow(routes: Route[]): Route[] {
  if (routes.every(({ flow }) => flow.owner === flow)) return routes;
  const rank = ({ flow, takes }: Route): number => {
    const { facets } = flow.owner;
    const isUnreadable = takes instanceof RowError && !(takes instanceof Postponed);
    const place = facets.indexOf(flow);
    return (place < 0 ? facets.length : place) + (isUnreadable ? facets.length + 1 : 0);
  };
  return [...groupBy(routes, ({ flow }) => flow.owner)].map(([flow, own]) => ({
    ...at(
      own.sort((left, right) => rank(left) - rank(right)),
      0,
    ),
    flow,
  }));
}

/** A record that names no table belongs to its topic's only source. If a project has several, it is a fault for them all. */
function undecidedFlows(offers: readonly Offer[]): Set<Reader> {
  const offered = offers.filter(namesNoTable).flatMap(({ flows }) => flows);
  // What one project reads from a topic must not decide what another gets.
  const rivals = groupBy(
    offered,
    (flow) => `${flow.definition.project} ${flow.format.tableFrom === 'origin'}`,
  );
  return new Set([...rivals.values()].filter(readSeveralTables).flat());
}

function namesNoTable(offer: Offer): boolean {
  if (!isUnderstood(offer)) return true;
  const { namespace, origin, isControl } = offer.envelope;
  return !namespace && !origin?.length && !isControl;
}

function readSeveralTables(flows: readonly Reader[]): boolean {
  // A backup takes whatever comes, so beside other Flows it has no say in whose message this is.
  const owners = flows.filter(({ isBackup }) => !isBackup);
  const tables = new Set((owners.length > 0 ? owners : flows.slice(0, 1)).map(tableOf));
  return tables.size > 1 || tables.has(undefined);
}

/** A source of changes is tied to its topic, so even with a "*" it can be the only one there. */
function tableOf({ source, format }: Reader): string | undefined {
  if (format.tableFrom === 'origin') return source.table.toLowerCase();
  return namesOneTable(source) ? tableAddress(source) : undefined;
}

function wants({ definition, forwards }: Reader, { protocol, origin, isControl }: Envelope): boolean {
  const kind = protocolKind(protocol);
  if (isSignal(kind) || kind === 'internal' || (isControl && !origin?.length)) return forwards;
  return !kind || definition.flow.protocols.includes(kind);
}

function isSignal(kind: ReturnType<typeof protocolKind>): kind is SignalKind {
  return kind === 'heartbeat' || kind === 'termination';
}

/** A backup stores even what it cannot place, and looks for its event time all the same. */
function unaddressedRoute(message: Message, flow: Reader, takes: Route['takes']): Route {
  return { flow, reader: flow.readerOf(message), takes: flow.isBackup ? 'rows' : takes };
}

function addressedRoute(message: Message, flow: Reader, { envelope, isRenamed }: Understood): Route {
  const reader = flow.readerOf(message);
  // A backup files a record only under a name that the record has itself, which is sure to lead a Job back to it.
  const isNamed = envelope.origin || (envelope.namespace && !isRenamed && reader.format === flow.format);
  const address = !flow.isBackup || isNamed ? flow.claim.addressOf(envelope) : undefined;
  return { flow, reader, takes: takenBy(flow, envelope), address, origin: envelope.origin };
}

function takenBy({ forwards, isBackup }: Reader, { protocol, isControl }: Envelope): Route['takes'] {
  if (forwards) return 'whole';
  if (isControl) return 'nothing';
  return isBackup || protocolKind(protocol) ? 'rows' : UNKNOWN_PROTOCOL;
}

/** Notes what the status has to know of a record, whether or not a Flow takes it. */
function describe(found: Routes, { envelope, address, flows }: Understood): void {
  const { protocol, namespace, isControl = false, rowCount } = envelope;
  const kind = protocolKind(protocol);
  if (isSignal(kind) && namespace) found.signals.push({ kind, namespace, reader: flows[0] });
  else if (isSignal(kind))
    found.signals.push(...flows.map((reader) => ({ kind, namespace: reader.source, reader })));
  else if (!isControl) found.label ??= address && labelOf(address);
  found.isControl ||= isControl || found.signals.length > 0;
  found.rowCount ??= rowCount;
}
