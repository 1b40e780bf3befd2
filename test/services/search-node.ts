import { execFileSync, spawn } from 'node:child_process';
import {
  closeSync,
  cpSync,
  mkdirSync,
  mkdtempSync,
  openSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { freePort, stopProcess, TOOLS, waitUntil } from './servers.ts';

const NOBODY = 65_534;
/** Elasticsearch comes without a JDK, and runs on this one too. */
const JAVA_HOME = join(TOOLS, 'opensearch/lib/jvm');

/**
 * One node of OpenSearch or Elasticsearch, which are started alike. `prefix` begins the names of its environment
 * variables, `files` go into its configuration folder, and `headers` sign in to it.
 */
export async function startSearchNode(node) {
  const { name, home, prefix, heapMb = 512, javaOptions = '', headers = {}, stopSignal } = node;
  const folder = mkdtempSync(join(tmpdir(), `wormhole-${name}-`));
  // Elasticsearch refuses a configuration that is inside its temporary folder.
  const [config, temporary] = [join(folder, 'config'), join(folder, 'tmp')];
  mkdirSync(temporary);
  cpSync(join(home, 'config'), config, { recursive: true });
  // The stock options log into the installation, and are tuned for a long run and not for a quick start.
  for (const [file, text] of Object.entries({ 'jvm.options': '', ...node.files }))
    writeFileSync(join(config, file), text);
  mkdirSync(join(home, 'plugins'), { recursive: true });
  // Both refuse to run as root.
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
    ...node.settings,
  };
  const env = {
    PATH: process.env.PATH,
    [`${prefix}_PATH_CONF`]: config,
    [`${prefix}_TMPDIR`]: temporary,
    [`${prefix}_JAVA_HOME`]: JAVA_HOME,
    [`${prefix}_JAVA_OPTS`]: `-Xms${heapMb}m -Xmx${heapMb}m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Djava.io.tmpdir=${temporary} ${javaOptions}`,
  };
  const flags = Object.entries(settings).map(([setting, value]) => `-E${setting}=${value}`);
  const log = join(folder, 'output');
  const output = openSync(log, 'w');
  const child = spawn(join(home, 'bin', name), flags, {
    ...user,
    env,
    cwd: folder,
    stdio: ['ignore', output, output],
  });
  closeSync(output);
  const hasEnded = () => child.exitCode !== null || child.signalCode !== null;
  const url = `http://127.0.0.1:${port}`;
  async function stop() {
    // A node that ended by itself fails each test with a refused connection, and only its output says why.
    const fault =
      hasEnded() &&
      `${name} ended with ${child.exitCode ?? child.signalCode}:\n${readFileSync(log, 'utf8').slice(-4000)}`;
    await stopProcess(child, stopSignal);
    rmSync(folder, { recursive: true, force: true });
    if (fault) throw new Error(fault);
  }
  const isUp = async () => hasEnded() || (await fetch(`${url}/_cluster/health`, { headers })).ok;
  await waitUntil(`${name} answers`, isUp, 150_000).catch(async (error) => {
    await stop();
    throw error;
  });
  if (hasEnded()) await stop();
  return { port, url, headers, stop };
}
