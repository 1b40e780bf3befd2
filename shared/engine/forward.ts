import { getOrCreate } from '../core/collections.ts';
import { asOutage, Outage } from '../core/errors.ts';
import type { KafkaRecord } from '../core/record.ts';
import type { Sink } from '../stores/sink.ts';
import type { FlowBatch } from './flow-batch.ts';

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
