import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { packagePath } from '../../shared/core/package-path.ts';
import { stopProcess, waitUntil } from '../services/servers.ts';

/** Starts the built command, as a user would. */
export function startWormhole(args, { env, input, cwd } = {}) {
  const child = spawn(process.execPath, [packagePath('dist/cli/main.js'), ...args], {
    cwd,
    env: { ...process.env, ...env },
  });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'])
    child[name].setEncoding('utf8').on('data', (text) => (output[name] += text));
  child.stdin.end(input);
  onTestFinished(() => stopProcess(child, 'SIGKILL'));
  return {
    child,
    output,
    finished: once(child, 'close').then(([status]) => ({ status, ...output })),
    prints: (text) => waitUntil(`it prints "${text}"`, () => (output.stdout + output.stderr).includes(text)),
  };
}

export const wormhole = (args, options) => startWormhole(args, options).finished;

export function save(folder, name, content) {
  const path = join(folder, name);
  writeFileSync(
    path,
    typeof content === 'string' || Buffer.isBuffer(content) ? content : JSON.stringify(content),
  );
  return path;
}
