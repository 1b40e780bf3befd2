import { existsSync } from 'node:fs';
import { ConfigurationError } from '../../core/errors.ts';
import { EXTENSIONS_FOLDER } from './bundling.ts';
import type { Extensions } from './host.ts';

/** The extensions that were bundled beside a function's entry point. */
export function deployedExtensions(entryUrl: string): Extensions {
  return async (name) => {
    const url = new URL(`./${EXTENSIONS_FOLDER}/${encodeURIComponent(name)}.mjs`, entryUrl);
    if (existsSync(url)) return import(url.href);
    throw new ConfigurationError(
      `The extension "${name}" is not deployed. Add it to the environment's "extensions".`,
    );
  };
}
