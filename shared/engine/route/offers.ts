import type { Address } from '../../core/address.ts';
import { at } from '../../core/collections.ts';
import { RowError } from '../../core/errors.ts';
import { matchesNamespace, WILDCARD } from '../../core/namespace.ts';
import type { Envelope, Format } from '../../formats/format.ts';
import { type Message, orUnreadable } from '../../formats/message.ts';
import { ownAddress } from '../../formats/ums/format.ts';
import { renamedAddress } from '../claims.ts';
import type { FlowIndex, FormatReaders, TopicReaders } from './flow-index.ts';
import type { Reader } from './reader.ts';

/** One way to understand a record, and the Flows whose sources cover it when it is understood that way. */
export type Offer =
  Understood | { readonly envelope: RowError | 'tombstone'; readonly flows: readonly Reader[] };

export interface Understood {
  readonly envelope: Envelope;
  readonly flows: readonly Reader[];
  /** What the status calls such records. If no Flow covers them, it is a namespace by which one could. */
  readonly address: Address | undefined;
  /** The address is not the record's own, but from a source's rule for keys. */
  readonly isRenamed?: boolean;
}

export function isUnderstood(offer: Offer): offer is Understood {
  return 'address' in offer;
}

/** All that a record says of where it belongs: its own address, or else what each format that is read from its topic makes of it. */
export interface Sight {
  readonly address: Address | undefined;
  readonly envelopes: readonly Offer['envelope'][];
}

export function sightOf(message: Message, { byFormat }: TopicReaders): Sight {
  const address = ownAddress(message);
  if (address) return { address, envelopes: [address] };
  return {
    address,
    envelopes: byFormat.map(({ format, registry }) => peek(message.through(registry), format)),
  };
}

export function isSameSight(own: Sight, other: Sight): boolean {
  if ((own.address === undefined) !== (other.address === undefined)) return false;
  return own.envelopes.every((envelope, position) => isSameEnvelope(envelope, other.envelopes[position]));
}

function isSameEnvelope(own: Offer['envelope'], other: Offer['envelope'] | undefined): boolean {
  if (own === other) return true;
  if (
    typeof own !== 'object' ||
    typeof other !== 'object' ||
    own instanceof RowError ||
    other instanceof RowError
  )
    return false;
  const { origin } = other;
  const isSameOrigin =
    own.origin === origin ||
    (own.origin?.length === origin?.length && own.origin?.every((part, index) => part === origin?.[index]));
  return (
    isSameOrigin === true &&
    own.protocol === other.protocol &&
    own.namespace === other.namespace &&
    own.isControl === other.isControl &&
    own.rowCount === other.rowCount
  );
}

function peek(message: Message, format: Format): Offer['envelope'] {
  return message.isTombstone && !format.readsTombstones
    ? 'tombstone'
    : orUnreadable(() => format.peek(message));
}

/** A Flow is in at most one of them. */
export function offersOf(message: Message, { address, envelopes }: Sight, index: FlowIndex): Offer[] {
  const { byFormat, renaming } = index.onTopic(message.record.topic);
  const offers = address
    ? [{ envelope: address, address, flows: index.reading(address.namespace) }]
    : offersByFormat(envelopes, byFormat, index);
  return renaming.length > 0 ? withRenamed(offers, message, renaming) : offers;
}

/** A Flow's own rule for the record's key goes before whatever the record says. */
function withRenamed(offers: readonly Offer[], { record }: Message, renaming: readonly Reader[]): Offer[] {
  const renamed = new Map<Reader, Offer>();
  for (const flow of renaming) {
    const address = renamedAddress(flow.definition.source, record);
    if (!address) continue;
    const flows = matchesNamespace(flow.source, address.namespace) ? [flow] : [];
    renamed.set(flow, { envelope: address, address, flows, isRenamed: true });
  }
  return [...renamed.values(), ...offers.map((offer) => keeping(offer, (flow) => !renamed.has(flow)))];
}

function keeping(offer: Offer, isKept: (flow: Reader) => boolean): Offer {
  return { ...offer, flows: offer.flows.filter(isKept) };
}

function offersByFormat(
  envelopes: Sight['envelopes'],
  byFormat: readonly FormatReaders[],
  index: FlowIndex,
): Offer[] {
  const offers = byFormat.map((readers, position) => offerIn(at(envelopes, position), readers, index));
  const first = offers.findIndex((offer) => isUnderstood(offer) && offer.envelope.origin);
  if (first < 0) return offers;
  // Flows of that format with another registry, or none, still have to hear of it.
  const isOwn = (_: Offer, position: number): boolean =>
    at(byFormat, position).format === at(byFormat, first).format;
  const others = offers
    .filter((offer, position) => !isOwn(offer, position))
    .map((offer) => keeping(offer, takesAnyChange));
  return [...offers.filter(isOwn), ...others.filter(({ flows }) => flows.length > 0)];
}

/** One producer's change is no fault of the Flows that read another producer, or UMS, from the same topic. */
function takesAnyChange({ format, isBackup }: Reader): boolean {
  return format.tableFrom === 'topic' || (isBackup && format.tableFrom === 'namespace');
}

function offerIn(envelope: Offer['envelope'], readers: FormatReaders, index: FlowIndex): Offer {
  const { format } = readers;
  if (envelope === 'tombstone' || envelope instanceof RowError) return { envelope, flows: readers.all };
  const { protocol, namespace, origin = [] } = envelope;
  if (namespace) {
    const flows = index.reading(namespace).filter((flow) => flow.format === format);
    return { envelope, address: { protocol, namespace }, flows };
  }
  const flows = claimants(origin, readers);
  const owner = flows.find(({ isBackup }) => !isBackup) ?? flows[0];
  const address = owner ? owner.claim.addressOf(envelope) : unclaimedAddress(envelope, readers);
  return { envelope, address, flows };
}

function claimants(origin: readonly string[], { all, byTable }: FormatReaders): readonly Reader[] {
  if (origin.length === 0) return all;
  const candidates = [...(byTable.get(origin.at(-1)) ?? []), ...(byTable.get(undefined) ?? [])];
  return candidates.filter(({ claim }) => claim.matches(origin));
}

function unclaimedAddress(envelope: Envelope, { all: [neighbour] }: FormatReaders): Address | undefined {
  if (!neighbour) return undefined;
  const { protocol, namespace } = neighbour.claim.addressOf(envelope);
  const [database = WILDCARD, table = WILDCARD] = [envelope.origin?.[0], envelope.origin?.at(-1)].map(
    (part) => part?.replaceAll('.', '_'),
  );
  return { protocol, namespace: { ...namespace, table, ...(namespace.system !== 'kafka' && { database }) } };
}
