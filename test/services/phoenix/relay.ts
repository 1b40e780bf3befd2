import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { amended, unwrap } from './wire.ts';

/**
 * Passes requests on to a Query Server, and lists their names in `requests`. `before(name, request, incoming)` runs
 * first, and may give `{status, body}` in place of the server's reply. `frameRows` makes the server send small frames.
 */
export async function startRelay(serverPort) {
  const relay = { requests: [], before: undefined, frameRows: undefined };
  async function answer(incoming) {
    const bytes = await buffer(incoming);
    const [name, request] = unwrap(bytes);
    relay.requests.push(name);
    const staged = await relay.before?.(name, request, incoming);
    if (staged) return staged;
    const body = amended(bytes, { frameSize: relay.frameRows, oldFrameSize: relay.frameRows });
    const reply = await fetch(`http://127.0.0.1:${serverPort}`, { method: 'POST', body });
    return { status: reply.status, body: Buffer.from(await reply.arrayBuffer()) };
  }
  const server = createServer(async (incoming, outgoing) => {
    const { status, body } = await answer(incoming).catch((error) => ({ status: 500, body: error.message }));
    outgoing.writeHead(status).end(body);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  return Object.assign(relay, {
    port: server.address().port,
    stop() {
      server.closeAllConnections();
      server.close();
    },
  });
}
