/** Makes `dist`, which is all that an installed package runs. */

import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { chmodSync, cpSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

const SOURCE_FOLDERS = ['cdk', 'cli', 'console', 'functions', 'shared'];
const SOURCE_FILES = ['build.ts', 'package.json', 'package-lock.json', 'tsconfig.json'];
const FINGERPRINT = join('dist', '.fingerprint');

const require = createRequire(import.meta.url);

function filesUnder(folder: string): string[] {
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => join(parentPath, name));
}

/** Of the output too, so that a file that was changed or left in `dist` never reaches a package. */
function fingerprint(): string {
  const files = [...SOURCE_FILES, ...[...SOURCE_FOLDERS, 'dist'].flatMap(filesUnder)];
  const hash = createHash('sha256');
  for (const file of files.filter((own) => own !== FINGERPRINT && existsSync(own)).sort())
    hash.update(`${file}\0`).update(readFileSync(file));
  return hash.digest('hex');
}

/** Checking types is left to `npm run typecheck`, so that an install from git does not wait for it. */
async function compile(): Promise<void> {
  const compiler = join(dirname(require.resolve('typescript/package.json')), 'bin/tsc');
  const [status] = await once(spawn(process.execPath, [compiler, '--noCheck'], { stdio: 'inherit' }), 'exit');
  if (status !== 0) throw new Error('The compiler failed. Its messages are above.');
  chmodSync('dist/cli/main.js', 0o755);
}

async function buildConsole(): Promise<void> {
  const { build } = await import('vite');
  await build({ root: 'console', logLevel: 'warn', build: { license: { fileName: 'LICENSES.md' } } });
}

/**
 * As a dependency, alasql would bring React Native into every install, through its optional
 * `react-native-fs`. `overrides` does not reach an installed package, and with `bundleDependencies` the
 * user's next `npm install` fetches it after all. So the package carries alasql's one file, unchanged.
 */
function includeAlasql(): void {
  const entry = require.resolve('alasql');
  cpSync(entry, 'dist/vendor/alasql/index.cjs');
  cpSync(join(dirname(entry), '../LICENSE'), 'dist/vendor/alasql/LICENSE');

  const importer = 'dist/shared/sql/run/alasql.js';
  const compiled = readFileSync(importer, 'utf8');
  const redirected = compiled.replace("from 'alasql'", "from '../../../vendor/alasql/index.cjs'");
  if (redirected === compiled) throw new Error(`${importer} no longer imports alasql. Update build.ts.`);
  writeFileSync(importer, redirected);
}

// Installing, testing, starting and packing each ask for a build, often one after another.
if (!existsSync(FINGERPRINT) || readFileSync(FINGERPRINT, 'utf8') !== fingerprint()) {
  rmSync('dist', { recursive: true, force: true });
  await Promise.all([compile(), buildConsole()]);
  includeAlasql();
  writeFileSync(FINGERPRINT, fingerprint());
}
