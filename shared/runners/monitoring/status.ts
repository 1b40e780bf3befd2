import pLimit from 'p-limit';
import { parseKafkaKey } from '../../core/address.ts';
import { getOrCreate } from '../../core/collections.ts';
import { matchesNamespace, namespaceOf } from '../../core/namespace.ts';
import { protocolKind } from '../../core/protocol.ts';
import { UNKNOWN_TOPIC } from '../../core/record.ts';
import { IDS_WENT_BACKWARDS } from '../../engine/cautions.ts';
import type { PipelinePorts } from '../../engine/run-batch.ts';
import type { AnyDefinition } from '../../spec/flow.ts';
import { topicOf } from '../../spec/source.ts';
import { setAsidePrefix } from '../../storage/set-aside.ts';
import { readActivity } from './activity.ts';
import { diagnose } from './diagnosis.ts';
import { type Heartbeat, heartbeatReader } from './heartbeats.ts';
import { countSetAside } from './set-aside-counts.ts';
import type { FlowStatus } from './status-schema.ts';
import { readUnmatched, type Sighting } from './unmatched.ts';

type StatusPorts = Pick<PipelinePorts, 'table' | 'objects' | 'clock'>;

interface StatusAccess {
  /** `address` is `protocol.namespace` with all seven parts, or `topic NAME` for messages that name none. */
  maySee(address: string): boolean;
}

const PARALLEL_FLOWS = 8;
const MAX_UNMATCHED_KEYS = 20;
const LATEST_MS = Date.UTC(9999, 11, 31);

/** In the order of the definitions. */
export function flowStatuses(
  definitions: readonly AnyDefinition[],
  ports: StatusPorts,
  access: StatusAccess,
): Promise<FlowStatus[]> {
  const nowMs = ports.clock.now();
  const heartbeatOf = heartbeatReader(ports.table, nowMs);
  const byStream = new Map<string, Promise<Sighting[]>>();
  return pLimit(PARALLEL_FLOWS).map(definitions, async (definition) => {
    const { stream } = definition.flow;
    const sightings = await getOrCreate(byStream, stream, () => readUnmatched(ports.table, stream, nowMs));
    return flowStatus(definition, ports, heartbeatOf, missedBy(definition, sightings, access));
  });
}

async function flowStatus(
  definition: AnyDefinition,
  { table, objects }: StatusPorts,
  heartbeatOf: (definition: AnyDefinition) => Promise<Heartbeat>,
  sightings: readonly Sighting[],
): Promise<FlowStatus> {
  const { project, flow } = definition;
  const [activity, heartbeat, { hasBackwardIds, ...parked }, { rows, isLowerBound }] = await Promise.all([
    readActivity(table, project, flow.name),
    heartbeatOf(definition),
    countSetAside(objects, setAsidePrefix('parked', project, flow.name)),
    countSetAside(objects, setAsidePrefix('dead-letters', project, flow.name)),
  ]);
  const { counts, dataMs, writtenMs, error, cautions, isBlocked } = activity;
  const facts = {
    project,
    flow: flow.name,
    stream: flow.stream,
    lastDataAt: dataMs === undefined ? null : momentAt(dataMs),
    lastWrittenAt: writtenMs === undefined ? null : momentAt(writtenMs),
    lastHeartbeatAt: heartbeat.lastMs === undefined ? null : momentAt(heartbeat.lastMs),
    isHeartbeatOverdue: heartbeat.isOverdue,
    // While a Flow moves, two Streams can park a row that is stored, and so drained, once.
    counts: parked.rows === 0 ? { ...counts, stale: counts.stale + counts.parked, parked: 0 } : counts,
    parked,
    deadLetters: { rows, isLowerBound },
    needsNewEpoch: hasBackwardIds || (parked.isLowerBound && error?.code === IDS_WENT_BACKWARDS.code),
    cautions: cautions.map(({ code, reason, atMs }) => ({ at: momentAt(atMs), code, reason })),
    lastError: error ? { at: momentAt(error.atMs), code: error.code, reason: error.reason } : null,
    // Once a Flow works, its neighbours' keys are only noise.
    unmatched: sightings
      .filter(({ isRead }) => !isRead || counts.read === counts.deadLettered)
      .slice(0, MAX_UNMATCHED_KEYS)
      .map(({ address, topic, rows, seenMs }) => ({ address, topic, rows, lastSeenAt: momentAt(seenMs) })),
  };
  const [health, diagnosis] = diagnose(definition, facts, isBlocked);
  return { ...facts, health, diagnosis };
}

/** The keys on the Flow's topic that it did not get. */
function missedBy(
  definition: AnyDefinition,
  sightings: readonly Sighting[],
  access: StatusAccess,
): Sighting[] {
  const own = topicOf(definition.source)?.toLowerCase();
  return sightings
    .filter(({ topic }) => own === undefined || topic === UNKNOWN_TOPIC || topic.toLowerCase() === own)
    .filter(({ address }) => access.maySee(address) && !wants(definition, address));
}

function wants({ flow }: AnyDefinition, key: string): boolean {
  const address = parseKafkaKey(key);
  if (!address || !matchesNamespace(namespaceOf(flow.source), address.namespace)) return false;
  return flow.protocols.some((kind) => kind === protocolKind(address.protocol));
}

/** A producer sets Kafka's timestamp, and one in nanoseconds is beyond any date. */
function momentAt(timeMs: number): string {
  return new Date(Math.min(Math.max(timeMs, 0), LATEST_MS)).toISOString();
}
