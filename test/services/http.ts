import { once } from 'node:events';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { text } from 'node:stream/consumers';

/** Records each request. `answer` gives `[status, headers, body]`, or nothing to leave the request hanging. */
export async function startReceiver(answer, tls) {
  const requests = [];
  const listener = async (incoming, outgoing) => {
    const { method, url, headers } = incoming;
    const request = { method, url, headers, body: await text(incoming), atMs: Date.now() };
    const reply = answer(request, requests.push(request));
    if (!reply) return;
    request.status = reply[0];
    outgoing.writeHead(reply[0], reply[1]).end(reply[2]);
  };
  const server = (tls ? createTlsServer(tls, listener) : createServer(listener)).listen(0, '127.0.0.1');
  await once(server, 'listening');
  return {
    port: server.address().port,
    requests,
    stop() {
      server.closeAllConnections();
      server.close();
    },
  };
}
