import { SqlError } from '../errors.ts';
import type { Token } from './tokens.ts';

const AS_WINDOW =
  "Group by window(time, '1 hour'), which can also take a slide, or by session_window(time, '5 minutes').";

/** What Flink's users may write, and what stands for it here. None of these is Spark's SQL. */
const FLINKS_PHRASES = new Map([
  ['table ( tumble', AS_WINDOW],
  ['table ( hop', AS_WINDOW],
  ['table ( session', AS_WINDOW],
  ['table ( cumulate', AS_WINDOW],
  ['for system_time', 'Give the input history: true, and join on its valid_from and valid_to.'],
  ['[ ^', 'Define a variable as the opposite condition.'],
]);

/** @throws SqlError */
export function refuseFlinksPhrases(tokens: readonly Token[]): void {
  for (const [index, token] of tokens.entries())
    for (const length of [2, 3]) {
      const words = tokens.slice(index, index + length).map(({ text }) => text.toLowerCase());
      const advice = FLINKS_PHRASES.get(words.join(' '));
      if (advice)
        throw new SqlError(
          `Flink's "${words.join(' ').replace(/ (\W) ?/, '$1')}" is not supported. ${advice}`,
          token.at,
        );
    }
}
