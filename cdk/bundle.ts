import { cpSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, extname, join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { buildSync, type Metafile } from 'esbuild';
import { getOrCreate } from '../shared/core/collections.ts';
import { EXTENSIONS_FOLDER, PACKAGE_NAME, REQUIRE_SHIM } from '../shared/stores/extensions/bundling.ts';

const PARSER = '@guanmingchiu/sqlparser-ts';
const PARSER_WASM = 'wasm/sqlparser_rs_wasm_bg.wasm';

/** Optional parts of dependencies that the functions never use. */
const UNUSED = [
  'cross-fetch',
  'kerberos',
  'pg-native',
  'react-native',
  'react-native-fs',
  'react-native-fetch-blob',
  '../modules/xlsx/xlsx',
];

/** Only a name, as esbuild writes nothing itself. The paths in a metafile begin with it. */
const OUTPUT = 'bundle';

interface Bundle {
  readonly files: readonly (readonly [path: string, contents: Uint8Array])[];
  readonly metafile: Metafile;
}

/** So that an app with several environments bundles each function once. */
const built = new Map<string, Bundle>();

/**
 * Bundles `functions/NAME` into a folder whose handler is `index.handler`. The code is split, so that a
 * store's driver or the SQL engine is loaded only by a Stream that uses it.
 */
export function bundleFunction(
  name: string,
  folder: string,
  extensions: Readonly<Record<string, string>>,
): Metafile {
  const build = (): Bundle => buildFunction(name, extensions);
  // An extension's file may change while the process lives; the package's own code does not.
  const { files, metafile } = Object.keys(extensions).length > 0 ? build() : getOrCreate(built, name, build);
  rmSync(folder, { recursive: true, force: true });
  for (const [path, contents] of files) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), contents);
  }
  if (Object.keys(metafile.inputs).some((input) => input.includes(PARSER))) copyParser(folder);
  return metafile;
}

/** The parser reads its WebAssembly from "../wasm", relative to the chunk that it ends up in. */
function copyParser(folder: string): void {
  const entry = createRequire(import.meta.url).resolve(PARSER);
  cpSync(join(dirname(entry), '..', PARSER_WASM), join(folder, PARSER_WASM));
}

function buildFunction(name: string, extensions: Readonly<Record<string, string>>): Bundle {
  const here = fileURLToPath(import.meta.url);
  const ownModule = (path: string): string => join(dirname(here), '..', path + extname(here));
  const extensionEntries = Object.entries(extensions).map(([own, path]) => [
    `${EXTENSIONS_FOLDER}/${own}`,
    path,
  ]);
  const { outputFiles, metafile } = buildSync({
    metafile: true,
    entryPoints: { index: ownModule(`functions/${name}`), ...Object.fromEntries(extensionEntries) },
    alias: { [PACKAGE_NAME]: ownModule('shared/index') },
    outdir: OUTPUT,
    write: false,
    outExtension: { '.js': '.mjs' },
    chunkNames: 'chunks/[hash]',
    bundle: true,
    splitting: true,
    // Names stay, for stack traces and errors. With keepNames instead, each closure would be named anew as it is made.
    minifySyntax: true,
    minifyWhitespace: true,
    lineLimit: 200,
    format: 'esm',
    platform: 'node',
    target: 'node20',
    mainFields: ['module', 'main'],
    banner: { js: REQUIRE_SHIM },
    // alasql asks for its own folder as it loads, for plug-ins that are never used here.
    define: { __dirname: '"."' },
    external: UNUSED,
    logLevel: 'error',
  });
  return { files: outputFiles.map(({ path, contents }) => [relative(OUTPUT, path), contents]), metafile };
}
