import { createHash } from 'node:crypto';

/** Everything stored says which version of its format it is in, so that later releases can open it. */
export function requireFormat(found: unknown, supported: number, what: string): void {
  if (found === supported) return;
  throw new Error(
    `${what} is in format ${String(found)}, but this release reads format ${supported}. Upgrade it.`,
  );
}

/** A short name that depends only on the content, so that writing the same thing twice is harmless. */
export function contentId(content: string | Buffer): string {
  return createHash('sha256').update(content).digest('hex').slice(0, 32);
}
