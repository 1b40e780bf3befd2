import { textOf } from '../../core/values/json.ts';
import type { CompiledFlow } from '../../engine/compiled-flow.ts';
import type { FlowBatch } from '../../engine/flow-batch.ts';
import { sentRows } from '../../engine/privacy/find-rows.ts';
import { Message } from '../../formats/message.ts';
import { carriesUms, ums } from '../../formats/ums/format.ts';
import { settingFor } from '../../spec/mirror.ts';
import { emptyVerification, type Verification } from './verification.ts';

/** A comparison stores no dead letters, so it reports the rows that the Flow cannot process in its own way. */

export function failuresIn(batch: FlowBatch): Verification {
  const reasons = batch
    .toSetAside('dead-letters')
    .flatMap(({ failures }) => failures.map(({ reason }) => reason));
  return { ...emptyVerification(), failureReasons: [...new Set(reasons)] };
}

/** The sink's keys as such rows have them, if they do. A corrected letter may have put the row there. */
export function keysOfFailures(batch: FlowBatch, { definition, format }: CompiledFlow): string[][] {
  const names = definition.flow.sink.keys.map((name) => name.toLowerCase());
  return batch.toSetAside('dead-letters').flatMap(({ record, failures }) => {
    const message = new Message(record);
    const isFailed = (position: number): boolean =>
      failures.some(({ rows }) => rows?.includes(position) ?? true);
    return sentRows((edit) => (carriesUms(message) ? ums : format).edit(message.value.body, edit))
      .filter(({ position }) => isFailed(position))
      .map(({ cells }) => names.map((name) => textOf(settingFor(cells, name))));
  });
}
