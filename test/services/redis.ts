import { spawn } from 'node:child_process';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import { freePort, stopProcess, TOOLS, waitUntil } from './servers.ts';

export async function startRedis() {
  const port = await freePort();
  const flags = ['--bind', '127.0.0.1', '--port', String(port), '--save', '', '--dbfilename', `none-${port}`];
  const child = spawn(join(TOOLS, 'redis/bin/redis-server'), flags, { cwd: tmpdir(), stdio: 'ignore' });
  const client = new Redis({ host: '127.0.0.1', port }).on('error', () => {});
  await waitUntil('Redis answers', () => client.ping());
  return {
    port,
    client,
    async stop() {
      client.disconnect();
      await stopProcess(child, 'SIGKILL');
    },
  };
}
