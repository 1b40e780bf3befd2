import { defineFlow } from '../../shared/control/manifest/define-flows.ts';
import { ConfigurationError } from '../../shared/core/errors.ts';
import { systemClock } from '../../shared/core/ports.ts';
import { type KafkaRecord, UNKNOWN_TOPIC } from '../../shared/core/record.ts';
import { deliveriesFor } from '../../shared/engine/route/dispatch.ts';
import { type Explanation, explain } from '../../shared/engine/views/explain.ts';
import type { KnownInputs } from '../../shared/engine/views/plans.ts';
import { ScratchView } from '../../shared/runners/preview/scratch-view.ts';
import { type FlowDefinition, runnable } from '../../shared/spec/flow.ts';
import type { Described } from '../../shared/sql/view/describe.ts';
import { Connections, connectWith } from '../../shared/stores/connections.ts';
import { EXIT, UsageError } from '../errors.ts';
import { type LocalManifest, readManifest } from '../input/manifest-file.ts';
import { peekRecords } from '../input/peek-records.ts';
import type { ValuesOption } from '../input/variables.ts';
import { LocalSecrets } from '../local/local-secrets.ts';
import { print } from '../output/print.ts';

interface ExplainOptions extends ValuesOption {
  readonly input?: readonly string[];
  readonly json?: boolean;
}

const MAX_MESSAGES_OF_A_FILE = 10_000;

export async function explainCommand(
  manifestPath: string,
  only: string | undefined,
  options: ExplainOptions,
): Promise<number> {
  const local = await readManifest(manifestPath, options);
  const all = local.manifest.flows.filter((flow) => flow.kind === 'view');
  const wanted = all.filter(({ name }) => only === undefined || name === only);
  if (wanted.length === 0)
    throw new UsageError(
      all.length > 0
        ? `There is no view "${only}". Name one of: ${all.map(({ name }) => name).join(', ')}.`
        : `${manifestPath} has no Flow with kind: view.`,
    );
  const [records, views]: [KafkaRecord[], Explanation[]] = [await recordsIn(options.input ?? []), []];
  for (const flow of wanted) {
    const definition = defineFlow(local.manifest, runnable(flow));
    const known = await learnFrom(records, definition, local);
    views.push(
      await explain(definition, known).catch((error: unknown) =>
        Promise.reject(
          error instanceof ConfigurationError ? new UsageError(`${flow.name}: ${error.message}`) : error,
        ),
      ),
    );
  }
  print(options, { views }, () => views.map(textOf).join('\n\n'));
  return EXIT.delivered;
}

async function recordsIn(files: readonly string[]): Promise<KafkaRecord[]> {
  const records: KafkaRecord[] = [];
  for (const file of files) {
    const end = records.length + MAX_MESSAGES_OF_A_FILE;
    for await (const { record } of peekRecords(file))
      if (records.push({ ...record, topic: record.topic || UNKNOWN_TOPIC }) === end) break;
  }
  return records;
}

async function learnFrom(
  records: readonly KafkaRecord[],
  definition: FlowDefinition,
  { extensions, passwords }: LocalManifest,
): Promise<KnownInputs> {
  const secrets = Object.assign(new LocalSecrets(), { fromManifest: passwords });
  const ports = {
    extensions,
    secrets,
    clock: systemClock,
    connections: new Connections(connectWith({ secrets, extensions }), systemClock),
  };
  try {
    const scratch = new ScratchView(definition, ports);
    await scratch.feed(await deliveriesFor(scratch.view, records, ports), { isBackfill: true });
    return (await scratch.read(async ({ head }) => head.inputs)) ?? {};
  } finally {
    await ports.connections.close();
  }
}

function textOf({ view, sink, state, keys, inputs, plan, notes }: Explanation): string {
  return [
    `View ${view}`,
    `Sink: ${sink}`,
    `Keys: ${keys.columns.join(', ')} (${keys.areProved ? 'proved unique' : 'not proved yet'})`,
    `State: schema ${state.schema} in ${state.database}`,
    '',
    'Inputs:',
    ...inputs.map(({ name, source, stores }) => `  ${name}, from ${source}: stores ${stores}`),
    ...(plan ? ['', 'Plan:', ...linesOf(plan, '  ')] : []),
    ...(notes.length > 0 ? ['', ...notes] : []),
  ].join('\n');
}

function linesOf({ operation, stores, cost, inputs }: Described, indent: string): string[] {
  return [
    indent + operation,
    ...(stores ? [`${indent}  | stores ${stores}`] : []),
    ...(cost ? [`${indent}  | one change costs ${cost}`] : []),
    ...inputs.flatMap((input) => linesOf(input, `${indent}  `)),
  ];
}
