import type { IHeaders } from 'kafkajs';
import { asOutage, type Outage, RowError } from '../../core/errors.ts';
import { inPortions } from '../portions.ts';

export interface OutgoingRecord {
  readonly key: Buffer | null;
  readonly value: Buffer | null;
  readonly headers?: IHeaders;
  readonly timestamp?: string;
  /** Records with the same lane share a partition. Text is hashed, and a number is taken modulo the partitions. */
  readonly lane: string | number;
}

export interface Publisher<Item> {
  readonly maxBytes: number;
  /** Makes one record of a group, or of any part of one. */
  encode(items: readonly Item[]): OutgoingRecord;
  /** @throws RowError if the records are too large for the topic, and Outage for anything else. */
  send(records: readonly OutgoingRecord[]): Promise<void>;
}

interface Parcel<Item> {
  readonly items: readonly Item[];
  readonly record: OutgoingRecord;
  readonly bytes: number;
}

/** More than Kafka adds to a record, and to a header. */
const OVERHEAD_BYTES = 32;

/**
 * Sends each group as one record, in order, and splits whatever is too large until the culprit is alone.
 * Resolves to the items that failed. @throws Outage if it came before anything was sent.
 */
export async function publish<Item>(
  groups: readonly (readonly Item[])[],
  { maxBytes, encode, send }: Publisher<Item>,
): Promise<Map<Item, RowError | Outage>> {
  const failed = new Map<Item, RowError | Outage>();
  const tooLarge = new RowError(
    'TOO_LARGE',
    `The record is larger than ${maxBytes} bytes. Raise the sink's maxMessageBytes and the topic's max.message.bytes, then redrive.`,
  );
  const fail = (parcels: readonly Pick<Parcel<Item>, 'items'>[], error: RowError | Outage): [] => {
    for (const { items } of parcels) for (const item of items) failed.set(item, error);
    return [];
  };
  const pack = (items: readonly Item[]): Parcel<Item>[] => {
    const record = encode(items);
    const bytes = sizeOf(record);
    if (bytes <= maxBytes) return [{ items, record, bytes }];
    return items.length > 1 ? halves(items).flatMap(pack) : fail([{ items }], tooLarge);
  };

  // A broker's limit is on all of a request's records for one partition together.
  const requests = inPortions(groups.flatMap(pack), { maxSize: maxBytes, sizeOf: ({ bytes }) => bytes });
  let hasSent = false;
  for (let request = requests.shift(); request; request = requests.shift()) {
    try {
      await send(request.map(({ record }) => record));
      hasSent = true;
    } catch (error) {
      const items = request.flatMap((parcel) => parcel.items);
      if (!(error instanceof RowError)) {
        // Throwing has the whole batch tried again, which would repeat what was sent.
        if (!hasSent) throw error;
        fail([request, ...requests.splice(0)].flat(), asOutage(error));
      } else if (request.length > 1) requests.unshift(...halves(request));
      else if (items.length > 1) requests.unshift(...halves(items).map(pack));
      else fail(request, error);
    }
  }
  return failed;
}

function halves<Item>(items: readonly Item[]): Item[][] {
  return [items.slice(0, items.length >> 1), items.slice(items.length >> 1)];
}

function sizeOf({ key, value, headers = {} }: OutgoingRecord): number {
  let bytes = OVERHEAD_BYTES + (key?.length ?? 0) + (value?.length ?? 0);
  for (const [name, values] of Object.entries(headers))
    for (const header of [values].flat())
      bytes += OVERHEAD_BYTES + Buffer.byteLength(name) + (header?.length ?? 0);
  return bytes;
}
