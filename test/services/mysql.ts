import { execFile, spawn } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir, userInfo } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { createConnection } from 'mysql2/promise';
import { freePort, stopProcess, TOOLS, waitUntil } from './servers.ts';

const MYSQLD = join(TOOLS, 'mysql/bin/mysqld');

const PROGRAMS = {
  mysql: {
    install: [MYSQLD, '--initialize-insecure'],
    serve: [MYSQLD, '--mysqlx=OFF', '--performance-schema=OFF'],
  },
  mariadb: {
    install: ['mariadb-install-db', '--auth-root-authentication-method=normal', '--skip-test-db'],
    serve: ['mariadbd'],
  },
};

/** So that a sink cannot lean on the server's defaults. */
const LAX_SETTINGS = ['--skip-log-bin', '--sql-mode=', '--default-time-zone=+05:00'];

/** Starts `mysql` or `mariadb` with the database `shop`. */
export async function startMysql(system, settings = LAX_SETTINGS) {
  const folder = mkdtempSync(join(tmpdir(), `wormhole-${system}-`));
  const { install, serve } = PROGRAMS[system];
  const common = [
    '--no-defaults',
    `--user=${userInfo().username}`,
    `--datadir=${join(folder, 'data')}`,
    '--innodb-flush-log-at-trx-commit=0',
    '--innodb-doublewrite=0',
  ];
  await promisify(execFile)(install[0], [...common, ...install.slice(1)]);
  const port = await freePort();
  const flags = [
    '--bind-address=127.0.0.1',
    `--port=${port}`,
    `--socket=${join(folder, 'socket')}`,
    ...settings,
  ];
  const child = spawn(serve[0], [...common, ...serve.slice(1), ...flags], { stdio: 'ignore' });
  let connection = null;
  await waitUntil(`${system} answers`, async () => {
    connection = await createConnection({
      host: '127.0.0.1',
      port,
      user: 'root',
      multipleStatements: true,
      rowsAsArray: true,
      typeCast: (field) => field.string('utf8'),
    });
    return true;
  });
  await connection.query('create database shop character set utf8mb4; use shop');
  return {
    port,
    /** Gives rows as arrays of the server's own text. */
    query: async (sql) => (await connection.query(sql))[0],
    async stop() {
      connection.destroy();
      await stopProcess(child, 'SIGKILL');
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
