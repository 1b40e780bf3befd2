import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import oracledb from 'oracledb';
import { stopProcess, TOOLS } from './servers.ts';

const FOLDER = join(import.meta.dirname, 'oracle');

/** The server that WORMHOLE_TEST_ORACLE_URL names, or else H2, for which `oracledb` has to be the double. */
export async function startOracle() {
  const given = process.env.WORMHOLE_TEST_ORACLE_URL;
  const h2 = given ? null : await startH2();
  const url = new URL(given || `oracle://shop:secret@127.0.0.1:${h2.port}/test`);
  if (!['127.0.0.1', 'localhost'].includes(url.hostname))
    throw new Error('WORMHOLE_TEST_ORACLE_URL has to name a port on 127.0.0.1. Use a tunnel.');
  const [user, password] = [url.username, url.password].map(decodeURIComponent);
  const [port, service] = [Number(url.port || 1521), url.pathname.slice(1)];
  const connectString = `(DESCRIPTION=(ADDRESS=(PROTOCOL=tcp)(HOST=127.0.0.1)(PORT=${port}))(CONNECT_DATA=(SERVICE_NAME=${service})))`;
  const signIn = () => oracledb.getConnection({ user, password, connectString });
  if (h2) await createDictionary(await signIn());

  async function connect() {
    const connection = await signIn();
    await connection.execute(`alter session set current_schema = ${user}`);
    await connection.execute("alter session set nls_numeric_characters = '.,'");
    return connection;
  }
  const own = await connect();
  return {
    port,
    user,
    password,
    service,
    connect,
    async query(sql) {
      const { rows } = await own.execute(sql, {}, { fetchTypeHandler });
      await own.commit();
      return rows;
    },
    async stop() {
      await own.close();
      if (h2) await stopProcess(h2.child, 'SIGKILL');
    },
  };
}

function fetchTypeHandler({ dbType: { columnTypeName } }) {
  if (columnTypeName === 'BLOB') return { type: oracledb.DB_TYPE_RAW };
  return ['NUMBER', 'CLOB'].includes(columnTypeName) ? { type: oracledb.DB_TYPE_VARCHAR } : undefined;
}

async function startH2() {
  const flags = ['-XX:TieredStopAtLevel=1', '-XX:+UseSerialGC', '-cp', '/usr/share/java/h2.jar'];
  const child = spawn(join(TOOLS, 'opensearch/lib/jvm/bin/java'), [...flags, join(FOLDER, 'H2Bridge.java')], {
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  const [port] = await once(child.stdout, 'data');
  return { child, port: Number(String(port)) };
}

async function createDictionary(connection) {
  for (const statement of readFileSync(join(FOLDER, 'dictionary.sql'), 'utf8').split(';\n'))
    await connection.execute(statement);
  await connection.close();
}
