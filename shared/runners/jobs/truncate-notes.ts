import type { CompiledFlow } from '../../engine/compiled-flow.ts';
import { Truncates } from '../../engine/write/truncates.ts';
import type { ObjectStore } from '../../storage/object-store.ts';
import { emptyTotals, leftOutTotals, type Run, type Totals } from './run.ts';

/** A TRUNCATE is a change to rows of every age, so a run with a range says what it has missed of its table's last one. */
export async function truncateNotes(
  { definition, range: { from, to } }: Run,
  flow: CompiledFlow,
  ports: { readonly objects: ObjectStore },
): Promise<Totals> {
  const point = from || to ? await Truncates.of(flow, ports)?.refresh() : undefined;
  if (point && to && point.time > to)
    return leftOutTotals(definition, [
      `The table was truncated at ${point.time}, after the Job's range, so the range's rows count as deleted. To have them as they were, replay into a table of a new name.`,
    ]);
  if (point && from && point.time >= from && (definition.job.verify || definition.job.snapshot))
    return leftOutTotals(definition, [
      `The TRUNCATE at ${point.time} also deletes rows from before the Job's range, which this Job does not look at. Run it without "from".`,
    ]);
  return emptyTotals();
}
