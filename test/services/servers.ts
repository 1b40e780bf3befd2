import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import pg from 'pg';

export const TOOLS = process.env.WORMHOLE_TEST_TOOLS ?? '/tmp/wormhole-test-tools';

const NOBODY = 65_534;

/** Below the ports that the system hands out by itself, so that no test's `listen(0)` gets one of these. */
const PORTS = { from: 20_000, below: 32_000 };

const listens = (socket) =>
  once(socket, 'listening').then(
    () => true,
    () => false,
  );

/**
 * A port that stays this process's own. A server can need a minute to bind its port, and whatever took the port meanwhile
 * would answer in its place. So the UDP port of the same number is held, as a claim that other processes see.
 */
export async function freePort() {
  for (;;) {
    const port = randomInt(PORTS.from, PORTS.below);
    const [claim, server] = [createSocket('udp4').unref(), createServer()];
    const isFree =
      (await listens(claim.bind(port, '127.0.0.1'))) && (await listens(server.listen(port, '127.0.0.1')));
    await new Promise((resolve) => server.close(resolve));
    if (isFree) return port;
    claim.close();
  }
}

export async function waitUntil(what, check, timeoutMs = 45_000) {
  const deadline = Date.now() + timeoutMs;
  let lastError = null;
  while (Date.now() < deadline) {
    try {
      if (await check()) return;
    } catch (error) {
      lastError = error;
    }
    await setTimeout(50);
  }
  throw new Error(`Gave up waiting until ${what}.`, { cause: lastError });
}

export async function stopProcess(child, signal = 'SIGTERM') {
  if (child.exitCode !== null || child.signalCode !== null) return;
  child.kill(signal);
  await once(child, 'exit');
}

export function postgresProgram(name) {
  const system = join(String(spawnSync('pg_config', ['--bindir']).stdout ?? '').trim(), name);
  return existsSync(system) ? system : join(TOOLS, 'postgres/bin', name);
}

/** Every user is trusted, except `with_password`, for the tests of signing in. */
export async function startPostgres({ settings = ['fsync=off'], tls } = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'wormhole-postgres-'));
  // Postgres refuses to run as root.
  const user = process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
  if (user.uid) chownSync(folder, NOBODY, NOBODY);
  const options = { ...user, cwd: folder, stdio: 'ignore' };
  const data = join(folder, 'data');
  execFileSync(
    postgresProgram('initdb'),
    ['-D', data, '-A', 'trust', '-U', 'postgres', '-E', 'UTF8', '--locale=C', '--no-sync'],
    options,
  );
  const rules = join(data, 'pg_hba.conf');
  writeFileSync(rules, `host all with_password 127.0.0.1/32 scram-sha-256\n${readFileSync(rules)}`);

  if (tls) {
    const store = join(data, 'server.pem');
    writeFileSync(store, readFileSync(tls.keyStore), { mode: 0o600 });
    if (user.uid) chownSync(store, NOBODY, NOBODY);
    writeFileSync(
      join(data, 'postgresql.auto.conf'),
      `ssl=on\nssl_cert_file='${store}'\nssl_key_file='${store}'\n`,
    );
  }

  const port = await freePort();
  const url = `postgres://postgres@127.0.0.1:${port}`;
  const flags = [
    '-D',
    data,
    '-h',
    '127.0.0.1',
    '-p',
    String(port),
    '-k',
    '',
    ...settings.flatMap((setting) => ['-c', setting]),
  ];
  let child = null;
  const server = {
    url,
    async start() {
      child = spawn(postgresProgram('postgres'), flags, options);
      await waitUntil('Postgres answers', async () => {
        const client = new pg.Client(url).on('error', () => {});
        await client.connect();
        await client.end();
        return true;
      });
    },
    /** SIGQUIT ends every backend at once with no checkpoint, so the next start goes through crash recovery. */
    crash: () => stopProcess(child, 'SIGQUIT'),
    async stop() {
      await server.crash();
      rmSync(folder, { recursive: true, force: true });
    },
  };
  await server.start();
  return server;
}

export async function startMinio() {
  const folder = mkdtempSync(join(tmpdir(), 'wormhole-minio-'));
  const address = `127.0.0.1:${await freePort()}`;
  const env = {
    HOME: folder,
    MINIO_UPDATE: 'off',
    MINIO_BROWSER: 'off',
    MINIO_CALLHOME_ENABLE: 'off',
    MINIO_ROOT_USER: 'testtest',
    MINIO_ROOT_PASSWORD: 'testtest',
  };
  const flags = [
    'server',
    '--quiet',
    '--address',
    address,
    '--certs-dir',
    join(folder, 'certs'),
    join(folder, 'data'),
  ];
  const child = spawn(join(TOOLS, 'minio/bin/minio'), flags, { env, stdio: 'ignore' });
  await waitUntil('MinIO answers', async () => (await fetch(`http://${address}/minio/health/cluster`)).ok);
  return {
    endpoint: `http://${address}`,
    async stop() {
      await stopProcess(child, 'SIGKILL');
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

/** Its state machines send their tasks to `taskPort`, where the test stands in for Lambda. */
export async function startMoto(taskPort) {
  const port = await freePort();
  const endpoint = `http://127.0.0.1:${port}`;
  const env = { PATH: process.env.PATH, MOTO_PORT: String(taskPort), AWS_EC2_METADATA_DISABLED: 'true' };
  const flags = ['-H', '127.0.0.1', '-p', String(port)];
  const child = spawn(join(TOOLS, 'moto/bin/moto_server'), flags, { env, stdio: 'ignore' });
  const configure = {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ stepfunctions: { execute_state_machine: true }, lambda: { use_docker: false } }),
  };
  await waitUntil('moto answers', async () => (await fetch(`${endpoint}/moto-api/config`, configure)).ok);
  return { endpoint, stop: () => stopProcess(child, 'SIGKILL') };
}
