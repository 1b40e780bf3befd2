import { existsSync } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, extname, join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { getOrCreate } from '../../shared/core/collections.ts';
import { ConfigurationError, messageOf } from '../../shared/core/errors.ts';
import { PACKAGE_NAME, REQUIRE_SHIM } from '../../shared/stores/extensions/bundling.ts';
import { type Extensions, NO_EXTENSIONS } from '../../shared/stores/extensions/host.ts';

const PUBLIC_INTERFACE = new URL(`../../shared/index${extname(import.meta.url)}`, import.meta.url).href;

/** Loads a manifest's extensions from their TypeScript files, each when it is first asked for. */
export function localExtensions(paths: Readonly<Record<string, string>>, manifestPath: string): Extensions {
  const loaded = new Map<string, ReturnType<Extensions>>();
  return (name) => {
    const path = Object.hasOwn(paths, name) ? paths[name] : undefined;
    return path
      ? getOrCreate(loaded, name, () => load(name, resolve(dirname(manifestPath), path)))
      : NO_EXTENSIONS(name);
  };
}

async function load(name: string, path: string): ReturnType<Extensions> {
  if (!existsSync(path)) throw new ConfigurationError(`The extension "${name}" has no file ${path}.`);
  const { build } = await import('esbuild');
  const folder = await mkdtemp(join(tmpdir(), 'wormhole-extension-'));
  const outfile = join(folder, 'extension.mjs');
  try {
    await build({
      entryPoints: [path],
      outfile,
      bundle: true,
      format: 'esm',
      platform: 'node',
      banner: { js: REQUIRE_SHIM },
      logLevel: 'silent',
      // The running copy, so that its Decimal is the engine's own class.
      plugins: [
        {
          name: PACKAGE_NAME,
          setup: (bundler) =>
            bundler.onResolve({ filter: new RegExp(`^${PACKAGE_NAME}$`) }, () => ({
              path: PUBLIC_INTERFACE,
              external: true,
            })),
        },
      ],
    });
    return await import(pathToFileURL(outfile).href);
  } catch (error) {
    throw new ConfigurationError(`The extension "${name}" cannot be loaded: ${messageOf(error)}`);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
