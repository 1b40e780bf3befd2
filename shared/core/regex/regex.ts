import { createContext, Script } from 'node:vm';
import { CostlyFailure, Refusal } from '../../sql/errors.ts';
import type { Meter } from '../../sql/functions/definition.ts';
import { LIMITS } from '../../sql/limits.ts';
import { codeOf } from '../errors.ts';
import { type Translation, translateRegex } from './java-regex.ts';

/** A search that cannot take more steps than this runs without a timer, which costs more than most searches. */
const UNWATCHED_STEPS = 200_000_000;

// This is no sandbox and needs none: it runs only our own closure, and `vm` is how Node can interrupt a search.
const watched = { context: createContext({ search: undefined }), script: new Script('search()') };

/** A Java regular expression whose searches are limited in time. */
export class Regex {
  readonly #translation: Translation;
  readonly #native: RegExp;
  readonly #meter: Meter;

  /** @throws Refusal */
  constructor(pattern: string, meter: Meter) {
    if (pattern.length > LIMITS.patternCharacters) {
      throw new Refusal(`A regular expression has at most ${LIMITS.patternCharacters} characters.`);
    }
    this.#meter = meter;
    try {
      this.#translation = translateRegex(pattern);
      this.#native = new RegExp(this.#translation.source, 'gv');
    } catch (error) {
      throw error instanceof Refusal ? error : new Refusal('The regular expression is not valid.');
    }
  }

  get groupCount(): number {
    return this.#translation.groupCount;
  }

  /** @throws Refusal unless the group exists, and holds what it would in Java. */
  requireGroup(group: number): void {
    if (!(group >= 0 && group <= this.groupCount)) {
      throw new Refusal(`The regular expression has no group ${group}. Group 0 is the whole match.`);
    }
    if (this.#translation.unstableGroups.has(group)) {
      throw new Refusal(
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
    return this.#meter.timed(() => {
      if (this.#translation.cost(text.length) < UNWATCHED_STEPS) return search();
      try {
        watched.context.search = search;
        return watched.script.runInContext(watched.context, { timeout: LIMITS.callMilliseconds });
      } catch (error) {
        if (codeOf(error) !== 'ERR_SCRIPT_EXECUTION_TIMEOUT' && !(error instanceof RangeError)) throw error;
        const problem = `A regular expression took over ${LIMITS.callMilliseconds} ms on one value.`;
        throw new CostlyFailure(
          'REGEX_TOO_SLOW',
          `${problem} Avoid a repeat inside a repeat, such as (a+)+.`,
        );
      } finally {
        watched.context.search = undefined;
      }
    });
  }
}
