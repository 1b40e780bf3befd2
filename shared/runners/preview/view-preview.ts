import { explainCautions } from '../../core/changes/cautions.ts';
import { distinctBy } from '../../core/collections.ts';
import { asOutage, ConfigurationError, Misfit, type Outage } from '../../core/errors.ts';
import type { KafkaRecord } from '../../core/record.ts';
import type { Column } from '../../core/values/types.ts';
import { cautionsFor } from '../../engine/cautions.ts';
import { addCounts, zeroCounts } from '../../engine/counts.ts';
import { FlowBatch } from '../../engine/flow-batch.ts';
import type { FlowPorts } from '../../engine/flow-ports.ts';
import type { AddressedDelivery } from '../../engine/route/routing.ts';
import { uniqueKeys } from '../../engine/views/draft.ts';
import { explain } from '../../engine/views/explain.ts';
import { hasWholeRows } from '../../engine/views/head.ts';
import { namedInputs } from '../../engine/views/inputs.ts';
import type { KnownInputs } from '../../engine/views/plans.ts';
import { errorRowsOf } from '../../engine/views/survey.ts';
import type { FlowDefinition } from '../../spec/flow.ts';
import { deadLettersOf, describeError } from './faults.ts';
import type { FlowPreview, Preview } from './schema.ts';
import { ScratchView } from './scratch-view.ts';
import { cellsOf, tablesOf } from './tables.ts';
import { type Answer, answerIn } from './view-answer.ts';
import { checkSink, inputsWith } from './view-fit.ts';

interface ViewOptions {
  readonly withSink: boolean;
  readonly maxRows: number;
  readonly inputColumns?: readonly (readonly Column[] | undefined)[];
}

/** The answer over these messages alone. It says nothing of the sink's present rows, which come of all the others too. */
export async function previewView(
  drafted: FlowDefinition,
  deliveries: readonly AddressedDelivery[],
  messages: readonly KafkaRecord[],
  ports: FlowPorts,
  { withSink, maxRows, inputColumns = [] }: ViewOptions,
): Promise<FlowPreview & Pick<Preview, 'view'>> {
  const known = await learntInputs(drafted, deliveries, inputColumns, ports);
  const keys = await uniqueKeys(drafted, known);
  const definition = withSink
    ? drafted
    : { ...drafted, flow: { ...drafted.flow, sink: { ...drafted.flow.sink, keys: keys ?? [] } } };
  const scratch = new ScratchView(definition, ports);
  const [batches, counts] = [await scratch.feed(deliveries), zeroCounts()];
  for (const [, batch] of batches) addCounts(counts, batch.counts());
  const answer = await scratch.read((session) => answerIn(session, Number.MAX_SAFE_INTEGER));
  const outages: Outage[] = batches.flatMap(([, batch]) => batch.outages());
  const explanation = await explain(definition, known).catch((error: unknown) => {
    if (!(error instanceof ConfigurationError)) throw error;
    outages.push(new Misfit('INVALID_FLOW', error.message, { cause: error }));
    return undefined;
  });
  const inputs = namedInputs(definition).map(({ name }) => {
    const own = scratch.view
      .byInput(deliveries)
      .flatMap(([flow, share]) => (flow.use.name === name ? share : []));
    return { name, tables: tablesOf(new FlowBatch(own).openRows(), maxRows) };
  });
  const check =
    answer && withSink
      ? await checkSink(definition, answer, ports).catch(
          (error: unknown) => void outages.push(asOutage(error)),
        )
      : undefined;
  const errorRows = (await scratch.read((session) => errorRowsOf(session, '', maxRows))) ?? [];
  const errors = [
    ...distinctBy(outages, ({ message }) => message).map((outage) =>
      describeError(outage, outage.cause ? { step: 0, error: outage.cause } : undefined),
    ),
    ...errorRows.map(({ code, reason, row }) => ({ code, message: reason, detail: JSON.stringify(row) })),
    ...[...(check?.failed.values() ?? [])].map(({ code, message }) => ({
      code,
      message: `The table would refuse a row of the answer. ${message}`,
    })),
  ];
  return {
    view: {
      inputs,
      keys,
      explanation,
    },
    source: tablesOf(new FlowBatch(deliveries).openRows(), maxRows),
    steps: [
      {
        kind: 'sql',
        tables: tablesOf(
          answer ? [[answer.columns, answer.rows.map((values) => ({ values, origin: 0 }))]] : [],
          maxRows,
        ),
      },
    ],
    errors: errors.slice(0, Math.max(maxRows, 1)),
    deadLetters: batches.flatMap(([, batch]) => deadLettersOf(batch, messages)).slice(0, maxRows),
    cautions: explainCautions(batches.flatMap(([flow, batch]) => cautionsFor(flow, batch.cautions))),
    counts,
    sink: answer && withSink ? sinkPreview(answer, check?.creation ?? null, maxRows) : null,
  };
}

/** What the messages show of the inputs, and otherwise what is known of their sources. */
async function learntInputs(
  definition: FlowDefinition,
  deliveries: readonly AddressedDelivery[],
  columns: NonNullable<ViewOptions['inputColumns']>,
  ports: FlowPorts,
): Promise<KnownInputs> {
  const scratch = new ScratchView(definition, ports);
  await scratch.feed(deliveries, { isBackfill: true });
  const learnt = Object.entries((await scratch.read(async ({ head }) => head.inputs)) ?? {});
  return {
    ...inputsWith(definition, columns),
    ...Object.fromEntries(learnt.filter(([, input]) => hasWholeRows(input))),
  };
}

function sinkPreview(
  { columns, keys, rows }: Answer,
  createTable: string | null,
  maxRows: number,
): FlowPreview['sink'] {
  const changes = rows.slice(0, maxRows).map((values) => {
    const named = cellsOf(values, columns).map((cell, index) => [columns[index]?.name, cell]);
    return {
      effect: 'send' as const,
      key: Object.fromEntries(named.filter((_, index) => keys.includes(index))),
      before: null,
      after: Object.fromEntries(named),
      changed: [],
    };
  });
  return {
    createTable,
    changes,
    totals: { insert: 0, update: 0, delete: 0, stale: 0, unchanged: 0, send: rows.length },
  };
}
