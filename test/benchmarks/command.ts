import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { packagePath } from '../../shared/core/package-path.ts';

const REPORT_USAGE = `data:text/javascript,process.on("exit", () => console.error(JSON.stringify(process.resourceUsage())))`;

/** `wormhole run` on the input's messages, from the start of its process to the end. */
export function commandOn(bench, input, parts) {
  const manifest = join(bench.folder, `${input.name}.json`);
  writeFileSync(manifest, JSON.stringify(bench.manifest(parts)));
  const files = bench.lines(input).paths.flatMap((path) => ['--input', path]);
  return bench.filling(input, () => timedCommand(['run', manifest, ...files]));
}

export async function timedCommand(args) {
  const startMs = performance.now();
  const { stderr } = await promisify(execFile)(process.execPath, [
    '--import',
    REPORT_USAGE,
    packagePath('dist/cli/main.js'),
    ...args,
  ]);
  const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(stderr.trim().split('\n').at(-1));
  return {
    seconds: (performance.now() - startMs) / 1000,
    cpuSeconds: (userCPUTime + systemCPUTime) / 1e6,
    peakMb: maxRSS / 1024,
  };
}
