import { join } from 'node:path';
import { startGatewayDouble } from './hbase/gateway-double.ts';
import { startHBaseServer } from './hbase-server.ts';
import { freePort } from './servers.ts';

export const REAL_URL = process.env.WORMHOLE_TEST_HBASE_URL;

const base64 = (content) => Buffer.from(content).toString('base64');

/** A new HBase behind a double of its gateway. */
async function startOwn() {
  const [hbase, port] = [await startHBaseServer(), await freePort()];
  await hbase.run(
    [join(import.meta.dirname, 'hbase/ClientBridge.java'), String(port)],
    'The bridge listens.',
  );
  async function client(call) {
    const reply = await fetch(`http://127.0.0.1:${port}`, { method: 'POST', body: JSON.stringify(call) });
    const { result, exception, ...kind } = await reply.json();
    if (exception) throw Object.assign(new Error(exception), kind);
    return result;
  }
  const double = await startGatewayDouble(client);
  return {
    double,
    disable: (table) => client({ action: 'disable', table }),
    stop: () => Promise.all([double.stop(), hbase.stop()]),
  };
}

/** The gateway at WORMHOLE_TEST_HBASE_URL or else the double, and ways to reach its tables without the connector. */
export async function startHBase() {
  if (REAL_URL && !/^http:\/\/127\.0\.0\.1:\d+\/?$/.test(REAL_URL))
    throw new Error(
      'Write WORMHOLE_TEST_HBASE_URL like http://127.0.0.1:8080. Forward a port to reach another host.',
    );
  const own = REAL_URL ? undefined : await startOwn();
  const port = own?.double.port ?? Number(new URL(REAL_URL).port);
  const created = [];
  async function call(method, path, body) {
    const headers = { accept: 'application/json', 'content-type': 'application/json' };
    const reply = await fetch(`http://127.0.0.1:${port}/${path}`, {
      method,
      headers,
      body: JSON.stringify(body),
    });
    const text = await reply.text();
    if (!reply.ok) throw new Error(`${method} ${path}: ${reply.status} ${text}`);
    return text;
  }
  return {
    ...own,
    port,
    async create(name) {
      await call('PUT', `${name}/schema`, { name, ColumnSchema: [{ name: 'cf' }] });
      created.push(name);
    },
    put(name, key, cells) {
      const Cell = Object.entries(cells).map(([column, value]) => ({
        column: base64(`cf:${column}`),
        $: base64(value),
      }));
      return call('PUT', `${name}/row`, { Row: [{ key: base64(key), Cell }] });
    },
    /** Each row's cells by its key, as text in this encoding. */
    async rows(name, encoding = 'utf8') {
      const text = (encoded, as) => Buffer.from(encoded, 'base64').toString(as);
      return Object.fromEntries(
        JSON.parse(await call('GET', `${name}/*`)).Row.map(({ key, Cell }) => [
          text(key),
          Object.fromEntries(
            Cell.map(({ column, $ }) => [text(column).slice('cf:'.length), text($, encoding)]),
          ),
        ]),
      );
    },
    async stop() {
      if (own) await own.stop();
      else for (const name of created) await call('DELETE', `${name}/schema`);
    },
  };
}
