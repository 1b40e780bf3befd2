import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { registerCodecs } from '../../shared/stores/kafka/compression.ts';
import { startProxy } from '../stores/contract/proxy.ts';
import { kafkaClient } from './kafka-broker.ts';

/** A way to read a whole topic and a network to the broker that can be broken. */
export async function openCluster(brokers) {
  registerCodecs();
  const kafka = kafkaClient(brokers);
  // Joining a group for each read would take seconds, so this fetches through the driver's inner cluster.
  const create = Object.getOwnPropertySymbols(kafka).find((symbol) =>
    /createCluster/i.test(symbol.description),
  );
  const cluster = kafka[create]({ allowAutoTopicCreation: true, metadataMaxAge: 300_000 });
  await cluster.connect();
  return {
    brokers,
    network: () => startNetwork([Number(brokers.split(':')[1])]),
    records: (topic) => readTopic(cluster, topic),
    close: () => cluster.disconnect(),
  };
}

async function readTopic(cluster, topic) {
  await cluster.addTargetTopic(topic);
  const records = [];
  for (const { partitionId: partition, leader } of cluster.findTopicPartitionMetadata(topic)) {
    const broker = await cluster.findBroker({ nodeId: leader });
    for (let offset = 0, end = 1; offset < end; ) {
      const partitions = [{ partition, fetchOffset: String(offset), maxBytes: 10_000_000 }];
      const { responses } = await broker.fetch({
        maxWaitTime: 0,
        minBytes: 0,
        topics: [{ topic, partitions }],
      });
      const [{ messages, highWatermark }] = responses[0].partitions;
      for (const { key, value, headers, timestamp } of messages)
        records.push({
          topic,
          partition,
          offset: offset++,
          key,
          value,
          headers,
          timestamp: Number(timestamp),
        });
      end = Number(highWatermark);
    }
  }
  return records;
}

/** Clients go where the metadata says, so each broker gets a proxy and the metadata is made to name those. */
async function startNetwork(ports) {
  const proxies = new Map();
  const rewriters = [];
  for (const port of ports) {
    const rewriter = createServer({ noDelay: true }, (client) => {
      const upstream = connect({ port, host: '127.0.0.1', noDelay: true });
      client.pipe(upstream);
      upstream.on('data', (bytes) => client.write(withProxyPorts(bytes, proxies)));
      for (const event of ['error', 'close']) {
        client.on(event, () => upstream.destroy());
        upstream.on(event, () => client.destroy());
      }
    }).listen(0, '127.0.0.1');
    await once(rewriter, 'listening');
    rewriters.push(rewriter);
    proxies.set(port, await startProxy(rewriter.address().port));
  }
  const all = [...proxies.values()];
  return {
    port: all[0].port,
    get mostOpen() {
      return all.reduce((total, { mostOpen }) => total + mostOpen, 0);
    },
    set isDown(isDown) {
      for (const proxy of all) proxy.isDown = isDown;
    },
    forget: () => all.map((proxy) => proxy.forget()),
    goDown: () => all.map((proxy) => proxy.goDown()),
    async stop() {
      await Promise.all(all.map((proxy) => proxy.stop()));
      for (const rewriter of rewriters) rewriter.close();
    },
  };
}

function withProxyPorts(bytes, proxies) {
  const host = '127.0.0.1';
  for (let at = bytes.indexOf(host); at >= 0; at = bytes.indexOf(host, at + 1)) {
    const proxy = proxies.get(bytes.readInt32BE(at + host.length));
    if (proxy) bytes.writeInt32BE(proxy.port, at + host.length);
  }
  return bytes;
}
