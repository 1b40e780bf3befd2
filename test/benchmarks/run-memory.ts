/** Measures the rate and peak memory of `wormhole run`. Usage: npm run bench:memory -- [CHANGES[:TUPLES]...] */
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

async function measure(size, url, folder) {
  const [changes, tuples = 100] = size.split(':').map(Number);
  const [manifest, input] = [join(folder, 'manifest.json'), join(folder, 'input.jsonl')];
  const sink = {
    namespace: `postgresql.dw.postgres.orders_${changes}_${tuples}`,
    keys: ['id'],
    createTable: true,
  };
  const flows = [{ name: 'orders', source: ORDERS, steps: [{ sql: SQL }], sink }];
  writeFileSync(
    manifest,
    JSON.stringify({ project: 'bench', instances: [{ system: 'postgresql', name: 'dw', url }], flows }),
  );
  await pipeline(function* () {
    for (const message of workload(changes, tuples)) yield `${message}\n`;
  }, createWriteStream(input));

  const started = performance.now();
  const command = [
    '--import',
    REPORT_PEAK,
    packagePath('dist/cli/main.js'),
    'run',
    manifest,
    '--input',
    input,
    '--json',
  ];
  const { status, stdout, stderr } = spawnSync(process.execPath, command, { encoding: 'utf8' });
  const seconds = (performance.now() - started) / 1000;
  if (status !== 0 || JSON.parse(stdout).flows.orders.read !== changes)
    throw new Error(`The run failed: ${stdout}${stderr}`);
  return [
    changes,
    tuples,
    seconds.toFixed(1),
    Math.round(changes / seconds),
    Math.round(Number(stderr) / 1024),
  ].map(String);
}

const sizes = process.argv.length > 2 ? process.argv.slice(2) : ['1000000', '10000000', '1000000:1'];
const folder = mkdtempSync(join(tmpdir(), 'wormhole-bench-'));
const postgres = await startPostgres({ settings: [] });
try {
  const rows = [];
  for (const size of sizes) rows.push(await measure(size, postgres.url, folder));
  console.log(formatTable(['changes', 'per message', 'seconds', 'changes/s', 'peak MB'], rows));
} finally {
  await postgres.stop();
  rmSync(folder, { recursive: true, force: true });
}
