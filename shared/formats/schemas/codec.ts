import { RowError } from '../../core/errors.ts';
import { ExactNumber, type JsonObject } from '../../core/values/json.ts';
import { MAX_DEPTH, TOO_DEEP } from '../limits.ts';
import type { Frame } from './frame.ts';

/** What Avro, Protobuf and JSON Schema have in common. */

/** A schema as a registry has it, with all that it refers to. */
export interface RegisteredSchema {
  readonly type: string;
  readonly text: string;
  /** Each comes after those that it refers to itself. */
  readonly references: readonly { readonly name: string; readonly text: string }[];
}

/** A value as Kafka Connect's JSON converter would have written it, so that the formats read every encoding alike. */
export type Typed = { readonly schema: JsonObject; readonly payload: unknown };

/** @throws RowError */
export type Codec = (bytes: Buffer, style: Frame['style']) => Typed;

export function misfit(encoding: string): RowError {
  return new RowError(
    'BAD_ENCODING',
    `The message's bytes do not fit the ${encoding} schema that it names. Check that the source's registry is the producer's, or send the message again.`,
  );
}

/** The parser's own words are about the schema, and are kept with the dead letter. */
export function unusableSchema(cause: unknown): RowError {
  return new RowError(
    'BAD_SCHEMA',
    'The schema that the message names cannot be used. Send the message again with a valid one.',
    cause instanceof Error ? cause.message.slice(0, 500) : undefined,
  );
}

export function deeper(depth: number): number {
  if (depth < MAX_DEPTH) return depth + 1;
  throw TOO_DEEP;
}

export function wholeJson(whole: bigint): number | ExactNumber {
  const number = Number(whole);
  return Number.isSafeInteger(number) ? number : new ExactNumber(whole);
}

/** JSON has no number for NaN, the infinities or a zero's sign. */
export function floatJson(number: number, kind: 'float' | 'double'): unknown {
  if (!Number.isFinite(number)) return String(number);
  if (Object.is(number, -0)) return new ExactNumber('-0.0');
  if (kind === 'double') return number;
  for (let digits = 6; digits < 9; digits++) {
    const shorter = Number(number.toPrecision(digits));
    if (Math.fround(shorter) === number) return shorter;
  }
  return Number(number.toPrecision(9));
}

/** Plain assignment would lose a field that is called "__proto__". */
export function objectOf(): JsonObject {
  return Object.create(null);
}

const MAX_VALUES = 5_000_000;
const TOO_MANY_VALUES = new RowError(
  'TOO_COMPLEX',
  'The message claims far more values than its bytes can hold, so a length in it is corrupt. Send it again.',
);

/** An empty record takes no bytes, so a few bytes can claim any number of them. One message is read at a time. */
export const budget = {
  left: 0,
  start(bytes: Buffer): void {
    budget.left = Math.min(100_000 + bytes.length * 64, MAX_VALUES);
  },
  spend(values: number): void {
    budget.left -= values;
    if (!(budget.left >= 0)) throw TOO_MANY_VALUES;
  },
};
