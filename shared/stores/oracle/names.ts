import { Misfit } from '../../core/errors.ts';

/** Oracle reads an unquoted name in capitals, so only that spelling can be queried without quotes. */
export function foldName(name: string): string {
  return /^[a-z][\w$#]*$/i.test(name) ? name.toUpperCase() : name;
}

export function unfoldName(name: string): string {
  return /^[A-Z][A-Z\d_$#]*$/.test(name) ? name.toLowerCase() : name;
}

export function quoteName(name: string): string {
  if (Buffer.byteLength(name) <= 128 && !/["\0]/.test(name)) return `"${name}"`;
  const rule = 'Oracle names have at most 128 bytes, and no double quote or NUL';
  throw new Misfit('BAD_NAME', `${rule}, so ${JSON.stringify(name)} needs another name in the Flow.`);
}
