import { createHash } from 'node:crypto';
import { Outage } from '../core/errors.ts';

/** An outage, so that rows which meet it are parked with its message, and none is blamed for it. */
export class UnknownFormat extends Outage {
  constructor(message: string) {
    super('UNKNOWN_FORMAT', message);
  }
}

/** Everything stored says which version of its format it is in, so that later releases can open it. */
export function requireFormat(found: unknown, supported: number, what: string): void {
  if (Number.isInteger(found) && Number(found) >= 1 && Number(found) <= supported) return;
  throw new UnknownFormat(
    typeof found === 'number' && found > supported
      ? `${what} is in format ${found}, but this release reads format ${supported}. Upgrade Wormhole.`
      : `${what} is in no format that Wormhole knows. Restore it, or remove it.`,
  );
}

export function storedJson(format: number, body: object): Buffer {
  return Buffer.from(JSON.stringify({ format, ...body }));
}

/** @throws UnknownFormat */
export function parseStored<Body>(bytes: Buffer | undefined, supported: number, what: string): Body {
  const { format, ...body } = fieldsIn(bytes);
  requireFormat(format, supported, what);
  return body as Body;
}

/** The parser's own message would quote the content, which may be a row or a password. */
function fieldsIn(bytes: Buffer | undefined): Record<string, unknown> {
  try {
    return JSON.parse(String(bytes)) ?? {};
  } catch {
    return {};
  }
}

/** A short name that depends only on the content, so that writing the same thing twice is harmless. */
export function contentId(content: string | Buffer): string {
  return createHash('sha256').update(content).digest('hex').slice(0, 32);
}
