import { Misfit } from '../../core/errors.ts';
import { formatOf } from '../../formats/registry.ts';
import type { FlowDefinition } from '../../spec/flow.ts';
import { nodesOf } from '../../sql/plan/plan.ts';
import type { StoredInput } from './head.ts';
import { namedInputs } from './inputs.ts';
import type { Session } from './session.ts';

/** Two slips in a view's settings give an answer without any error, and only its messages show them. */
export async function doubtOf(session: Session, definition: FlowDefinition): Promise<string | undefined> {
  const { wanted, inputs } = session.head;
  for (const { name, id, keys, columns } of wanted.inputs) {
    const stored = inputs[id] as StoredInput;
    const source = namedInputs(definition).find((input) => input.name === name)?.declared;
    if (!keys && stored.keys?.length === 0 && source && formatOf(source).tableFrom === 'origin')
      return `The messages of "${name}" name no key, so one that is sent twice counts twice. Give the input "keys", or keys: [] if its table has none.`;
    const unseen =
      columns && stored.columns.length > 0 && !stored.isSparse && (await unseenColumn(session, name));
    if (unseen)
      return `No message of "${name}" has had the column "${unseen}", so the query reads it as null. Check its name in "columns".`;
  }
  return undefined;
}

async function unseenColumn(session: Session, input: string): Promise<string | undefined> {
  const wanted = await session.wanted();
  if (wanted instanceof Misfit) return undefined;
  const { plan, needs } = wanted.bound;
  const read = [...nodesOf(plan)].flatMap((node) =>
    node.kind === 'scan' && node.table === input ? needs(node) : [],
  );
  return wanted.tables
    .find(({ name }) => name === input)
    ?.columns.find(({ from }, position) => from === undefined && read.includes(position))?.name;
}
