import { Postponed, RowError } from '../../core/errors.ts';
import { isScanned, type KafkaRecord, sizeOf } from '../../core/record.ts';
import { eventTimes } from '../../engine/backup/event-times.ts';
import { parseKey } from '../../engine/backup/layout.ts';
import { readOnce } from '../../engine/backup/read.ts';
import type { CompiledFlow, FlowShare } from '../../engine/compiled-flow.ts';
import type { Delivery } from '../../engine/flow-batch.ts';
import type { FlowPorts } from '../../engine/flow-ports.ts';
import { deliveriesFor } from '../../engine/route/dispatch.ts';
import type { AddressedDelivery } from '../../engine/route/routing.ts';
import type { SchemaPorts } from '../../engine/schemas/schema-finder.ts';
import type { JobDefinition } from '../../spec/job.ts';
import type { ObjectStore } from '../../storage/object-store.ts';
import { mergedByTime, type Timed } from './partitions.ts';
import { closed } from './range.ts';
import type { ReadUnit, Run } from './run.ts';

const BATCH_BYTES = 2_000_000;

/** The backup's rows that the Job is meant for, in batches that come out the same each time. */
export async function* selectedBatches(
  run: Run,
  flow: CompiledFlow,
  unit: ReadUnit,
  ports: SchemaPorts & { readonly objects: ObjectStore },
): AsyncIterable<AddressedDelivery[]> {
  let [records, bytes]: [KafkaRecord[], number] = [[], 0];
  for await (const together of recordsOf(unit, ports.objects)) {
    for (const record of together) {
      records.push(record);
      bytes += sizeOf(record) + 100;
    }
    if (bytes < BATCH_BYTES) continue;
    yield select(run, await deliveriesFor(flow, records, ports));
    [records, bytes] = [[], 0];
  }
  if (records.length > 0) yield select(run, await deliveriesFor(flow, records, ports));
}

/** An object's records stay together if they can, so that rows which shared a batch still settle their ties together. */
async function* recordsOf(unit: ReadUnit, objects: ObjectStore): AsyncIterable<readonly KafkaRecord[]> {
  const held: Timed<KafkaRecord>[][] = [];
  for (const replayable of unit.objects) {
    const records = await readOnce(objects, replayable);
    const lane = parseKey(replayable.key)?.lane ?? '';
    if (unit.isMerged) held.push(records.map((item) => ({ item, lane, time: item.timestamp })));
    else yield records;
  }
  for (const record of mergedByTime(held.flat())) yield [record];
}

function select({ definition, range }: Run, routed: readonly AddressedDelivery[]): AddressedDelivery[] {
  const { from, to } = closed(range);
  const { versions } = definition.job;
  const inOffsetOrder = routed.toSorted(
    (left, right) =>
      left.record.partition - right.record.partition || left.record.offset - right.record.offset,
  );
  return inOffsetOrder.flatMap((delivery) => {
    // Its event time cannot be read, so it may be in the range.
    if (delivery.content instanceof Postponed) return [withoutWaiting(delivery, delivery.content)];
    if (versions && !versions.includes(delivery.address?.namespace.version ?? '')) return [];
    const times = eventTimes(delivery);
    const isInRange = (time: string): boolean => time >= from && time <= to;
    if (times.every(isInRange)) return [delivery];
    const only = times.flatMap((time, position) => (isInRange(time) ? [position] : []));
    return only.length === 0 ? [] : [{ ...delivery, only }];
  });
}

/** A Job cannot wait for a schema that may never come, and its dead letter can be redriven if it does. */
function withoutWaiting(
  delivery: AddressedDelivery,
  { isUnknown, code, message }: Postponed,
): AddressedDelivery {
  return isUnknown ? { ...delivery, content: new RowError(code, message) } : delivery;
}

/** The Flows that are to run these records, without those of a mirror's tables that the Job is not for. */
export async function selectedShares(
  { job }: JobDefinition,
  flow: CompiledFlow,
  deliveries: readonly AddressedDelivery[],
  ports: FlowPorts,
): Promise<FlowShare[]> {
  return (await flow.shareOut(deliveries, ports)).flatMap(([own, some]): FlowShare[] => {
    const { part, flow: settings } = own.definition;
    // A record that cannot be placed may be of a wanted table.
    if (job.tables && !part) return [[own, some.filter(({ outcome }) => !outcome)]];
    if (job.tables && part && !job.tables.includes(part.table)) return [];
    const hasNoKey = settings.sink.keys.length === 0 && !job.sourceKeys;
    const isLeftAlone =
      part &&
      !own.stateSink &&
      settings.sink.mode === 'append' &&
      (job.verify || job.repair || (job.snapshot && hasNoKey));
    // What a load has put in the backup is no event.
    const isSkipped = ({ record }: Delivery): boolean =>
      Boolean(isLeftAlone) || (settings.sink.mode === 'append' && isScanned(record));
    return [
      [own, some.map((delivery) => (isSkipped(delivery) ? { ...delivery, outcome: 'skipped' } : delivery))],
    ];
  });
}

export function rowsIn({ content, only }: Delivery): number {
  return only?.length ?? (content === 'tombstone' || content instanceof RowError ? 1 : content.rows.length);
}

/** Cuts a batch between messages into parts of about this many rows, so that a throttled Job writes evenly. */
export function inParts<Own extends Delivery>(deliveries: readonly Own[], rowsPerPart: number): Own[][] {
  const parts: Own[][] = [];
  let rows = Number.POSITIVE_INFINITY;
  for (const delivery of deliveries) {
    if (rows >= rowsPerPart) {
      parts.push([]);
      rows = 0;
    }
    parts.at(-1)?.push(delivery);
    rows += rowsIn(delivery);
  }
  return parts;
}
