import { at, groupBy } from '../../core/collections.ts';
import { RowError } from '../../core/errors.ts';
import { identityOf } from '../../core/record.ts';
import type { CompiledFlow } from '../../engine/compiled-flow.ts';
import type { Delivery } from '../../engine/flow-batch.ts';
import { deliveriesFor } from '../../engine/route/dispatch.ts';
import type { AddressedDelivery } from '../../engine/route/routing.ts';
import { SCHEMA_UNAVAILABLE, type SchemaPorts } from '../../engine/schemas/schema-finder.ts';
import type { SetAsideRecord } from '../../storage/set-aside.ts';

const NO_LONGER_READ = new RowError(
  'NO_LONGER_READ',
  "The Flow's source or protocols no longer cover this message. Change them back, or discard it.",
);

/** The rows that were set aside, and none of their neighbours, as the Flow now reads them. */
export async function setAsideDeliveries(
  flow: CompiledFlow,
  entries: readonly SetAsideRecord[],
  ports: SchemaPorts,
): Promise<AddressedDelivery[]> {
  const routed = await deliveriesFor(
    flow.whole,
    entries.map(({ record }) => record),
    ports,
  );
  const byRecord = new Map(routed.map((delivery) => [identityOf(delivery.record), delivery]));
  return entries.map(({ record, failures }) => {
    // Without its schema, nothing said whether the record was this Flow's.
    const wasUnread = failures.every(({ code }) => code === SCHEMA_UNAVAILABLE);
    const delivery = byRecord.get(identityOf(record));
    const { content = wasUnread ? 'tombstone' : NO_LONGER_READ, schemas, address, origin } = delivery ?? {};
    const isWhole = failures.some(({ rows }) => !rows);
    const only = isWhole
      ? undefined
      : failures.flatMap(({ rows = [] }) => rows).sort((left, right) => left - right);
    return { record: delivery?.record ?? record, content, only, schemas, address, origin };
  });
}

/** One delivery for each row, so that a batch can be cut anywhere. */
export function singleRows(deliveries: readonly Delivery[]): Delivery[] {
  return deliveries.flatMap((delivery) => {
    const { content, only } = delivery;
    if (content === 'tombstone' || content instanceof RowError) return [delivery];
    return (only ?? [...content.rows.keys()]).map((position) => ({ ...delivery, only: [position] }));
  });
}

/** One entry for each record, however many attempts its rows were spread over. */
export function mergeEntries(entries: readonly SetAsideRecord[]): SetAsideRecord[] {
  return [...groupBy(entries, ({ record }) => record)].map(([record, parts]) => ({
    record,
    failures: [
      ...groupBy(
        parts.flatMap(({ failures }) => failures),
        ({ reason, detail }) => reason + detail,
      ).values(),
    ].map((alike) => ({
      ...at(alike, 0),
      rows: alike.every(({ rows }) => rows) ? alike.flatMap(({ rows = [] }) => rows) : undefined,
    })),
  }));
}
