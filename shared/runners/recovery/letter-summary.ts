import type { Failure } from '../../storage/set-aside.ts';
import type { DeadLetter } from './dead-letters.ts';

/** A dead letter as lists show it, without its message. */
export interface LetterSummary {
  readonly id: string;
  readonly storedAt: string;
  readonly table?: string;
  readonly topic: string;
  readonly partition: number;
  readonly offset: number;
  readonly failures: readonly Failure[];
}

export function letterSummary({ id, storedAt, table, record, failures }: DeadLetter): LetterSummary {
  return {
    id,
    storedAt,
    ...(table && { table }),
    topic: record.topic,
    partition: record.partition,
    offset: record.offset,
    failures,
  };
}
