import { once } from 'node:events';
import { connect, createServer } from 'node:net';

/** Stands between a sink and its server on loopback, so that a test can break the network and count connections. */
export async function startProxy(targetPort) {
  const sockets = new Set();
  const proxy = { isDown: false, mostOpen: 0, port: 0, targetPort };
  const server = createServer((client) => {
    client.on('error', () => {});
    if (proxy.isDown) return client.resetAndDestroy();
    const upstream = connect(proxy.targetPort, '127.0.0.1');
    const pair = { client, upstream };
    sockets.add(pair);
    proxy.mostOpen = Math.max(proxy.mostOpen, sockets.size);
    for (const socket of [client, upstream]) socket.setNoDelay();
    client.pipe(upstream).pipe(client);
    upstream.on('error', () => client.destroy());
    client.on('close', () => {
      sockets.delete(pair);
      upstream.destroy();
    });
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  return Object.assign(proxy, {
    port: server.address().port,
    /** As after a Lambda was frozen: the connections look open, and are reset when they are next used. */
    forget() {
      for (const { client, upstream } of sockets) {
        client.unpipe(upstream);
        upstream.unpipe(client);
        upstream.destroy();
        client.once('data', () => client.resetAndDestroy()).resume();
      }
    },
    /** As when a Lambda is frozen in the middle of a message: the server gets no more, and the connection stays open. */
    freezeAfter(bytes) {
      return new Promise((resolve) => {
        for (const { client, upstream } of sockets) {
          let passed = 0;
          client.on('data', ({ length }) => {
            passed += length;
            if (passed < bytes) return;
            client.unpipe(upstream).pause();
            upstream.unpipe(client);
            resolve();
          });
        }
      });
    },
    goDown() {
      proxy.isDown = true;
      for (const { client } of sockets) client.resetAndDestroy();
    },
    async stop() {
      proxy.goDown();
      await new Promise((resolve) => server.close(resolve));
    },
  });
}
