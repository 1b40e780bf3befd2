import { at } from '../../core/collections.ts';
import { InvalidExpression, Outage } from '../../core/errors.ts';
import type { Secrets } from '../../core/ports.ts';
import { constantValue, type Expression } from '../expression.ts';
import { type Bind, type FunctionDefinition, scalar } from './definition.ts';
import { requireCount } from './signature.ts';

/** A Flow's way to the secrets that its SQL names. */
export interface SqlSecrets {
  readonly names: readonly string[];
  /** Absent where queries are only checked. */
  readonly store: Secrets | undefined;
}

const KEPT_MS = 300_000;

export function secretFunction({ names, store }: SqlSecrets): FunctionDefinition {
  const values = new Map<string, string>();
  let readMs = Number.NEGATIVE_INFINITY;
  const prepare = async (): Promise<void> => {
    if (performance.now() < readMs + KEPT_MS) return;
    for (const name of names) {
      const value = await store?.read(name);
      if (!value)
        throw new Outage(
          'NO_SECRET',
          `The secret "${name}" is empty, so it would mask nothing. Give it a value.`,
        );
      values.set(name, value);
    }
    readMs = performance.now();
  };
  const bind: Bind<Expression> = (args, context) => {
    requireCount(args, context, 1, 1);
    const name = String(constantValue(at(args, 0), "A secret's name"));
    if (!names.includes(name)) throw new InvalidExpression(PLAIN_NAME);
    // Not a constant, which binding would work out and could show.
    return { type: { kind: 'string' }, evaluate: () => values.get(name) ?? null };
  };
  return scalar(
    'secret(name)',
    "A secret's value, as a salt. It may stand only inside `sha2`, `sha1` or `md5`, alone or joined to other text. Spark does not have it.",
    bind,
    { prepare, isSecret: true },
  );
}

export const PLAIN_NAME = "Write a secret's name out in quotes, like secret('salt').";
