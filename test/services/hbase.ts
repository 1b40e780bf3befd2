import { startHBaseDouble } from './hbase-double.ts';

export const REAL_URL = process.env.WORMHOLE_TEST_HBASE_URL;

const base64 = (content) => Buffer.from(content).toString('base64');

/** The stand-in, or the gateway at WORMHOLE_TEST_HBASE_URL, and ways to reach its tables without the connector. */
export async function startHBase() {
  if (REAL_URL && !/^http:\/\/127\.0\.0\.1:\d+\/?$/.test(REAL_URL))
    throw new Error(
      'Write WORMHOLE_TEST_HBASE_URL like http://127.0.0.1:8080. Forward a port to reach another host.',
    );
  const double = REAL_URL ? undefined : await startHBaseDouble();
  const port = double?.port ?? Number(new URL(REAL_URL).port);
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
    port,
    double,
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
      for (const name of created) await call('DELETE', `${name}/schema`);
      await double?.stop();
    },
  };
}
