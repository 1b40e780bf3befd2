import { isUtf8 } from 'node:buffer';
import { parse as parseLosslessly } from 'lossless-json';
import { RowError } from '../errors.ts';

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Refuses broken bytes, which `toString` would silently turn into U+FFFD. */
export function messageText(bytes: Buffer): string {
  if (!isUtf8(bytes)) {
    throw new RowError('NOT_UTF8', 'The message is not UTF-8 text. Have the producer send JSON in UTF-8.');
  }
  const text = bytes.toString('utf8');
  return text.startsWith('\uFEFF') ? text.slice(1) : text;
}

/** Fast, but rounds bare numbers to doubles. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    // The parser's own message quotes the text around the fault, and so a row's values.
    const position = /at position (\d+)/.exec((error as Error).message)?.[1];
    const where = position ? ` at character ${Number(position) + 1}` : '';
    throw new RowError('NOT_JSON', `The message is not valid JSON${where}. Mend it and send it again.`);
  }
}

/** Slower, and gives each bare number as a `LosslessNumber` with all its digits. */
export function parseJsonExactly(text: string): unknown {
  try {
    return parseLosslessly(text, null, { onDuplicateKey: ({ newValue }) => newValue });
  } catch {
    throw new RowError('NOT_JSON', 'The message is not valid JSON, or is nested too deeply.');
  }
}
