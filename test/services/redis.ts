import { spawn } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import { freePort, stopProcess, TOOLS, waitUntil } from './servers.ts';

export const REDIS_PASSWORD = 'correct-horse';

const SLOTS = 16_384;

/** With a `tls` from `makeCertificate`, it takes nothing but TLS. `lines` are more of its configuration. */
export async function startRedis({ tls, password, lines = [], isSentinel = false } = {}) {
  const [folder, port] = [mkdtempSync(join(tmpdir(), 'wormhole-redis-')), await freePort()];
  const settings = [
    'bind 127.0.0.1',
    ...(isSentinel ? [] : ['save ""', 'repl-diskless-sync-delay 0']),
    ...(tls ? tlsSettings(port, tls) : [`port ${port}`]),
    ...(password ? [`requirepass ${password}`, `masterauth ${password}`] : []),
    ...lines,
  ];
  writeFileSync(join(folder, 'redis.conf'), settings.join('\n'));
  const flags = [join(folder, 'redis.conf'), ...(isSentinel ? ['--sentinel'] : [])];
  const child = spawn(join(TOOLS, 'redis/bin/redis-server'), flags, { cwd: folder, stdio: 'ignore' });
  const options = { host: '127.0.0.1', port, password, tls: tls && { ca: tls.certificate }, protocol: 2 };
  const client = new Redis({ ...options, enableReadyCheck: false }).on('error', () => {});
  await waitUntil('Redis answers', () => client.ping());
  return {
    port,
    client,
    async stop() {
      client.disconnect();
      await stopProcess(child, 'SIGKILL');
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

function tlsSettings(port, { keyFile, certificateFile }) {
  return [
    'port 0',
    `tls-port ${port}`,
    `tls-key-file ${keyFile}`,
    `tls-cert-file ${certificateFile}`,
    `tls-ca-cert-file ${certificateFile}`,
    'tls-auth-clients no',
    'tls-replication yes',
    'tls-cluster yes',
  ];
}

export function inStep(replica) {
  return waitUntil('the replica is in step', async () =>
    /master_link_status:up/.test(await replica.client.info('replication')),
  );
}

/** Three primaries, and a replica of the first. `announced(node)` gives the port by which clients are to reach a node. */
export async function startRedisCluster(tls, announced) {
  const nodes = await Promise.all([0, 1, 2, 3].map(() => startNode(tls, announced)));
  const [first, , , replica] = nodes;
  for (const [index, { client }] of nodes.slice(0, 3).entries()) {
    const [from, to] = [index, index + 1].map((third) => Math.floor((SLOTS * third) / 3));
    await client.cluster('ADDSLOTSRANGE', from, to - 1);
  }
  for (const [index, node] of nodes.entries())
    for (const other of nodes.slice(index + 1))
      await node.client.cluster('MEET', '127.0.0.1', other.port, other.busPort);
  await waitUntil('the replica knows its primary', () => replica.client.cluster('REPLICATE', first.id));
  for (const { client } of nodes)
    await waitUntil(
      'the cluster is whole',
      async () =>
        /cluster_state:ok/.test(await client.cluster('INFO')) && /slave/.test(await client.cluster('NODES')),
    );
  await inStep(replica);
  return nodes;
}

async function startNode(tls, announced) {
  const busPort = await freePort();
  const lines = [
    'cluster-enabled yes',
    `cluster-port ${busPort}`,
    'cluster-node-timeout 5000',
    'cluster-allow-replica-migration no',
  ];
  const node = await startRedis({ tls, password: REDIS_PASSWORD, lines });
  await node.client.config('SET', 'cluster-announce-tls-port', await announced(node));
  return { ...node, busPort, id: await node.client.cluster('MYID') };
}
