import { namespaceOf } from '../../core/namespace.ts';
import { CompiledFlow } from '../../engine/compiled-flow.ts';
import type { FlowPorts } from '../../engine/flow-ports.ts';
import { draftPlan, settingAtFault } from '../../engine/views/draft.ts';
import { type ResultShape, specOf } from '../../engine/views/head.ts';
import { learnColumns } from '../../engine/views/input-rows.ts';
import { namedInputs } from '../../engine/views/inputs.ts';
import { Publisher } from '../../engine/views/publication.ts';
import { targetOf, useSink } from '../../engine/write/use-sink.ts';
import type { FlowDefinition } from '../../spec/flow.ts';
import type { Review } from '../../spec/remarks.ts';
import type { ItemTable } from '../../storage/item-table.ts';
import type { SinkCheck } from '../../stores/sink.ts';
import { knownColumns } from '../monitoring/schemas.ts';
import { within } from './deadline.ts';
import { note } from './fit.ts';

/** Checks a view against the columns that its sources were last seen with, and against its sink's table. It writes nothing. */
export async function checkViewFit(
  definition: FlowDefinition,
  ports: FlowPorts & { readonly table: ItemTable },
): Promise<Review> {
  const [review, specs]: [Review, ReturnType<typeof specOf>['inputs']] = [
    { problems: [], warnings: [] },
    specOf(definition).inputs,
  ];
  const known = namedInputs(definition).map(async ({ source, steps }, index) => {
    const input = { table: '', columns: [] };
    learnColumns(
      input,
      (steps.length === 0 && (await knownColumns(ports.table, definition.project, namespaceOf(source)))) ||
        [],
    );
    return [specs[index]?.id, input] as const;
  });
  const draft = await draftPlan(definition, Object.fromEntries(await Promise.all(known))).catch(
    (error: unknown) => note(review, settingAtFault(error), error),
  );
  if (!draft?.plan || draft.guessed.length > 0 || !draft.areKeysProved) return review;
  const { plan, keys } = draft.plan.bound;
  const remainingMs = (ports.deadlineMs ?? Number.POSITIVE_INFINITY) - ports.clock.now();
  await within(remainingMs, () => checkSink(definition, { columns: plan.columns, keys }, ports)).catch(
    (error: unknown) => note(review, ['sink'], error),
  );
  return review;
}

/** @throws Outage if the table cannot take rows of this shape. */
export function checkSink(
  definition: FlowDefinition,
  shape: ResultShape,
  ports: FlowPorts,
): Promise<SinkCheck | undefined> {
  const flow = new CompiledFlow(definition, 'draft');
  return useSink(flow, ports, {}, async (sink) =>
    new Publisher(
      { ...shape, generation: '', version: '0', rows: [] },
      sink,
      targetOf(flow, ports, {}),
    ).check(),
  );
}
