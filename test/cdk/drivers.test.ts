import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, relative } from 'node:path';
import { pathToFileURL } from 'node:url';
import { beforeAll, expect, test } from 'vitest';
import { bundleFunction } from '../../cdk/bundle.ts';
import { freePort } from '../services/servers.ts';

const DRIVERS =
  /node_modules\/(pg|mysql2|ioredis|mongodb|cassandra-driver|kafkajs|oracledb|hyparquet-writer|protobufjs|avsc|@aws-sdk\/client-glue)\//;

let outputs = {};
let folder = '';

beforeAll(() => {
  folder = mkdtempSync(join(tmpdir(), 'wormhole-bundle-'));
  ({ outputs } = bundleFunction('stream', folder, {}));
  return () => rmSync(folder, { recursive: true, force: true });
});

/** The drivers that Node loads with these modules, which is all that they import other than dynamically. */
function driversWith(...modules) {
  const chunks = new Set(
    modules.map((name) => Object.keys(outputs).find((chunk) => outputs[chunk].entryPoint?.endsWith(name))),
  );
  for (const chunk of chunks)
    for (const { path, kind, external } of outputs[chunk].imports)
      if (!external && kind !== 'dynamic-import') chunks.add(path);
  const inputs = [...chunks].flatMap((chunk) => Object.keys(outputs[chunk].inputs));
  return [...new Set(inputs.flatMap((input) => DRIVERS.exec(input)?.[1] ?? []))];
}

test("a Stream loads only its own stores' drivers", () => {
  expect(driversWith('functions/stream.ts')).toEqual([]);
  expect(driversWith('functions/stream.ts', 'postgres/store.ts', 'steps/sql-step.ts')).toEqual(['pg']);
});

test("every store's part of the bundle loads", () => {
  const stores = Object.keys(outputs).filter((chunk) => /stores\//.test(outputs[chunk].entryPoint ?? ''));
  const script = stores
    .map((chunk) => `await import('${pathToFileURL(join(folder, relative('bundle', chunk)))}');`)
    .join('');
  expect(stores.length).toBeGreaterThan(8);
  execFileSync(process.execPath, ['--input-type=module', '--eval', script], { cwd: folder });
});

test("Oracle's driver gets as far as the network when it is bundled", async () => {
  const chunk = Object.keys(outputs).find((own) => outputs[own].entryPoint?.endsWith('oracle/store.ts'));
  const script = `
    const { openOracle } = await import('${pathToFileURL(join(folder, relative('bundle', chunk)))}');
    const instance = { url: 'oracle://shop@127.0.0.1:${await freePort()}/test', password: { secret: 'a' } };
    await openOracle(instance, 'shop', { read: async () => 'b' }).ping().catch(({ message }) => console.log(message));`;
  const output = execFileSync(process.execPath, ['--input-type=module', '--eval', script], { cwd: folder });
  expect(String(output)).toContain('NJS-503');
});
