import { Misfit } from '../../core/errors.ts';
import { formatOf } from '../../formats/registry.ts';
import type { FlowDefinition } from '../../spec/flow.ts';
import { nodesOf } from '../../sql/plan/plan.ts';
import { hasWholeRows, type StoredInput } from './head.ts';
import { namedInputs } from './inputs.ts';
import type { ViewPlan } from './plans.ts';
import type { Session } from './session.ts';

const YEAR_MS = 365 * 86_400_000;

/** Some slips give an answer without any error, and only the view's messages show them. */
export async function doubtOf(session: Session, definition: FlowDefinition): Promise<string | undefined> {
  const { wanted, inputs } = session.head;
  const sources = new Map(namedInputs(definition).map(({ name, declared }) => [name, declared]));
  const plan = await session.wanted();
  for (const { name, id, keys, columns } of wanted.inputs) {
    const stored = inputs[id] as StoredInput;
    const source = sources.get(name);
    if (!keys && stored.keys?.length === 0 && source && formatOf(source).tableFrom === 'origin')
      return `The messages of "${name}" name no key, so one that is sent twice counts twice. Give the input "keys", or keys: [] if its table has none.`;
    const unseen =
      columns &&
      hasWholeRows(stored) &&
      !stored.isSparse &&
      !(plan instanceof Misfit) &&
      unseenColumn(plan, name);
    if (unseen)
      return `No message of "${name}" has had the column "${unseen}", so the query reads it as null. Check its name in "columns".`;
  }
  const { dueMs = 0 } = session.head.expiry?.sweep ?? {};
  return dueMs - session.clockMs > YEAR_MS
    ? `One of its rows has a deadline on ${new Date(dueMs).toISOString().slice(0, 10)}, and "retain" drops nothing until then. Correct that row's time, or filter such rows out.`
    : undefined;
}

function unseenColumn({ bound: { plan, needs }, tables }: ViewPlan, input: string): string | undefined {
  const read = [...nodesOf(plan)].flatMap((node) =>
    node.kind === 'scan' && node.table === input ? needs(node) : [],
  );
  return tables
    .find(({ name }) => name === input)
    ?.columns.find(({ from }, position) => from === undefined && read.includes(position))?.name;
}
