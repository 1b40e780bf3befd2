import { createContext, Script } from 'node:vm';
import { CostlyFailure, codeOf, InvalidExpression } from '../errors.ts';
import { type Translation, translateRegex } from './java-regex.ts';

export interface Stopwatch {
  /** Does work whose time a user's pattern or code decides, and counts it against the Flow's budget. */
  timed<Result>(work: () => Result): Result;
}

export const MAX_PATTERN_CHARACTERS = 2000;
export const MAX_CALL_MS = 500;

/** A search that cannot take more steps than this runs without a timer, which costs more than most searches. */
const UNWATCHED_STEPS = 200_000_000;

// This is no sandbox and needs none: it runs only our own closure, and `vm` is how Node can interrupt a search.
const watched = { context: createContext({ search: undefined }), script: new Script('search()') };

/** A Java regular expression whose searches are limited in time. */
export class Regex {
  readonly #translation: Translation;
  readonly #native: RegExp;
  readonly #stopwatch: Stopwatch;

  /** @throws InvalidExpression */
  constructor(pattern: string, stopwatch: Stopwatch) {
    if (pattern.length > MAX_PATTERN_CHARACTERS) {
      throw new InvalidExpression(`A regular expression has at most ${MAX_PATTERN_CHARACTERS} characters.`);
    }
    this.#stopwatch = stopwatch;
    try {
      this.#translation = translateRegex(pattern);
      this.#native = new RegExp(this.#translation.source, 'gv');
    } catch (error) {
      throw error instanceof InvalidExpression
        ? error
        : new InvalidExpression('The regular expression is not valid.');
    }
  }

  get groupCount(): number {
    return this.#translation.groupCount;
  }

  /** @throws InvalidExpression unless the group exists, and holds what it would in Java. */
  requireGroup(group: number): void {
    if (!(group >= 0 && group <= this.groupCount)) {
      throw new InvalidExpression(
        `The regular expression has no group ${group}. Group 0 is the whole match.`,
      );
    }
    if (this.#translation.unstableGroups.has(group)) {
      throw new InvalidExpression(
        `Group ${group} repeats in a way that is not supported. Put a group around the whole repeat.`,
      );
    }
  }

  first(text: string): RegExpExecArray | null {
    this.#native.lastIndex = 0;
    return this.#limited(text, () => this.#native.exec(text));
  }

  all(text: string): RegExpExecArray[] {
    this.#native.lastIndex = 0;
    return this.#limited(text, () => [...text.matchAll(this.#native)]);
  }

  #limited<Result>(text: string, search: () => Result): Result {
    return this.#stopwatch.timed(() => limitedSearch(this.#translation.cost(text.length), search));
  }
}

/** `steps` is the most that it can take. @throws CostlyFailure if it takes too long. */
export function limitedSearch<Result>(steps: number, search: () => Result): Result {
  if (steps < UNWATCHED_STEPS) return search();
  try {
    watched.context.search = search;
    return watched.script.runInContext(watched.context, { timeout: MAX_CALL_MS });
  } catch (error) {
    if (codeOf(error) !== 'ERR_SCRIPT_EXECUTION_TIMEOUT' && !(error instanceof RangeError)) throw error;
    const problem = `A regular expression took over ${MAX_CALL_MS} ms on one value.`;
    throw new CostlyFailure(
      'REGEX_TOO_SLOW',
      `${problem} Shorten it, and avoid a repeat inside a repeat, such as (a+)+.`,
    );
  } finally {
    watched.context.search = undefined;
  }
}
