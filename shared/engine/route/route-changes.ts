import { groupBy } from '../../core/collections.ts';
import { RowError } from '../../core/errors.ts';
import { tableAddress, WILDCARD } from '../../core/namespace.ts';
import { protocolKind } from '../../core/protocol.ts';
import { type Envelope, wrongFormat } from '../../formats/change-format.ts';
import { JsonMessage } from '../../formats/json-message.ts';
import { isBackup } from '../../spec/flow.ts';
import type { Reader } from '../compiled-flow.ts';
import { undecoded } from '../forward.ts';
import type { IncomingRecord } from '../incoming-record.ts';
import type { ChangeReaders, TopicReaders } from './flow-index.ts';
import { labelOf, type Routing } from './routing.ts';

/** What became of a record among the Flows that read Debezium and the like. */
export interface ChangeVerdict {
  readonly isTaken: boolean;
  /** Absent if it is of none of their formats. */
  readonly envelope?: Envelope;
  readonly label?: string;
}

export function routeChange(
  incoming: IncomingRecord,
  { changes }: TopicReaders,
  routing: Routing,
): ChangeVerdict {
  for (const [format, readers] of changes) {
    const envelope = incoming.envelopeIn(format);
    if (envelope) return routeEnvelope(incoming, envelope, readers, routing);
  }
  for (const [format, { all }] of changes) {
    const { message, record } = incoming;
    const content = message instanceof JsonMessage ? wrongFormat(format) : message;
    for (const flow of all) routing.deliver(flow, { record, content, address: undefined });
  }
  return { isTaken: true };
}

function routeEnvelope(
  incoming: IncomingRecord,
  envelope: Envelope,
  readers: ChangeReaders,
  routing: Routing,
): ChangeVerdict {
  const { kind, origin } = envelope;
  const { record } = incoming;
  if (kind === 'heartbeat') {
    for (const { source } of readers.all)
      routing.signal({ kind, namespace: tableAddress(source), eventTime: null, timestamp: record.timestamp });
  }
  if (origin.length === 0 && kind !== 'rows') {
    for (const flow of readers.all.filter(({ forwards }) => forwards))
      routing.deliver(flow, { record, content: undecoded(record), address: undefined });
    return { isTaken: true, envelope };
  }

  const originTable = origin.at(-1);
  const flows = claimants(envelope, readers).filter((flow) => consumes(flow, envelope));
  const undecided = originTable === undefined ? projectsReadingSeveral(flows) : undefined;
  for (const flow of flows) {
    const isAmbiguous = undecided?.has(flow.definition.project);
    const reader = isBackup(flow.definition) ? flow.readerOf(incoming) : flow;
    const whole = flow.forwards && !isAmbiguous ? undecoded(record) : undefined;
    const content =
      whole ?? (kind === 'control' ? 'tombstone' : isAmbiguous ? NO_TABLE : incoming.contentFor(reader));
    const address = flow.claim.addressOf(envelope);
    routing.deliver(flow, { record, content, address, originTable, epoch: reader.decoder.epochOf(record) });
  }
  const label = labelFor(envelope, flows[0] ?? (readers.all[0] as Reader), flows.length > 0);
  return {
    isTaken: flows.length > 0 || kind === 'control',
    envelope,
    label: kind === 'rows' ? label : undefined,
  };
}

const NO_TABLE = new RowError(
  'NO_NAMESPACE',
  'The message names no table, and several are read from its topic. Have the producer name it.',
);

function claimants({ origin }: Envelope, { all, byTable }: ChangeReaders): readonly Reader[] {
  if (origin.length === 0) return all;
  const candidates = [...(byTable.get(origin.at(-1)) ?? []), ...(byTable.get(undefined) ?? [])];
  return candidates.filter(({ claim }) => claim.matches(origin));
}

function consumes({ definition, claim }: Reader, envelope: Envelope): boolean {
  const kind = protocolKind(claim.addressOf(envelope).protocol);
  return definition.flow.protocols.some((own) => own === kind);
}

/** What one project reads from a topic must not decide what another gets. A backup takes whatever comes. */
function projectsReadingSeveral(flows: readonly Reader[]): Set<string> {
  const owners = flows.filter(({ definition }) => !isBackup(definition));
  const projects = [...groupBy(owners, ({ definition }) => definition.project)].filter(
    ([, own]) => new Set(own.map(({ source }) => source.table.toLowerCase())).size > 1,
  );
  return new Set(projects.map(([project]) => project));
}

/** For a table that no Flow reads, the namespace by which one could. */
function labelFor(envelope: Envelope, { claim }: Reader, isOwn: boolean): string {
  const { protocol, namespace } = claim.addressOf(envelope);
  if (isOwn) return labelOf({ protocol, namespace });
  const [database = WILDCARD, table = WILDCARD] = [envelope.origin[0], envelope.origin.at(-1)].map((part) =>
    part?.replaceAll('.', '_'),
  );
  return labelOf({
    protocol,
    namespace: { ...namespace, table, ...(namespace.system !== 'kafka' && { database }) },
  });
}
