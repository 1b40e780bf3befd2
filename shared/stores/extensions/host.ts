import { ConfigurationError, messageOf, Outage, Overload } from '../../core/errors.ts';
import { detached } from '../../core/values/text.ts';
import type { Column, Value } from '../../core/values/types.ts';
import type { CustomSink, CustomStep, Fields } from './api.ts';

/** Gives an extension's module. @throws ConfigurationError if there is none of that name. */
export type Extensions = (name: string) => Promise<{ readonly default?: unknown }>;

export const NO_EXTENSIONS: Extensions = async (name) => {
  throw new ConfigurationError(`There is no extension "${name}". Add it to "extensions".`);
};

const TIMEOUT_MS = 60_000;

export async function loadStep(extensions: Extensions, name: string): Promise<CustomStep> {
  const step = (await extensions(name)).default as Partial<CustomStep> | undefined;
  if (typeof step?.run === 'function' && ['string', 'function'].includes(typeof step.adds))
    return step as CustomStep;
  throw new ConfigurationError(
    `The extension "${name}" is not a step. Write: export default defineStep({ adds, run }).`,
  );
}

export async function loadSink(extensions: Extensions, name: string): Promise<CustomSink> {
  const sink = (await extensions(name)).default as Partial<CustomSink> | undefined;
  if (typeof sink?.write === 'function') return sink as CustomSink;
  throw new ConfigurationError(
    `The extension "${name}" is not a sink. Write: export default defineSink({ write }).`,
  );
}

/** Runs an extension's code. Whatever it throws may quote a row, so that goes to S3 and not to the log. */
export async function runExtension(name: string, work: () => void | Promise<void>): Promise<void> {
  let timer: NodeJS.Timeout | undefined;
  const timeout = new Promise<never>((_, reject) => {
    timer = setTimeout(
      reject,
      TIMEOUT_MS,
      new Overload('EXTENSION_TIMEOUT', `The extension "${name}" took over ${TIMEOUT_MS} ms.`),
    );
  });
  try {
    await Promise.race([work(), timeout]);
  } catch (error) {
    if (error instanceof Outage || error instanceof ConfigurationError) throw error;
    throw new Overload('EXTENSION_FAILED', `The extension "${name}" threw an error.`, messageOf(error));
  } finally {
    clearTimeout(timer);
  }
}

/** Rows as an extension sees them, and the way back from one of those to what it stands for. */
export class FieldRows<Item extends { readonly values: readonly Value[] }> {
  readonly #items: Map<Fields, Item>;

  constructor(items: readonly Item[], columns: readonly Column[]) {
    // Frozen, because other Flows share the values.
    const fieldsOf = ({ values }: Item): Fields =>
      Object.freeze(
        Object.fromEntries(columns.map(({ name }, index) => [name, detached(values[index] ?? null)])),
      );
    this.#items = new Map(items.map((item) => [fieldsOf(item), item]));
  }

  get all(): Fields[] {
    return [...this.#items.keys()];
  }

  itemOf(row: Fields): Item {
    const item = this.#items.get(row);
    if (!item)
      throw new ConfigurationError(
        'An extension must pass on the very row that it was given, and not a copy.',
      );
    return item;
  }
}
