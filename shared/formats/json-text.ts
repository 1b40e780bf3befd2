import { isUtf8 } from 'node:buffer';
import { parse as parseLosslessly } from 'lossless-json';
import { RowError } from '../core/errors.ts';
import { MAX_DEPTH, MAX_MESSAGE_BYTES } from './limits.ts';

/** JSON in which no number is rounded. */

export const UTF8 = new TextDecoder();

export const BINARY = new RowError(
  'NOT_JSON',
  'The message is binary, like Avro or Protobuf. Name its schema registry in the source\'s "registry", or have the producer send JSON.',
);
const NOT_UTF8 = new RowError(
  'NOT_UTF8',
  "The message is not UTF-8 text. Have the producer send JSON in UTF-8, or Avro or Protobuf with a registry's schema id.",
);

export class ParsedJson {
  readonly quick: unknown;
  readonly #text: string;
  readonly #maxDepth: number;
  #exact: unknown;

  /** @throws RowError */
  constructor(text: string, maxDepth = MAX_DEPTH) {
    this.#maxDepth = maxDepth;
    [this.quick, this.#text] = parseJson(text);
  }

  get exact(): unknown {
    this.#exact ??= exactly(this.#text, this.quick, this.#maxDepth);
    return this.#exact;
  }
}

/** For JSON that a message holds as text. @throws RowError */
export function parseExactly(text: string): unknown {
  return new ParsedJson(text).exact;
}

/** For JSON of any type. @throws RowError */
export function parseValue(bytes: Buffer): unknown {
  requireText(bytes);
  return parseExactly(UTF8.decode(bytes));
}

/** Refuses broken bytes, which `toString` would silently turn into U+FFFD. */
export function requireText(bytes: Buffer): void {
  if (bytes.length > MAX_MESSAGE_BYTES)
    throw new RowError('TOO_LARGE', `The message is larger than ${MAX_MESSAGE_BYTES} bytes. Split it.`);
  if (bytes[0] === 0) throw BINARY;
  if (!isUtf8(bytes)) throw NOT_UTF8;
}

/** A quote, an escape, or one of the words that Python writes for a float that JSON has no number for. */
const STRING_EDGE_OR_WORD = /\\.|"|NaN|-?Infinity/gs;

function withQuotedWords(text: string): string {
  let isInString = false;
  return text.replace(STRING_EDGE_OR_WORD, (found) => {
    if (found === '"') isInString = !isInString;
    return isInString || /^["\\]/.test(found) ? found : `"${found}"`;
  });
}

/** Gives the text too, as it was parsed. */
function parseJson(text: string): [value: unknown, text: string] {
  try {
    return [JSON.parse(text), text];
  } catch (error) {
    const mended = withQuotedWords(text);
    if (mended !== text) return parseJson(mended);
    // The parser's own message quotes the text around the fault, and so a row's values.
    const position = /at position (\d+)/.exec((error as Error).message)?.[1];
    const where = position ? ` at character ${Number(position) + 1}` : '';
    throw new RowError('NOT_JSON', `The message is not valid JSON${where}. Mend it and send it again.`);
  }
}

/** Any number but a short whole one. A match inside a string only costs time. */
const INEXACT_NUMBER = /(?:^|[:,[])\s*(?:-0|-?\d{16}|-?\d+[.eE])/;

/** The exact parser is several times slower, so it runs only where the quick one may have changed a number. */
function exactly(text: string, parsed: unknown, maxDepth: number): unknown {
  requireDepth(parsed, maxDepth);
  if (!INEXACT_NUMBER.test(text)) return parsed;
  return parseLosslessly(text, null, { onDuplicateKey: ({ newValue }) => newValue });
}

function requireDepth(value: unknown, levelsLeft: number): void {
  if (typeof value !== 'object' || value === null) return;
  if (levelsLeft === 0)
    throw new RowError('TOO_DEEP', `The message nests more than ${MAX_DEPTH} levels deep. Flatten it.`);
  for (const inner of Array.isArray(value) ? value : Object.values(value))
    requireDepth(inner, levelsLeft - 1);
}
