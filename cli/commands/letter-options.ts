import { UsageError } from '../errors.ts';
import type { ValuesOption } from '../input/variables.ts';
import type { TargetOptions } from '../remote/target.ts';

export interface DeadLetterOptions extends TargetOptions, ValuesOption {
  readonly table?: string;
  readonly flow: string;
  readonly after?: string;
  readonly limit?: number;
  readonly all?: boolean;
}

export function chosenLetters(
  ids: readonly string[],
  { all = false }: DeadLetterOptions,
): readonly string[] | 'all' {
  if (all === ids.length > 0) throw new UsageError('Give either the ids of some dead letters, or --all.');
  return all ? 'all' : ids;
}
