import { at, groupBy } from '../../core/collections.ts';
import { ConfigurationError } from '../../core/errors.ts';
import { isTemporal } from '../../core/values/types.ts';
import { inputsOf, nodesOf, type Plan } from '../plan/plan.ts';
import { type Anchor, anchorsOf, type Timeline } from './timelines.ts';

/** How a view can drop old rows, and which rows of its answer are then frozen. */
export interface Retention extends Timeline {
  /** The column of the answer that says how old a row is. */
  readonly position: number;
  /** A row depends on no input row earlier than this much before that column's time. */
  readonly leadMs: number;
}

/** The query does not suit `retain`. */
export class RetentionError extends ConfigurationError {}

/** Takes the column that bounds the most inputs, and of those a window's or a key's. @throws RetentionError */
export function retentionOf(plan: Plan, keys: readonly number[]): Retention {
  const uses = groupBy(tablesIn(plan), (table) => table);
  const candidates = anchorsOf(plan).columns.flatMap((anchor, position) =>
    anchor && coversAllUses(anchor.line, uses) ? { anchor, position } : [],
  );
  const worth = ({ anchor: { line }, position }: { anchor: Anchor; position: number }): number =>
    4 * new Set(line.times.map(({ table }) => table)).size +
    2 * Number(line.afterMs + line.beforeMs > 0) +
    Number(keys.includes(position));
  const [best] = candidates.sort((one, other) => worth(other) - worth(one));
  if (!best) throw new RetentionError(whyNone(plan));
  const { line, offsetMs } = best.anchor;
  return { ...line, position: best.position, leadMs: offsetMs + line.beforeMs };
}

function whyNone(plan: Plan): string {
  const hasTimes = [...nodesOf(plan)].some(
    (node) => node.kind === 'scan' && node.columns.some(({ type }) => isTemporal(type)),
  );
  if (!hasTimes)
    return 'No input has a column of the type date or datetime, by which old rows could be dropped. Give the event time that type in "columns".';
  return [
    'No column of the answer says which old rows it depends on, so none could be dropped.',
    "Select a window's start or end, a session's end, or a row's own time, each from a datetime column of an input.",
    'A pattern also needs "within", and a subquery or a second use of a table needs a range of time, such as p.at between o.at and o.at + interval 1 day.',
  ].join(' ');
}

function tablesIn(plan: Plan): string[] {
  return plan.kind === 'scan' ? [plan.table] : inputsOf(plan).flatMap(tablesIn);
}

/** An input's rows are dropped for every part of the query at once, and by one column. */
function coversAllUses({ times, sequence }: Timeline, uses: ReadonlyMap<string, readonly string[]>): boolean {
  return [...groupBy(times, ({ table }) => table)].every(([table, own]) => {
    const isWalked = sequence !== undefined && tablesIn(sequence).includes(table);
    return (
      own.length === uses.get(table)?.length &&
      own.every(({ position }) => position === at(own, 0).position) &&
      !(isWalked && own.length > 1)
    );
  });
}
