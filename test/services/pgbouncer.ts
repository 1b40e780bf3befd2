import { execFileSync, spawn } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import pg from 'pg';
import { makeCertificate } from './certificate.ts';
import { freePort, stopProcess, waitUntil } from './servers.ts';

export const PGBOUNCER_PASSWORD = 'correct-horse';

/**
 * Pools transactions on two connections, taken in turns, and discards a session's state after each. So whatever
 * relies on a session fails. Clients need TLS and a password.
 */
export async function startPgBouncer(postgresPort) {
  const [folder, port] = [mkdtempSync(join(tmpdir(), 'wormhole-pgbouncer-')), await freePort()];
  const { certificate, certificateFile, keyFile } = await makeCertificate(folder);
  const settings = {
    listen_addr: '127.0.0.1',
    listen_port: port,
    unix_socket_dir: '',
    auth_type: 'scram-sha-256',
    auth_file: join(folder, 'users'),
    pool_mode: 'transaction',
    default_pool_size: 2,
    server_round_robin: 1,
    server_reset_query_always: 1,
    client_tls_sslmode: 'require',
    client_tls_key_file: keyFile,
    client_tls_cert_file: certificateFile,
  };
  const lines = Object.entries(settings).map(([name, value]) => `${name} = ${value}`);
  const databases = `[databases]\n* = host=127.0.0.1 port=${postgresPort}`;
  writeFileSync(join(folder, 'users'), `"postgres" "${PGBOUNCER_PASSWORD}"\n`);
  writeFileSync(join(folder, 'pgbouncer.ini'), [databases, '[pgbouncer]', ...lines, ''].join('\n'));
  // PgBouncer refuses to run as root.
  const user = process.getuid() === 0 ? ['--user', 'nobody'] : [];
  if (user.length > 0) execFileSync('chown', ['-R', 'nobody', folder]);
  const child = spawn('/usr/sbin/pgbouncer', [...user, join(folder, 'pgbouncer.ini')], { stdio: 'ignore' });
  await waitUntil('PgBouncer answers', async () => {
    const ssl = { rejectUnauthorized: false };
    const client = new pg.Client({
      host: '127.0.0.1',
      port,
      user: 'postgres',
      password: PGBOUNCER_PASSWORD,
      ssl,
    });
    await client.on('error', () => {}).connect();
    await client.end();
    return true;
  });
  return {
    port,
    certificate,
    async stop() {
      await stopProcess(child, 'SIGKILL');
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
