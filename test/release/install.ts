import { execFile } from 'node:child_process';
import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, delimiter, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { packagePath } from '../../shared/core/package-path.ts';

export const CHECKOUT = packagePath('.');
export const PACKAGE = JSON.parse(readFileSync(packagePath('package.json'), 'utf8'));

const IGNORED = readFileSync(packagePath('.gitignore'), 'utf8')
  .split('\n')
  .map((line) => line.replace(/\/$/, ''));

/** A user's shell: what `npm run`, vitest or a git hook has set would lead back to the checkout. */
export const USER_ENVIRONMENT = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(
      ([name]) => !/^(GIT_|NODE_(ENV|PATH)$|npm_(package_|lifecycle_|config_local_prefix))/.test(name),
    ),
  ),
  PATH: process.env.PATH.split(delimiter)
    .filter((folder) => !folder.includes('node_modules'))
    .join(delimiter),
  npm_config_audit: 'false',
  npm_config_fund: 'false',
  npm_config_prefer_offline: 'true',
  npm_config_update_notifier: 'false',
};

/** Gives what the program printed. If it fails, the error has that too, since tsc reports there. */
export async function run(cwd, program, args, moreVariables = {}) {
  const options = { cwd, env: { ...USER_ENVIRONMENT, ...moreVariables }, maxBuffer: 2 ** 26 };
  try {
    return (await promisify(execFile)(program, args, options)).stdout;
  } catch (error) {
    throw new Error(`${error.message}\n${error.stdout}`);
  }
}

/** The files as they are now, so that it does not matter what state the checkout's repository is in, if it has one. */
function copySources(folder) {
  const sources = join(folder, 'sources');
  const filter = (path) => path === CHECKOUT || !['.git', ...IGNORED].includes(basename(path));
  cpSync(CHECKOUT, sources, { recursive: true, filter });
  return sources;
}

/** Packs a copy in which an earlier build and a run of an example have left files. */
export async function tarballIn(folder) {
  const sources = copySources(folder);
  symlinkSync(packagePath('node_modules'), join(sources, 'node_modules'));
  for (const left of ['dist/cli', 'examples/users/.wormhole']) {
    mkdirSync(join(sources, left), { recursive: true });
    writeFileSync(join(sources, left, 'left-over.js'), '');
  }
  await run(sources, 'npm', ['pack']);
  return join(sources, `${PACKAGE.name}-${PACKAGE.version}.tgz`);
}

export async function gitUrlIn(folder) {
  const sources = copySources(folder);
  const author = ['-c', 'user.name=Test', '-c', 'user.email=test@example.com'];
  const git = (...args) => run(sources, 'git', [...author, ...args], { GIT_CONFIG_GLOBAL: '/dev/null' });
  await git('init');
  await git('add', '--all');
  await git('commit', '--message', 'Release');
  return `git+${pathToFileURL(sources)}`;
}

export async function installInto(app, ...packages) {
  mkdirSync(app);
  writeFileSync(join(app, 'package.json'), JSON.stringify({ private: true, type: 'module' }));
  await run(app, 'npm', ['install', ...packages]);
}
