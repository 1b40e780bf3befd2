import type { CompiledFlow } from '../../engine/compiled-flow.ts';
import type { FlowChange } from '../../engine/output.ts';
import type { PipelinePorts } from '../../engine/run-batch.ts';
import { earlierMasks } from '../../spec/mask.ts';
import { compileToLookAt, type RowAt, type RowResult, resultsOf } from './results.ts';
import type { Writer } from './sought.ts';

/** A source's mask can change, so a stored record's rows may have been written under other keys than they get now. */

export interface CompiledWriter extends Writer {
  readonly whole: CompiledFlow;
  /** It takes a stored record as it is. */
  readonly unmasked: CompiledFlow;
  /** The Flow under each mask that it may have had. */
  readonly earlier: readonly CompiledFlow[];
}

interface Written {
  readonly results: readonly RowResult[];
  readonly changes: readonly FlowChange[];
  /** Those of the changes whose keys the present mask does not give. */
  readonly guessed: ReadonlySet<FlowChange>;
  /** The steps fail on some of the rows even without a mask, so nothing says where those went. */
  readonly hasFailures: boolean;
}

export function compileWriter(writer: Writer): CompiledWriter {
  const { masked, ...plain } = writer.definition;
  const whole = compileToLookAt(writer.definition);
  const earlier = (masked ?? []).flatMap((source) =>
    earlierMasks(source.mask ?? {}).map((mask) =>
      compileToLookAt({ ...plain, masked: [{ ...source, mask }] }),
    ),
  );
  return { ...writer, whole, unmasked: masked ? compileToLookAt(plain) : whole, earlier };
}

export async function resultsUnderMasks(
  { whole, unmasked, earlier }: CompiledWriter,
  rows: readonly RowAt[],
  ports: PipelinePorts,
): Promise<Written> {
  const byFlow = new Map<CompiledFlow, RowResult[]>();
  const [changes, guessed]: [FlowChange[], Set<FlowChange>] = [[], new Set()];
  for (const flow of new Set([whole, unmasked, ...earlier])) {
    const [results, known] = [await resultsOf(flow, rows, ports), new Set(changes.map(({ key }) => key))];
    byFlow.set(flow, results);
    for (const change of results.flatMap((own) => [...own.changes, ...own.rejections])) {
      if (known.has(change.key)) continue;
      changes.push(change);
      if (flow !== whole) guessed.add(change);
    }
  }
  const hasFailures = (byFlow.get(unmasked) ?? []).some(({ outcome }) => outcome === 'failed');
  return { results: [...byFlow.values()].flat(), changes, guessed, hasFailures };
}
