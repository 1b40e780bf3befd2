import { at } from '../../core/collections.ts';
import type { Values } from '../expression.ts';

/** The rows that a match has so far, and the variable of each. A pattern's expressions read them from here. */
export class Trail {
  /** The partition's, in order. */
  rows: readonly Values[] = [];
  /** The tests of a row that this search has made. */
  steps = 0;
  readonly variables: number[] = [];
  /** The places of each variable's rows, and last those of all the rows. */
  readonly #places: number[][];
  #start = 0;

  constructor(variableCount: number) {
    this.#places = Array.from({ length: variableCount + 1 }, () => []);
  }

  /** The place of the next row to be taken. */
  get end(): number {
    return this.#start + this.variables.length;
  }

  begin(rows: readonly Values[], start: number): void {
    this.backTo(0);
    this.rows = rows;
    this.steps = 0;
    this.#start = start;
  }

  take(variable: number): void {
    this.placesOf(variable).push(this.end);
    this.placesOf(undefined).push(this.end);
    this.variables.push(variable);
  }

  backTo(length: number): void {
    while (this.variables.length > length) {
      this.placesOf(this.variables.pop()).pop();
      this.placesOf(undefined).pop();
    }
  }

  /** Without a variable, those of all the rows. */
  placesOf(variable: number | undefined): number[] {
    return at(this.#places, variable ?? this.#places.length - 1);
  }
}
