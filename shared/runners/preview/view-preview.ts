import { explainCautions } from '../../core/changes/cautions.ts';
import { asOutage, type Outage } from '../../core/errors.ts';
import type { KafkaRecord } from '../../core/record.ts';
import { cautionsFor } from '../../engine/cautions.ts';
import { addCounts, zeroCounts } from '../../engine/counts.ts';
import { FlowBatch } from '../../engine/flow-batch.ts';
import type { FlowPorts } from '../../engine/flow-ports.ts';
import type { AddressedDelivery } from '../../engine/route/routing.ts';
import { resultOf } from '../../engine/views/generation.ts';
import type { ResultShape } from '../../engine/views/head.ts';
import { unpacked } from '../../engine/views/operators/encoding.ts';
import { errorRowsOf } from '../../engine/views/survey.ts';
import type { FlowDefinition } from '../../spec/flow.ts';
import type { Values } from '../../sql/expression.ts';
import { deadLettersOf, describeError } from './faults.ts';
import type { FlowPreview } from './schema.ts';
import { ScratchView } from './scratch-view.ts';
import { cellsOf, tablesOf } from './tables.ts';
import { checkSink } from './view-fit.ts';

interface Answer extends ResultShape {
  readonly rows: readonly Values[];
}

/** The answer over these messages alone. It says nothing of the sink's present rows, which come of all the others too. */
export async function previewView(
  definition: FlowDefinition,
  deliveries: readonly AddressedDelivery[],
  messages: readonly KafkaRecord[],
  ports: FlowPorts,
  { withSink, maxRows }: { readonly withSink: boolean; readonly maxRows: number },
): Promise<FlowPreview> {
  const scratch = new ScratchView(definition, ports);
  const [batches, counts] = [await scratch.feed(deliveries), zeroCounts()];
  for (const [, batch] of batches) addCounts(counts, batch.counts());
  const answer = await scratch.read(
    async ({ head: { serving }, transaction }): Promise<Answer | undefined> => {
      const stored = serving && (await resultOf(transaction, serving).scan('', Number.MAX_SAFE_INTEGER));
      return serving && { ...serving.result, rows: stored?.map(({ payload }) => unpacked(payload)) ?? [] };
    },
  );
  const outages: Outage[] = batches.flatMap(([, batch]) => batch.outages());
  const check =
    answer && withSink
      ? await checkSink(definition, answer, ports).catch(
          (error: unknown) => void outages.push(asOutage(error)),
        )
      : undefined;
  const errorRows = (await scratch.read((session) => errorRowsOf(session, '', maxRows))) ?? [];
  const errors = [
    ...[...new Map(outages.map((outage) => [outage.message, outage])).values()].map((outage) =>
      describeError(outage, outage.cause ? { step: 0, error: outage.cause } : undefined),
    ),
    ...errorRows.map(({ code, reason, row }) => ({ code, message: reason, detail: JSON.stringify(row) })),
  ];
  return {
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
