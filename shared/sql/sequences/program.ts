import { type Position, SqlError } from '../errors.ts';
import { LIMITS } from '../limits.ts';
import type { Pattern } from '../syntax/ast.ts';

/** A pattern as instructions for a search that can go back. After the last of them, the match is whole. */

export type Instruction =
  /** `take` adds the next row if it fits the variable. `unless` goes on only if it does not fit. */
  | { readonly does: 'take' | 'unless'; readonly variable: number }
  /** `to` is where it goes on, and `or` where it does if that fails. Both count from this instruction. */
  | { readonly does: 'go'; readonly to: number; readonly or?: number };

type Repeat = Extract<Pattern, { form: 'repeat' }>;

export function compilePattern(
  pattern: Pattern,
  numberOf: (name: string) => number,
  isLast = true,
): Instruction[] {
  switch (pattern.form) {
    case 'variable':
      return [{ does: 'take', variable: numberOf(pattern.name) }];
    case 'series':
      return pattern.parts.flatMap((part, index) =>
        compilePattern(part, numberOf, isLast && index === pattern.parts.length - 1),
      );
    case 'choice':
      return pattern.parts.map((part) => compilePattern(part, numberOf, isLast)).reduce(either);
    case 'repeat':
      return compileRepeat(pattern, numberOf, isLast);
  }
}

function either(own: readonly Instruction[], other: readonly Instruction[]): Instruction[] {
  return [{ does: 'go', to: 1, or: own.length + 2 }, ...own, { does: 'go', to: other.length + 1 }, ...other];
}

function compileRepeat(repeat: Repeat, numberOf: (name: string) => number, isLast: boolean): Instruction[] {
  const { part, least, most, isGreedy } = repeat;
  const [body, isEndless] = [compilePattern(part, numberOf, false), most === Number.POSITIVE_INFINITY];
  const fork = (exit: number): Instruction =>
    isGreedy ? { does: 'go', to: 1, or: exit } : { does: 'go', to: exit, or: 1 };
  const needed = Array.from({ length: least }, () => body).flat();
  const optional: Instruction[] = isEndless
    ? [fork(body.length + 2), ...body, { does: 'go', to: -body.length - 1 }]
    : Array.from({ length: most - least }, (_, index) => [
        fork((most - least - index) * (body.length + 1)),
        ...body,
      ]).flat();
  const keeps = keepsFittingRows(repeat) && !isLast && part.form === 'variable';
  return [
    ...needed,
    ...optional,
    ...(keeps ? [{ does: 'unless', variable: numberOf(part.name) } as const] : []),
  ];
}

/** As in Flink, a greedy variable never leaves a row that fits it to the next one. Flink's `?` is not greedy. */
export function keepsFittingRows({ part, least, most, isGreedy }: Repeat): boolean {
  return part.form === 'variable' && isGreedy && most > Math.max(least, 1);
}

export function partsIn(pattern: Pattern): Pattern[] {
  if (pattern.form === 'variable') return [pattern];
  return [pattern, ...(pattern.form === 'repeat' ? [pattern.part] : pattern.parts).flatMap(partsIn)];
}

/** The fewest rows that it matches, counting only those of the variables that pass the test. */
export function fewestRows(pattern: Pattern, counts: (name: string) => boolean = () => true): number {
  if (pattern.form === 'variable') return Number(counts(pattern.name));
  if (pattern.form === 'repeat') return pattern.least * fewestRows(pattern.part, counts);
  const own = pattern.parts.map((part) => fewestRows(part, counts));
  return pattern.form === 'choice' ? Math.min(...own) : own.reduce((total, count) => total + count);
}

function lengthOf(pattern: Pattern): number {
  if (pattern.form === 'variable') return 1;
  if (pattern.form !== 'repeat') return pattern.parts.reduce((total, part) => total + lengthOf(part), 0);
  return lengthOf(pattern.part) * (Number.isFinite(pattern.most) ? pattern.most : pattern.least + 1);
}

/** @throws SqlError if its search could not end, or could not be written down. */
export function requireSearchable(pattern: Pattern, position: Position): void {
  const fix = 'Let at least one of its variables have a row.';
  if (fewestRows(pattern) === 0) throw new SqlError(`The pattern can match no rows at all. ${fix}`, position);
  for (const own of partsIn(pattern))
    if (own.form === 'repeat' && fewestRows(own.part) === 0)
      throw new SqlError(`This repeats what can match no rows at all. ${fix}`, own.at);
  if (lengthOf(pattern) > LIMITS.patternLength)
    throw new SqlError(
      `Written out, the pattern has over ${LIMITS.patternLength} variables. Use + or *, with count(...) in "define".`,
      position,
    );
}

/** Whether Flink can run it: variables in a row, of which the last is not greedy. */
export function isFlinks(pattern: Pattern): boolean {
  const parts = pattern.form === 'series' ? pattern.parts : [pattern];
  const last = parts.at(-1);
  const endsOpen = last?.form === 'repeat' && last.isGreedy && last.most > last.least;
  return !endsOpen && parts.every((part) => (part.form === 'repeat' ? part.part : part).form === 'variable');
}
