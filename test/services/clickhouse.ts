import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { freePort, stopProcess, TOOLS, waitUntil } from './servers.ts';

function served(port, folder, stop) {
  return {
    port,
    async query(sql) {
      const response = await fetch(`http://127.0.0.1:${port}/`, { method: 'POST', body: sql });
      const text = await response.text();
      if (!response.ok) throw new Error(text);
      return text;
    },
    async stop() {
      await stop();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

/** Debian's server. Besides `default`, it has the user `app`, whose password is "new", and the read-only `reader`. */
export async function startClickHouse() {
  const folder = mkdtempSync(join(tmpdir(), 'wormhole-clickhouse-'));
  const port = await freePort();
  const user = (name, password, profile = 'default') =>
    `<${name}><password>${password}</password><networks><ip>127.0.0.1</ip></networks><profile>${profile}</profile><quota>default</quota></${name}>`;
  writeFileSync(
    join(folder, 'config.xml'),
    `<yandex>
      <listen_host>127.0.0.1</listen_host><http_port>${port}</http_port><path>${folder}/</path>
      <timezone>UTC</timezone><mark_cache_size>100000000</mark_cache_size><logger><console>1</console></logger>
      <users>${user('default', '')}${user('app', 'new')}${user('reader', '', 'reading')}</users>
      <profiles><default/><reading><readonly>2</readonly></reading></profiles><quotas><default/></quotas>
    </yandex>`,
  );
  const child = spawn('clickhouse-server', [`--config-file=${folder}/config.xml`], {
    cwd: folder,
    stdio: 'ignore',
  });
  const server = served(port, folder, () => stopProcess(child, 'SIGKILL'));
  await waitUntil('ClickHouse answers', () => server.query('select 1'), 20_000);
  return server;
}

/** Current ClickHouse as a library, behind as much of the HTTP interface as the sink uses. Bytes pass through a file. */
export async function startChdb() {
  const folder = mkdtempSync(join(tmpdir(), 'wormhole-chdb-'));
  const { Session } = createRequire(join(TOOLS, 'chdb/'))('chdb');
  const session = new Session(join(folder, 'data'));
  const file = join(folder, 'rows');
  const answer = (body) => {
    const [head, statement, settings = ''] =
      /^(insert into .*?)( settings \w+ = '[\w-]+')? +format RowBinary\n/.exec(body.toString()) ?? [];
    if (head) {
      writeFileSync(file, body.subarray(Buffer.byteLength(head)));
      return session.query(`${statement} from infile '${file}'${settings} format RowBinary`);
    }
    const sql = body.toString();
    if (!sql.endsWith('format RowBinary')) return session.query(sql, /format (\w+)$/.exec(sql)?.[1] ?? 'TSV');
    writeFileSync(file, '');
    session.query(sql.replace(/format RowBinary$/, `into outfile '${file}' truncate format RowBinary`));
    return readFileSync(file);
  };
  const server = createServer(async (request, response) => {
    try {
      response.end(answer(await buffer(request)));
    } catch (error) {
      response.writeHead(500).end(error.message);
    }
  }).listen(0, '127.0.0.1');
  server.keepAliveTimeout = 0;
  await once(server, 'listening');
  return served(server.address().port, folder, () => {
    server.close().closeAllConnections();
    session.cleanup();
  });
}
