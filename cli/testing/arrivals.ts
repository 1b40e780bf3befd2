import { chunks } from '../../shared/core/collections.ts';
import type { KafkaRecord } from '../../shared/core/record.ts';
import { contentId } from '../../shared/storage/stored-format.ts';

/** One way in which Kafka, retries and Jobs could bring a test's records. */
export interface Arrival {
  /** What the Flow depends on, if this changes its rows. */
  readonly dependency: string;
  readonly batches: readonly (readonly KafkaRecord[])[];
}

const SHUFFLES = 8;

/** The plainest first, and always the same ones. */
export function otherArrivals(records: readonly KafkaRecord[], mayReorder: boolean): Arrival[] {
  const singly = (some: readonly KafkaRecord[]): KafkaRecord[][] => some.map((record) => [record]);
  const inOrder = [
    { dependency: 'how its messages are cut into batches', batches: singly(records) },
    { dependency: 'how its messages are cut into batches', batches: chunks(records, 2) },
    { dependency: 'each message coming only once', batches: [records, records] },
  ];
  if (!mayReorder) return inOrder;
  const shuffles = Array.from({ length: SHUFFLES }, (_, seed) =>
    chunks(shuffled(records, seed), 1 + (seed % 4)),
  );
  const reversed = records.toReversed();
  return [
    ...inOrder,
    ...[[reversed], singly(reversed), ...shuffles].map((batches) => ({
      dependency: 'the order of its messages',
      batches,
    })),
    {
      dependency: 'each message coming only once',
      batches: [...singly(records), ...singly(shuffled(records, SHUFFLES))],
    },
  ];
}

function shuffled(records: readonly KafkaRecord[], seed: number): KafkaRecord[] {
  const ranked = records.map((record) => ({ record, rank: contentId(`${seed} ${record.offset}`) }));
  return ranked.sort((left, right) => (left.rank < right.rank ? -1 : 1)).map(({ record }) => record);
}

const MAX_LENGTH = 200;

/** Such as `[3] [1 2]`, by the messages' numbers from 1. */
export function arrivalText({ batches }: Arrival): string {
  const text = batches.map((batch) => `[${batch.map(({ offset }) => offset + 1).join(' ')}]`).join(' ');
  return text.length > MAX_LENGTH ? `${text.slice(0, MAX_LENGTH)}...` : text;
}
