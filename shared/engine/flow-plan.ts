import type { Schema } from '../core/changes/change.ts';
import { absentColumn, FOR_ABSENT_COLUMNS, isSparse } from '../core/changes/partial-rows.ts';
import { ConfigurationError, lacking, RowError } from '../core/errors.ts';
import { SYSTEM_FIELDS } from '../core/row.ts';
import { type Column, columnIndex } from '../core/values/types.ts';
import type { Flow } from '../spec/flow.ts';
import { Output, SettingError } from './output.ts';
import type { BindOptions, BoundStep, RunnableStep, Step } from './steps/step.ts';

/** A way from source rows to sink changes. */
export interface Path {
  readonly steps: readonly RunnableStep[];
  readonly output: Output;
}

/** The way for a delete that carries only its key: past every filter and lookup. */
export interface KeyPath extends Path {
  /** The source columns that play no part in the key. All of them are null in such a delete. */
  readonly otherColumns: readonly number[];
  /** The source columns that the key is made of. */
  readonly keyColumns: readonly string[];
}

/** A Flow, compiled for one schema. */
export interface FlowPlan {
  /** The error, when the Flow does not fit the schema. A bare key may still find its way. */
  readonly wholeRows: Path | ConfigurationError | RowError;
  readonly keysOnly: KeyPath | undefined;
  /** The schema, and after it the columns that the Flow needs and that a sparse schema has left out. */
  readonly input: readonly Column[];
}

/** No user can write this name, so only a `*` passes it on. */
const PROBE: Column = { name: '\0probe', type: { kind: 'null' } };

export async function planFlow(flow: Flow, steps: readonly Step[], schema: Schema): Promise<FlowPlan> {
  const { absent } = schema;
  if (!isSparse(schema)) return planFor(flow, steps, schema, absent);
  for (let input: readonly Column[] = schema; ; ) {
    const plan = await planFor(flow, steps, input, absent);
    const name = plan.wholeRows instanceof ConfigurationError ? plan.wholeRows.missingColumn : undefined;
    if (name === undefined || columnIndex(input, name) >= 0) return plan;
    input = [...input, absentColumn(name, schema)];
  }
}

/** Whether the sink gets whatever columns a message has. One that it leaves out is then a column too few. */
async function passesAnyColumn(
  flow: Flow,
  steps: readonly Step[],
  input: readonly Column[],
): Promise<boolean> {
  if (flow.resultFields.length > 0) return false;
  const bound = await bindSteps(steps, [...input, PROBE], { allowAbsentColumns: false }).catch(
    (error: unknown) => {
      if (error instanceof ConfigurationError) return undefined;
      throw error;
    },
  );
  return bound !== undefined && columnIndex(bound.at(-1)?.columns ?? [PROBE], PROBE.name) >= 0;
}

async function planFor(
  flow: Flow,
  steps: readonly Step[],
  input: readonly Column[],
  absent: Schema['absent'],
): Promise<FlowPlan> {
  let bound: BoundStep[] | undefined;
  let wholeRows: FlowPlan['wholeRows'];
  try {
    bound = await bindSteps(steps, input, { allowAbsentColumns: false });
    const lacksSome = absent !== undefined && (await passesAnyColumn(flow, steps, input));
    wholeRows = {
      steps: bound,
      output: new Output(flow, bound.at(-1)?.columns ?? input, {
        keyOnly: false,
        ...(lacksSome && FOR_ABSENT_COLUMNS[absent]),
      }),
    };
  } catch (error) {
    if (!(error instanceof ConfigurationError || error instanceof RowError)) throw error;
    wholeRows = error;
  }
  if (flow.sink.mode === 'append') return { wholeRows, keysOnly: undefined, input };

  const keysOnly = await planKeyPath(flow, steps, input, bound);
  if (flow.onFiltered === 'delete' && !keysOnly && !(wholeRows instanceof Error)) {
    wholeRows = new SettingError(
      ['onFiltered'],
      'onFiltered: delete needs sink keys that follow from the source row alone, and these do not.',
    );
  }
  return { wholeRows, keysOnly, input };
}

async function bindSteps(
  steps: readonly Step[],
  input: readonly Column[],
  options: BindOptions,
): Promise<BoundStep[]> {
  const bound: BoundStep[] = [];
  for (const [index, step] of steps.entries()) {
    try {
      bound.push(await step.bind(bound.at(-1)?.columns ?? input, options));
    } catch (error) {
      throw error instanceof ConfigurationError
        ? lacking(
            error.missingColumn,
            new ConfigurationError(`Step ${index + 1}: ${error.message}`, { cause: error }),
          )
        : error;
    }
  }
  return bound;
}

export async function planKeyPath(
  flow: Flow,
  steps: readonly Step[],
  input: readonly Column[],
  alreadyBound: readonly BoundStep[] | undefined,
): Promise<KeyPath | undefined> {
  try {
    // A filter plays no part here, so it may name an unchanged column.
    const plain = input.map(({ gap, ...column }) => column);
    const bound = alreadyBound ?? (await bindSteps(steps, plain, { allowAbsentColumns: true }));
    return narrowToKeys(bound, new Output(flow, bound.at(-1)?.columns ?? plain, { keyOnly: true }), input);
  } catch (error) {
    // The path for whole rows reports the same fault.
    if (error instanceof ConfigurationError || error instanceof RowError) return undefined;
    throw error;
  }
}

function narrowToKeys(
  bound: readonly BoundStep[],
  output: Output,
  input: readonly Column[],
): KeyPath | undefined {
  const steps: RunnableStep[] = [];
  let wanted: ReadonlySet<number> = new Set(output.reads);
  for (const step of bound.toReversed()) {
    const narrowed = step.narrow(wanted);
    if (!narrowed) return undefined;
    steps.unshift(narrowed);
    wanted = narrowed.reads;
  }
  const otherColumns = input.flatMap(({ name }, index) =>
    wanted.has(index) || SYSTEM_FIELDS.includes(name) ? [] : [index],
  );
  const keyColumns = input.flatMap(({ name }, index) =>
    wanted.has(index) && !SYSTEM_FIELDS.includes(name) ? [name] : [],
  );
  return { steps, output, otherColumns, keyColumns };
}
