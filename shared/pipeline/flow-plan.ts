import type { Flow } from '../config/flow.ts';
import { ConfigurationError } from '../errors.ts';
import { SYSTEM_FIELDS } from '../model/row.ts';
import type { BindOptions, BoundStep, RunnableStep, Step } from '../steps/step.ts';
import type { Column } from '../values/types.ts';
import { Output, SettingError } from './output.ts';

/** A way from source rows to sink changes. */
export interface Path {
  readonly steps: readonly RunnableStep[];
  readonly output: Output;
}

/** The way for a delete that carries only its key: past every filter and lookup. */
export interface KeyPath extends Path {
  /** The source columns that play no part in the key. All of them are null in such a delete. */
  readonly otherColumns: readonly number[];
}

/** A Flow, compiled for one schema. */
export interface FlowPlan {
  /** The error, when the Flow does not fit the schema. A bare key may still find its way. */
  readonly wholeRows: Path | ConfigurationError;
  readonly keysOnly: KeyPath | undefined;
}

export async function planFlow(
  flow: Flow,
  steps: readonly Step[],
  input: readonly Column[],
): Promise<FlowPlan> {
  let bound: BoundStep[] | undefined;
  let wholeRows: Path | ConfigurationError;
  try {
    bound = await bindSteps(steps, input, { allowAbsentColumns: false });
    wholeRows = {
      steps: bound,
      output: new Output(flow, bound.at(-1)?.columns ?? input, { keyOnly: false }),
    };
  } catch (error) {
    if (!(error instanceof ConfigurationError)) throw error;
    wholeRows = error;
  }
  if (flow.sink.mode === 'append') return { wholeRows, keysOnly: undefined };

  const keysOnly = await planKeyPath(flow, steps, input, bound);
  if (flow.onFiltered === 'delete' && !keysOnly && !(wholeRows instanceof ConfigurationError)) {
    wholeRows = new SettingError(
      ['onFiltered'],
      'onFiltered: delete needs sink keys that follow from the source row alone, and these do not.',
    );
  }
  return { wholeRows, keysOnly };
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
        ? new ConfigurationError(`Step ${index + 1}: ${error.message}`)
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
    const bound = alreadyBound ?? (await bindSteps(steps, input, { allowAbsentColumns: true }));
    return narrowToKeys(bound, new Output(flow, bound.at(-1)?.columns ?? input, { keyOnly: true }), input);
  } catch (error) {
    // The path for whole rows reports the same fault.
    if (error instanceof ConfigurationError) return undefined;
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
  return { steps, output, otherColumns };
}
