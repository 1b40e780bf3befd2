import type * as z from 'zod';
import { ConfigurationError } from '../../core/errors.ts';

/** A search that stores nothing gives its caller all that it needs to go on. */

export function cursorText(state: object): string {
  return Buffer.from(JSON.stringify(state)).toString('base64url');
}

export function parseCursor<State>(schema: z.ZodType<State>, text: string): State {
  try {
    return schema.parse(JSON.parse(Buffer.from(text, 'base64url').toString()));
  } catch {
    throw new ConfigurationError('"after" is not a cursor. Pass the "next" of the answer before, or none.');
  }
}
