import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { Avatica } from './phoenix/avatica.ts';
import { unwrap, wrap } from './phoenix/wire.ts';

/** The Query Server at WORMHOLE_TEST_PHOENIX_URL, or else a stand-in. */
export async function startPhoenix() {
  const address = process.env.WORMHOLE_TEST_PHOENIX_URL;
  if (!address) return startStandIn();
  const port = /^http:\/\/(?:127\.0\.0\.1|localhost):(\d+)\/?$/.exec(address)?.[1];
  if (!port)
    throw new Error('Write WORMHOLE_TEST_PHOENIX_URL like http://127.0.0.1:8765. Tunnel to a remote server.');
  return { port: Number(port), stop() {} };
}

/** `before(name, request, incoming)` may throw the server's error, or give `{status, body}` in place of its reply. */
async function startStandIn() {
  const standIn = { avatica: new Avatica(), before: undefined };
  const answer = (incoming, body) => {
    try {
      const [name, request] = unwrap(body);
      return (
        standIn.before?.(name, request, incoming) ?? {
          status: 200,
          body: wrap(...standIn.avatica[name](request)),
        }
      );
    } catch (error) {
      const message = `RuntimeException: ${error.message.split('\n')[0]}`;
      const fault = {
        message,
        exceptions: [error.message],
        code: error.avaticaCode ?? 2 ** 32 - 1,
        state: '00000',
      };
      return { status: 500, body: wrap('ErrorResponse', fault) };
    }
  };
  const server = createServer((incoming, outgoing) => {
    buffer(incoming).then(
      (request) => {
        const { status, body } =
          incoming.method === 'POST' ? answer(incoming, request) : { status: 405, body: '' };
        outgoing.writeHead(status).end(body);
      },
      () => outgoing.destroy(),
    );
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  return Object.assign(standIn, {
    port: server.address().port,
    stop() {
      server.closeAllConnections();
      server.close();
    },
  });
}

/** Runs a statement without the connector. Rows are objects of UMS text, by the lower-case names of their columns. */
export async function runSql(port, sql) {
  const connectionId = randomUUID();
  const call = async (name, request = {}) => {
    const body = wrap(`${name}Request`, { connectionId, ...request });
    const reply = await fetch(`http://127.0.0.1:${port}`, { method: 'POST', body });
    const [kind, response] = unwrap(Buffer.from(await reply.arrayBuffer()));
    if (kind === 'ErrorResponse') throw new Error(response.message);
    return response;
  };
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

function textOf({ bool = false, string, number = 0n, bytes, double = 0 }, type) {
  if (type === 'BOOLEAN') return String(bool);
  if (type === 'VARBINARY') return bytes.toString('base64');
  if (type === 'FLOAT') return String(Number(double.toPrecision(7)));
  if (type === 'DOUBLE') return String(double);
  if (type === 'DATE') return new Date(Number(number) * 86_400_000).toISOString().slice(0, 10);
  if (type === 'TIMESTAMP')
    return new Date(Number(number)).toISOString().replace('T', ' ').replace('Z', '000');
  return string ?? String(number);
}
