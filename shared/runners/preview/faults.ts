import type { Outage } from '../../core/errors.ts';
import type { KafkaRecord } from '../../core/record.ts';
import type { FlowBatch } from '../../engine/flow-batch.ts';
import { SqlError } from '../../sql/errors.ts';
import type { Preview, PreviewError } from './schema.ts';

/** `fault` is the step behind it, from 0, with what that threw. */
export function describeError(
  outage: Outage,
  fault: { readonly step: number; readonly error: unknown } | undefined,
): PreviewError {
  return {
    code: outage.code,
    message: outage.message,
    detail: outage.detail,
    ...(fault && { step: fault.step + 1 }),
    ...(fault?.error instanceof SqlError && fault.error.position),
  };
}

export function deadLettersOf(batch: FlowBatch, messages: readonly KafkaRecord[]): Preview['deadLetters'] {
  return batch.toSetAside('dead-letters').flatMap(({ record, failures }) => {
    const { topic, partition, offset } = record;
    // The batch may hold a copy of the record, so it is found by its place.
    const message = messages.findIndex(
      (own) => own.topic === topic && own.partition === partition && own.offset === offset,
    );
    const place = { message, topic, partition, offset };
    return failures.map(({ rows, ...failure }) => ({ ...place, ...failure, rows: rows && [...rows] }));
  });
}
