import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { temporaryFolder } from '../support/objects.ts';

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

/** For `startReceiver`, with a certificate that signs itself. */
export function loopbackTls() {
  const [key, cert] = ['key', 'cert'].map((name) => join(temporaryFolder(), name));
  const flags =
    'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1';
  execFileSync('openssl', [...flags.split(' '), '-keyout', key, '-out', cert], { stdio: 'ignore' });
  return { key: readFileSync(key), cert: readFileSync(cert, 'utf8') };
}
