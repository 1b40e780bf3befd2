/**
 * Measures the rate and peak memory of `wormhole run`.
 * Usage: npm run bench:memory -- [CHANGES[:TUPLES[:live|replay|snapshot]]...]
 */
import { spawnSync } from 'node:child_process';
import { createWriteStream, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { formatTable } from '../../cli/output/table.ts';
import { packagePath } from '../../shared/package-path.ts';
import { startPostgres } from '../services/servers.ts';
import { ORDERS } from '../support/messages.ts';
import { SQL, workload } from './workload.ts';

const REPORT_PEAK =
  'data:text/javascript,process.on("exit", () => console.error(process.resourceUsage().maxRSS))';

function timedRun(...args) {
  const started = performance.now();
  const command = ['--import', REPORT_PEAK, packagePath('dist/cli/main.js'), 'run', ...args, '--json'];
  const { status, stdout, stderr } = spawnSync(process.execPath, command, { encoding: 'utf8' });
  if (status !== 0) throw new Error(`The run failed: ${stdout}${stderr}`);
  return {
    seconds: (performance.now() - started) / 1000,
    read: JSON.parse(stdout).flows.orders.read,
    peakMb: Math.round(Number(stderr.trim().split('\n').at(-1)) / 1024),
  };
}

function manifestOf(kind, table, url) {
  const sink = { namespace: `postgresql.dw.postgres.${table}`, keys: ['id'], createTable: true };
  const reading = { name: 'orders', source: ORDERS };
  const logic = { ...reading, steps: [{ sql: SQL }], sink };
  const parts =
    kind === 'live'
      ? { flows: [logic] }
      : { flows: [{ ...reading, kind: 'backup' }], jobs: [{ ...logic, snapshot: kind === 'snapshot' }] };
  return { project: 'bench', instances: [{ system: 'postgresql', name: 'dw', url }], ...parts };
}

async function measure(size, url, folder) {
  const [count, tuples = '100', kind = 'live'] = size.split(':');
  const [changes, name] = [Number(count), `${kind}_${count}_${tuples}`];
  const [manifest, input] = [join(folder, 'manifest.json'), join(folder, 'input.jsonl')];
  writeFileSync(manifest, JSON.stringify(manifestOf(kind, name, url)));
  await pipeline(function* () {
    for (const message of workload(changes, Number(tuples))) yield `${message}\n`;
  }, createWriteStream(input));

  const run = (...args) => timedRun(manifest, '--data', join(folder, name), ...args);
  const feeding = run('--input', input);
  const { seconds, read, peakMb } = kind === 'live' ? feeding : run('--job', 'orders');
  if (read !== changes) throw new Error(`It read ${read} of ${changes} changes.`);
  return [kind, changes, tuples, seconds.toFixed(1), Math.round(changes / seconds), peakMb].map(String);
}

const JOB_SIZES = ['replay', 'snapshot'].flatMap((kind) => [`1000000:100:${kind}`, `4000000:100:${kind}`]);
const sizes =
  process.argv.length > 2 ? process.argv.slice(2) : ['1000000', '10000000', '1000000:1', ...JOB_SIZES];
const folder = mkdtempSync(join(tmpdir(), 'wormhole-bench-'));
const postgres = await startPostgres({ settings: [] });
try {
  const rows = [];
  for (const size of sizes) rows.push(await measure(size, postgres.url, folder));
  console.log(formatTable(['run', 'changes', 'per message', 'seconds', 'changes/s', 'peak MB'], rows));
} finally {
  await postgres.stop();
  rmSync(folder, { recursive: true, force: true });
}
