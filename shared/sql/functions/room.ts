import { RowError } from '../../core/errors.ts';
import { LIMITS } from '../limits.ts';

/** The limits on the size of what a function makes. */

export function requireStringRoom(length: number): void {
  if (length <= LIMITS.stringLength) return;
  throw new RowError(
    'TOO_LONG',
    `A function would make a string, or an array of strings, of over ${LIMITS.stringLength} characters.`,
  );
}

export function requireArrayRoom(length: number): void {
  if (length <= LIMITS.arrayLength) return;
  throw new RowError('TOO_LONG', `A function would make an array of over ${LIMITS.arrayLength} elements.`);
}

export function joined(parts: readonly string[], separator = ''): string {
  requireStringRoom(parts.reduce((total, part) => total + part.length + separator.length, 0));
  return parts.join(separator);
}
