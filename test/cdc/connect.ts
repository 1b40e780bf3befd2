import { join } from 'node:path';
import { classPathOf, QUICK_START, saveProperties, startJava } from '../services/kafka-broker.ts';
import { freePort, stopProcess, waitUntil } from '../services/servers.ts';

const JSON_CONVERTER = 'org.apache.kafka.connect.json.JsonConverter';

const forBothConverters = (converter, settings) =>
  Object.fromEntries(
    ['key', 'value'].flatMap((part) => [
      [`${part}.converter`, converter],
      ...Object.entries(settings).map(([name, value]) => [`${part}.converter.${name}`, value]),
    ]),
  );

/** What a connector needs in order to write its messages in each way. */
export const ENCODINGS = {
  schemas: () => ({}),
  plain: () => forBothConverters(JSON_CONVERTER, { 'schemas.enable': 'false' }),
  avro: (registry) => ({
    'schema.name.adjustment.mode': 'avro',
    ...forBothConverters('io.apicurio.registry.utils.converter.AvroConverter', {
      'apicurio.registry.url': registry.ownUrl,
      'apicurio.registry.auto-register': 'true',
      'apicurio.registry.headers.enabled': 'false',
      'apicurio.registry.as-confluent': 'true',
      'apicurio.registry.use-id': 'contentId',
    }),
  }),
};

/** One Kafka Connect worker with Debezium. Its connectors and their offsets are kept in Kafka, and outlive it. */
export async function startConnect(brokers, folder, { folders = [], flags = QUICK_START } = {}) {
  const url = `http://127.0.0.1:${await freePort()}`;
  const settings = saveProperties(join(folder, 'connect.properties'), workerSettings(brokers, url));
  const main = 'org.apache.kafka.connect.cli.ConnectDistributed';
  let child = null;

  async function call(method, path, body) {
    const headers = { 'content-type': 'application/json' };
    const response = await fetch(url + path, { method, headers, body: body && JSON.stringify(body) });
    const text = await response.text();
    if (!response.ok) throw new Error(`Connect refused ${method} ${path}: ${text}`);
    return text && JSON.parse(text);
  }
  /** A worker refuses changes while its group rebalances. */
  const insist = (...request) =>
    waitUntil(`Connect takes ${request[1]}`, () => call(...request).then(() => true), 120_000);

  const worker = {
    async start() {
      child = startJava(
        [...flags, '-cp', classPathOf(['kafka', 'debezium', 'avro-converter', ...folders]), main, settings],
        join(folder, 'connect.log'),
      );
      await insist('GET', '/health');
    },
    kill: () => stopProcess(child, 'SIGKILL'),
    configure: (name, config) => insist('PUT', `/connectors/${name}/config`, config),
    remove: (name) => insist('DELETE', `/connectors/${name}`),
    pid: () => child.pid,
    pause: (name) => insist('PUT', `/connectors/${name}/pause`),
    resume: (name) => insist('PUT', `/connectors/${name}/resume`),
    /** Stops the connector, and has it forget where it was. */
    async reset(name) {
      await insist('PUT', `/connectors/${name}/stop`);
      await insist('DELETE', `/connectors/${name}/offsets`);
    },
    /** Connect leaves a task that has failed, as one does when a registry refuses a single request. */
    async restartIfFailed(name) {
      const { tasks } = await worker.status(name);
      for (const { id, trace } of tasks.filter(({ state }) => state === 'FAILED')) {
        console.log(`Restarting the connector ${name}: ${trace.match(/^Caused by.*/gm)?.at(-1)}`);
        await call('POST', `/connectors/${name}/tasks/${id}/restart`);
      }
    },
    status: (name) => call('GET', `/connectors/${name}/status`),
  };
  await worker.start();
  return worker;
}

function workerSettings(brokers, url) {
  const storage = ['config', 'offset', 'status'].flatMap((kind) => [
    [`${kind}.storage.topic`, `connect-${kind}`],
    [`${kind}.storage.replication.factor`, 1],
  ]);
  return {
    'bootstrap.servers': brokers,
    listeners: url,
    'group.id': 'connect',
    'key.converter': JSON_CONVERTER,
    'value.converter': JSON_CONVERTER,
    ...Object.fromEntries(storage),
    'offset.storage.partitions': 1,
    'status.storage.partitions': 1,
    'plugin.discovery': 'service_load',
    // The rest shortens what takes minutes by default: saving offsets, and taking over from a killed worker.
    'offset.flush.interval.ms': 3000,
    'session.timeout.ms': 6000,
    'heartbeat.interval.ms': 1000,
    'scheduled.rebalance.max.delay.ms': 0,
  };
}
