import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { startHBaseServer } from './hbase-server.ts';
import { unwrap, wrap } from './phoenix/wire.ts';
import { freePort } from './servers.ts';

const QUERY_SERVER = join(import.meta.dirname, 'phoenix/LoopbackQueryServer.java');

/** The Query Server at WORMHOLE_TEST_PHOENIX_URL, or else a new one before a new HBase. */
export async function startPhoenix() {
  const address = process.env.WORMHOLE_TEST_PHOENIX_URL;
  if (!address) return startOwn();
  const port = /^http:\/\/(?:127\.0\.0\.1|localhost):(\d+)\/?$/.exec(address)?.[1];
  if (!port)
    throw new Error('Write WORMHOLE_TEST_PHOENIX_URL like http://127.0.0.1:8765. Tunnel to a remote server.');
  return { port: Number(port), stop() {} };
}

async function startOwn() {
  const hbase = await startHBaseServer();
  /** Gives the port of one more Query Server for the same tables. */
  async function addQueryServer({ zone = 'UTC', serialization = 'PROTOBUF' } = {}) {
    const port = await freePort();
    const args = [`-Duser.timezone=${zone}`, QUERY_SERVER, String(port), serialization];
    await hbase.run(args, 'The Query Server listens.');
    return port;
  }
  return { port: await addQueryServer(), addQueryServer, stop: hbase.stop };
}

/** The request's name is without `Request`. */
export async function callAvatica(port, name, request) {
  const body = wrap(`${name}Request`, request);
  const reply = await fetch(`http://127.0.0.1:${port}`, { method: 'POST', body });
  const [kind, response] = unwrap(Buffer.from(await reply.arrayBuffer()));
  if (kind === 'ErrorResponse') throw new Error(response.message);
  return response;
}

/** Runs a statement without the connector. Rows are objects of UMS text, by the lower-case names of their columns. */
export async function runSql(port, sql) {
  const connectionId = randomUUID();
  const call = (name, request) => callAvatica(port, name, { connectionId, ...request });
  await call('OpenConnection');
  await call('ConnectionSync', { properties: { autoCommit: true, hasAutoCommit: true } });
  const { handle } = await call('Prepare', { sql, maxRows: -1 });
  const { results } = await call('Execute', { handle, hasValues: true, frameSize: -2 });
  const rows = [];
  for (let { frame } = results[0]; frame; ) {
    rows.push(...frame.rows);
    frame =
      !frame.done &&
      (await call('Fetch', { statementId: handle.id, offset: rows.length, frameSize: 100 })).frame;
  }
  await call('CloseStatement', { statementId: handle.id });
  await call('CloseConnection');
  const entry = ({ scalar }, index) => {
    const { label, type } = handle.signature.columns[index];
    return [label.toLowerCase(), scalar.null ? null : textOf(scalar, type.name)];
  };
  return rows.map(({ values }) => Object.fromEntries(values.map(entry)));
}

function textOf({ bool = false, string = '', number = 0n, bytes, double = 0 }, typeName) {
  const type = typeName.replace('UNSIGNED_', '');
  if (['VARCHAR', 'CHAR', 'DECIMAL'].includes(type)) return string;
  if (type === 'BOOLEAN') return String(bool);
  if (type.endsWith('BINARY')) return bytes.toString('base64');
  if (type === 'FLOAT') return String(Number(double.toPrecision(7)));
  if (type === 'DOUBLE') return String(double);
  if (type === 'DATE') return new Date(Number(number) * 86_400_000).toISOString().slice(0, 10);
  if (type === 'TIMESTAMP')
    return new Date(Number(number)).toISOString().replace('T', ' ').replace('Z', '000');
  return String(number);
}
