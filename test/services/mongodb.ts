import { spawn } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { MongoClient } from 'mongodb';
import { freePort, stopProcess, TOOLS } from './servers.ts';

/** Its test commands are on, so that a test can make it fail. */
export async function startMongo() {
  const folder = mkdtempSync(join(tmpdir(), 'wormhole-mongo-'));
  const port = await freePort();
  const flags = ['--dbpath', folder, '--bind_ip', '127.0.0.1', '--port', String(port), '--nounixsocket'];
  const child = spawn(join(TOOLS, 'mongo/bin/mongod'), [...flags, '--setParameter', 'enableTestCommands=1'], {
    stdio: 'ignore',
  });
  const client = new MongoClient(`mongodb://127.0.0.1:${port}`, { useBigInt64: true });
  async function stop() {
    await client.close();
    await stopProcess(child, 'SIGKILL');
    rmSync(folder, { recursive: true, force: true });
  }
  await client.connect().catch(async (error) => {
    await stop();
    throw error;
  });
  return { port, client, stop };
}
