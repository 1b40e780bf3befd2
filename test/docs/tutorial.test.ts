import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { packagePath } from '../../shared/core/package-path.ts';
import { stopProcess } from '../services/servers.ts';
import { temporaryFolder } from '../support/objects.ts';
import { blocksOf, read } from './markdown.ts';

/** A folder as `npm install` leaves it. Its `npx` runs the built command, and can never ask a registry. */
function installedFolder() {
  const folder = temporaryFolder();
  mkdirSync(join(folder, 'node_modules/.bin'), { recursive: true });
  symlinkSync(packagePath('.'), join(folder, 'node_modules/wormhole-serverless'));
  writeFileSync(
    join(folder, 'node_modules/.bin/npx'),
    `#!/bin/sh\n[ "$1" = wormhole ] && shift && exec "${process.execPath}" "${packagePath('dist/cli/main.js')}" "$@"`,
    { mode: 0o755 },
  );
  return folder;
}

function terminal(command, cwd) {
  const env = { PATH: `${join(cwd, 'node_modules/.bin')}:${process.env.PATH}`, HOME: cwd };
  const child = spawn('sh', ['-c', `exec ${command}`], { cwd, env, stdio: ['ignore', 'pipe', 'pipe'] });
  onTestFinished(() => stopProcess(child, 'SIGKILL'));
  const own = {
    screen: '',
    status: once(child, 'close').then(([status]) => status),
    shows: (text) => expect.poll(() => own.screen, { timeout: 60_000 }).toContain(text),
  };
  for (const stream of [child.stdout, child.stderr])
    stream.setEncoding('utf8').on('data', (text) => (own.screen += text));
  return own;
}

function edit(path, diff) {
  const [before, after] = ['-', '+'].map((sign) =>
    diff
      .split('\n')
      .flatMap((line) => (line.startsWith(sign) ? `${line.slice(1)}\n` : []))
      .join(''),
  );
  const text = readFileSync(path, 'utf8');
  expect(text).toContain(before);
  writeFileSync(path, text.replace(before, after));
}

it("the tutorial's commands and edits give the output that it shows", { timeout: 120_000 }, async () => {
  const folder = installedFolder();
  const statuses = [];
  let dev = { screen: '' };
  let watched = dev;
  for (const { language, text } of blocksOf(read('docs/guides/tutorial.md'))) {
    // Output counts only if it comes after the step that is said to cause it.
    if (language === 'sh' || language === 'diff') dev.screen = '';
    if (language === 'text') {
      await watched.shows(text);
    } else if (language === 'diff') {
      edit(join(folder, 'wormhole.yaml'), text);
      await dev.shows('Project shop');
    } else if (text.startsWith('npx wormhole dev')) {
      dev = watched = terminal(text, folder);
      await dev.shows('Ready.');
    } else if (language === 'sh') {
      const second = terminal(text, folder);
      statuses.push(await second.status);
      watched = text.startsWith('npx') ? second : dev;
    }
  }
  // Only the check, which finds differences, exits with 1.
  expect(statuses).toEqual([0, 0, 0, 0, 1, 0, 0]);
});
