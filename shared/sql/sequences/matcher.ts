import { at } from '../../core/collections.ts';
import { RowError } from '../../core/errors.ts';
import type { Expression, Values } from '../expression.ts';
import { LIMITS } from '../limits.ts';
import type { Step, Walker } from '../plan/walker.ts';
import type { Skip } from '../syntax/ast.ts';
import type { Instruction } from './program.ts';
import type { Trail } from './trail.ts';

interface Meter {
  /** @throws Overload */
  spend(work: number): void;
}

export interface MatchRules {
  readonly program: readonly Instruction[];
  /** For each variable. Any row fits one that has none. */
  readonly conditions: readonly (Expression | undefined)[];
  /** No condition depends on which rows the variables have, so a search need not come to one place twice. */
  readonly isForgetful: boolean;
  /** Of the ways to match from one row, it takes the one that ends first, and not the first that it finds. */
  readonly endsEarly: boolean;
  readonly within?: { readonly micros: bigint; microsOf(row: Values): bigint };
  readonly measures: readonly { readonly expression: Expression; readonly isFinal: boolean }[];
  readonly hasAllRows: boolean;
  readonly skip: { readonly to: Skip['to']; readonly variable?: number };
  readonly lookback: number;
}

export const TOO_MANY_STEPS: RowError = new RowError(
  'PATTERN_TOO_COSTLY',
  `The search for one match makes over ${LIMITS.patternSteps} tests. Shorten "within", or define the variables so that fewer rows fit several.`,
);

const BAD_SKIP = new RowError(
  'BAD_SKIP',
  'The variable that "after match skip to" names has no row in this match, or has its first row. Name one that always has a later row.',
);

const NO_ROW: Values = [];

/** Each step looks for the match that begins at one row. */
export class Matcher implements Walker {
  readonly lookback: number;
  readonly spanMs: number | undefined;
  readonly #rules: MatchRules;
  readonly #trail: Trail;
  readonly #meter: Meter;
  #reach = 0;
  /** No row at or after this time is in the match. */
  #limitMicros: bigint | undefined;

  constructor(rules: MatchRules, trail: Trail, meter: Meter) {
    this.lookback = rules.lookback;
    this.spanMs = rules.within && Math.ceil(Number(rules.within.micros) / 1000);
    this.#rules = rules;
    this.#trail = trail;
    this.#meter = meter;
  }

  step(rows: readonly Values[], start: number): Step {
    const [trail, { within }] = [this.#trail, this.#rules];
    trail.begin(rows, start);
    this.#reach = start;
    const nothing = { made: [], end: start + 1, next: start + 1 };
    try {
      this.#limitMicros = within && within.microsOf(at(rows, start)) + within.micros;
      const variables = this.#search();
      return { ...(variables ? this.#matchOf(variables, start) : nothing), reach: this.#reach };
    } catch (error) {
      if (!(error instanceof RowError)) throw error;
      // A search from any of the rows that it has passed would most likely cost as much.
      if (error === TOO_MANY_STEPS)
        return {
          ...nothing,
          next: Math.max(this.#reach, start + 1),
          reach: this.#reach,
          failure: [start, error],
        };
      return { ...nothing, reach: this.#reach, failure: [Math.max(trail.end - 1, start), error] };
    }
  }

  /** The variable of each row of the match. */
  #search(): number[] | undefined {
    const [trail, { program, isForgetful, endsEarly }] = [this.#trail, this.#rules];
    const [open, seen]: [[counter: number, length: number][], Set<number>] = [[[0, 0]], new Set()];
    let found: number[] | undefined;
    for (let way = open.pop(); way && (endsEarly || !found); way = open.pop()) {
      let [counter, length] = way;
      trail.backTo(length);
      for (; !found || length < found.length; length = trail.variables.length) {
        const instruction = program[counter];
        if (!instruction) found = [...trail.variables];
        else if (instruction.does !== 'go') {
          if (!this.#passes(instruction.does, instruction.variable)) break;
          counter++;
        } else {
          if (isForgetful && seen.size === seen.add(length * program.length + counter).size) break;
          if (instruction.or !== undefined) open.push([counter + instruction.or, length]);
          counter += instruction.to;
        }
      }
    }
    return found;
  }

  #passes(test: 'take' | 'unless', variable: number): boolean {
    const trail = this.#trail;
    const [row, { length }] = [trail.rows[trail.end], trail.variables];
    this.#reach = Math.max(this.#reach, trail.end);
    this.#meter.spend(1);
    if (++trail.steps > LIMITS.patternSteps) throw TOO_MANY_STEPS;
    if (!row || this.#isTooLate(row)) return test === 'unless';
    trail.take(variable);
    const condition = this.#rules.conditions[variable];
    const fits = !condition || condition.evaluate(NO_ROW) === true;
    if (test === 'unless') trail.backTo(length);
    return fits === (test === 'take');
  }

  #isTooLate(row: Values): boolean {
    return this.#limitMicros !== undefined && (this.#rules.within?.microsOf(row) ?? 0n) >= this.#limitMicros;
  }

  /** A measure that is not final sees the rows up to its own. */
  #matchOf(variables: readonly number[], start: number): Omit<Step, 'reach'> {
    const [trail, { measures, hasAllRows }] = [this.#trail, this.#rules];
    trail.backTo(0);
    for (const variable of variables) trail.take(variable);
    const [places, finals] = [
      { end: trail.end, next: this.#nextAfter(start) },
      measures.map(({ expression }) => expression.evaluate(NO_ROW)),
    ];
    if (!hasAllRows) return { ...places, made: [[start, finals]] };
    trail.backTo(0);
    const made = variables.map((variable, index) => {
      trail.take(variable);
      return [
        start + index,
        measures.map(({ expression, isFinal }, own) =>
          isFinal ? (finals[own] ?? null) : expression.evaluate(NO_ROW),
        ),
      ] as const;
    });
    return { ...places, made };
  }

  #nextAfter(start: number): number {
    const { to, variable } = this.#rules.skip;
    if (to === 'past' || to === 'next') return to === 'past' ? this.#trail.end : start + 1;
    const place = this.#trail.placesOf(variable).at(to === 'first' ? 0 : -1) ?? start;
    if (place === start) throw BAD_SKIP;
    return place;
  }
}
