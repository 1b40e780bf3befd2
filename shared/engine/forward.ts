import { getOrCreate } from '../core/collections.ts';
import { asOutage, Outage } from '../core/errors.ts';
import type { KafkaRecord } from '../core/record.ts';
import { type DecodedMessage, schemaOf } from '../formats/decoded.ts';
import { countTuples } from '../formats/ums/message.ts';
import type { Sink } from '../stores/sink.ts';
import type { FlowBatch } from './flow-batch.ts';

/** A routing Flow does not decode. It counts a message's rows, and they all share that message's outcome. */
export function undecoded({ value }: KafkaRecord): DecodedMessage {
  const length = Math.max(value ? countTuples(value) : 0, 1);
  return { columns: schemaOf([]), rows: Array.from({ length }, () => []), timeOf: () => undefined };
}

export async function forwardBatch(
  batch: FlowBatch,
  forward: NonNullable<Sink['forward']>,
): Promise<FlowBatch> {
  const sources = new Map<KafkaRecord, number[]>();
  for (const { origin } of batch.openRows().flatMap(([, rows]) => rows))
    getOrCreate(sources, batch.deliveryOf(origin as number).record, (): number[] => []).push(
      origin as number,
    );
  if (sources.size === 0) return batch;

  const failed = await forward([...sources.keys()]).catch(asOutage);
  for (const [record, origin] of sources) {
    const failure = failed instanceof Outage ? failed : failed.get(record);
    if (failure) batch.fail(origin, failure);
    else batch.decide(origin, 'written');
  }
  return batch;
}
