import { UsageError } from '../errors.ts';
import type { TargetOptions } from '../remote/target.ts';

export interface DeadLetterOptions extends TargetOptions {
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
