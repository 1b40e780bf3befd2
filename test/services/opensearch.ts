import { execFileSync, spawn } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { freePort, stopProcess, TOOLS, waitUntil } from './servers.ts';

const NOBODY = 65_534;
const HOME = join(TOOLS, 'opensearch/libexec/opensearch');

export async function startOpenSearch({ heapMb = 512 } = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'wormhole-opensearch-'));
  const config = join(folder, 'config');
  cpSync(join(HOME, 'config'), config, { recursive: true });
  // The stock options log into the installation, and are tuned for a long run and not for a quick start.
  writeFileSync(join(config, 'jvm.options'), '');
  mkdirSync(join(HOME, 'plugins'), { recursive: true });
  // OpenSearch refuses to run as root.
  const user = process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
  if (user.uid) execFileSync('chown', ['-R', `${NOBODY}:${NOBODY}`, folder]);

  const port = await freePort();
  const settings = {
    'discovery.type': 'single-node',
    'network.host': '127.0.0.1',
    'http.port': port,
    'transport.port': await freePort(),
    'path.data': join(folder, 'data'),
    'path.logs': join(folder, 'logs'),
    'cluster.routing.allocation.disk.threshold_enabled': false,
  };
  const env = {
    PATH: process.env.PATH,
    OPENSEARCH_PATH_CONF: config,
    OPENSEARCH_TMPDIR: folder,
    OPENSEARCH_JAVA_HOME: join(TOOLS, 'opensearch/lib/jvm'),
    OPENSEARCH_JAVA_OPTS: `-Xms${heapMb}m -Xmx${heapMb}m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Djava.io.tmpdir=${folder} -javaagent:agent/opensearch-agent.jar --add-opens=java.base/java.nio=ALL-UNNAMED`,
  };
  const flags = Object.entries(settings).map(([name, value]) => `-E${name}=${value}`);
  const child = spawn(join(HOME, 'bin/opensearch'), flags, { ...user, env, cwd: folder, stdio: 'ignore' });
  const url = `http://127.0.0.1:${port}`;
  async function stop() {
    await stopProcess(child, 'SIGKILL');
    rmSync(folder, { recursive: true, force: true });
  }
  const isUp = async () => child.exitCode !== null || (await fetch(`${url}/_cluster/health`)).ok;
  await waitUntil('OpenSearch answers', isUp, 150_000).catch(async (error) => {
    await stop();
    throw error;
  });
  if (child.exitCode !== null)
    throw new Error(`OpenSearch ended with ${child.exitCode}. Its logs are in ${folder}.`);
  return { port, url, stop };
}
