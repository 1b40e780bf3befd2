import { groupBy } from '../core/collections.ts';
import { messageOf } from '../core/errors.ts';
import type { Clock } from '../core/ports.ts';
import type { KafkaRecord } from '../core/record.ts';
import { mayBePartial } from '../formats/registry.ts';
import type { FlowDefinition } from '../spec/flow.ts';
import type { ObjectStore } from '../storage/object-store.ts';
import {
  rowCount,
  type SetAsideBatch,
  type SetAsideKind,
  type SetAsideRecord,
  storeSetAside,
} from '../storage/set-aside.ts';
import type { Reader } from './route/reader.ts';

/** The rows of a batch that failed for one reason, and the object that holds them. */
export interface SetAsideSummary {
  readonly kind: SetAsideKind;
  readonly code: string;
  readonly reason: string;
  /** The first row's. It may quote that row, so it must not be logged. */
  readonly detail: string | undefined;
  readonly rows: number;
  readonly key: string;
  /** Where in Kafka the first of them is. */
  readonly first?: Pick<KafkaRecord, 'topic' | 'partition' | 'offset'>;
}

/** Logs and the results of Jobs were released with `shelf` for the kind, and users' programs read that. */
export type ReportedSummary = Omit<SetAsideSummary, 'kind'> & { readonly shelf: SetAsideKind };

export function asReported({ kind, ...summary }: SetAsideSummary): ReportedSummary {
  return { shelf: kind, ...summary };
}

type Holder = Pick<Reader, 'definition' | 'revision'>;

/** The Flow, for setting its rows aside under another stored name. */
export function heldAs(
  { definition, revision }: Pick<Reader<FlowDefinition>, 'definition' | 'revision'>,
  name: string,
): Holder {
  return { definition: { ...definition, flow: { ...definition.flow, name } }, revision };
}

export function setAsideBatch(
  { definition, revision }: Holder,
  entries: readonly SetAsideRecord[],
  clock: Clock,
): SetAsideBatch {
  return {
    project: definition.project,
    flow: definition.flow.name,
    revision,
    storedAt: new Date(clock.now()).toISOString(),
    entries,
  };
}

/** Stores rows in S3. `from` is the key of the stored batch that they were taken from, if any. */
export async function setRowsAside(
  flow: Holder,
  kind: SetAsideKind,
  entries: readonly SetAsideRecord[],
  { objects, clock }: { readonly objects: ObjectStore; readonly clock: Clock },
  from?: string,
): Promise<SetAsideSummary[]> {
  if (entries.length === 0) return [];
  // Parked batches are drained in order of key, which is the order of offsets only within one partition.
  const lanes = groupBy(entries, ({ record }) => `${record.topic} ${record.partition}`);
  if (kind === 'parked' && lanes.size > 1 && mayBePartial(flow.definition.source))
    return (
      await Promise.all(
        [...lanes.values()].map((lane) => setRowsAside(flow, kind, lane, { objects, clock }, from)),
      )
    ).flat();
  const batch = setAsideBatch(flow, entries, clock);
  const key = await storeSetAside(objects, kind, batch, from).catch((cause: unknown) => {
    throw new Error(`Flow "${batch.flow}" cannot store its rows under ${kind}/: ${messageOf(cause)}`, {
      cause,
    });
  });
  return summariesOf(kind, key, entries);
}

export function summariesOf(
  kind: SetAsideKind,
  key: string,
  entries: readonly SetAsideRecord[],
): SetAsideSummary[] {
  const byReason = groupBy(
    entries.flatMap(({ record: { topic, partition, offset }, failures }) =>
      failures.map((failure) => ({ ...failure, place: { topic, partition, offset } })),
    ),
    ({ reason }) => reason,
  );
  return [...byReason].map(([reason, alike]) => ({
    kind,
    code: alike[0]?.code ?? '',
    reason,
    detail: alike[0]?.detail,
    rows: rowCount(alike),
    key,
    first: alike[0]?.place,
  }));
}
