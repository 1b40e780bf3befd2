import { join } from 'node:path';
import { UsageError } from '../errors.ts';
import { readPrivateFile } from '../private-file.ts';

export interface TargetOptions {
  readonly url?: string;
  /** The data folder of a running `wormhole dev`. */
  readonly data: string;
  readonly json?: boolean;
}

export interface LocalAddress {
  readonly url: string;
  readonly token: string;
}

export function localAddressPath(folder: string): string {
  return join(folder, 'api.json');
}

/** Which API a command is for. The local runtime's token comes with it, and is never sent elsewhere. */
export async function findTarget(options: TargetOptions): Promise<{ url: string; token?: string }> {
  const local = await readPrivateFile<LocalAddress>(localAddressPath(options.data));
  const given = options.url ?? (process.env.WORMHOLE_URL || undefined);
  const url = given === undefined ? local?.url : safeUrl(given).replace(/(\/api)?\/*$/, '');
  if (!url) {
    throw new UsageError(
      `No API was found. Give --url or WORMHOLE_URL for a deployment, or start "wormhole dev" on the data folder ${options.data}.`,
    );
  }
  return url === local?.url ? local : { url };
}

/** Tokens go to it, so it has to be encrypted unless it is this machine. */
export function safeUrl(text: string): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  const isLoopback = ['127.0.0.1', 'localhost', '[::1]'].includes(url?.hostname ?? '');
  if (url?.protocol === 'https:' || (url?.protocol === 'http:' && isLoopback))
    return url.origin + url.pathname;
  throw new UsageError('The URL has to begin with https://, or with http://127.0.0.1 for the local runtime.');
}
