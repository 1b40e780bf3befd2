import { execFile, spawn } from 'node:child_process';
import { mkdtempSync, openSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import kafkajs from 'kafkajs';
import { makeCertificate } from './certificate.ts';
import { freePort, stopProcess, TOOLS, waitUntil } from './servers.ts';

export const KAFKA_USER = { name: 'app', password: 'correct-horse' };
export const PARTITIONS = 4;

const CLUSTER_ID = 'd29ybWhvbGUtdGVzdHMtMQ';
/** These start a JVM in about half the time, which matters more here than its top speed. */
export const QUICK_START = ['-XX:TieredStopAtLevel=1', '-XX:+UseSerialGC', '-Xmx768m'];

const run = promisify(execFile);

/** The jars that these folders' poms name. */
export const classPathOf = (folders) => folders.map((folder) => join(TOOLS, folder, 'lib/*')).join(':');

export function javaArguments(folders, mainClass, ...rest) {
  return [...QUICK_START, '-cp', classPathOf(folders), mainClass, ...rest];
}

/** In a zone with daylight saving, Debezium's MySQL snapshot moves a DATETIME of the skipped hour. */
export function startJava(args, logFile) {
  const log = openSync(logFile, 'a');
  return spawn('java', args, { stdio: ['ignore', log, log], env: { ...process.env, TZ: 'UTC' } });
}

export function saveProperties(path, properties) {
  const lines = Object.entries(properties).map(([name, value]) => `${name}=${value}\n`);
  writeFileSync(path, lines.join(''));
  return path;
}

export const kafkaClient = (brokers) =>
  new kafkajs.Kafka({ brokers: [brokers], logLevel: kafkajs.logLevel.NOTHING });

export async function withAdmin(brokers, work) {
  const admin = kafkaClient(brokers).admin({ retry: { retries: 0 } });
  try {
    await admin.connect();
    return await work(admin);
  } finally {
    await admin.disconnect();
  }
}

/**
 * One Apache Kafka node in KRaft mode. `brokers` takes plain TCP, and `secureBrokers` takes `KAFKA_USER` by SCRAM
 * over TLS. Topics are created on first use.
 */
export async function startKafka() {
  const folder = mkdtempSync(join(tmpdir(), 'wormhole-kafka-'));
  const [brokers, secureBrokers, controller] = await Promise.all(
    [1, 2, 3].map(async () => `127.0.0.1:${await freePort()}`),
  );
  const { certificate, keyStore } = await makeCertificate(folder);
  const settings = saveProperties(
    join(folder, 'server.properties'),
    brokerSettings({ folder, brokers, secureBrokers, controller, keyStore }),
  );
  await format(settings);

  let child = null;
  const server = {
    brokers,
    secureBrokers,
    certificate,
    async start() {
      child = startJava(javaArguments(['kafka'], 'kafka.Kafka', settings), join(folder, 'log'));
      const answers = async (admin) => (await admin.describeCluster()).brokers.length > 0;
      await waitUntil('Kafka answers', () => withAdmin(brokers, answers), 120_000);
    },
    crash: () => stopProcess(child, 'SIGKILL'),
    async stop() {
      await server.crash();
      rmSync(folder, { recursive: true, force: true });
    },
  };
  await server.start();
  return server;
}

function brokerSettings({ folder, brokers, secureBrokers, controller, keyStore }) {
  const scram = 'org.apache.kafka.common.security.scram.ScramLoginModule required;';
  return {
    'process.roles': 'broker,controller',
    'node.id': 1,
    'log.dirs': join(folder, 'data'),
    listeners: `PLAINTEXT://${brokers},SASL_SSL://${secureBrokers},CONTROLLER://${controller}`,
    'listener.security.protocol.map': 'PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT',
    'controller.listener.names': 'CONTROLLER',
    'controller.quorum.bootstrap.servers': controller,
    'ssl.keystore.type': 'PEM',
    'ssl.keystore.location': keyStore,
    'sasl.enabled.mechanisms': 'SCRAM-SHA-256,SCRAM-SHA-512',
    'listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config': scram,
    'listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config': scram,
    'num.partitions': PARTITIONS,
    'offsets.topic.num.partitions': 1,
    'offsets.topic.replication.factor': 1,
    'transaction.state.log.num.partitions': 1,
    'transaction.state.log.replication.factor': 1,
    'transaction.state.log.min.isr': 1,
    'group.initial.rebalance.delay.ms': 0,
    // Tests write records with old timestamps.
    'log.retention.ms': -1,
    // A node that was killed cannot register again until its old session has ended.
    'broker.session.timeout.ms': 6000,
    'broker.heartbeat.interval.ms': 500,
  };
}

function format(settings) {
  const users = [256, 512].flatMap((bits) => [
    '--add-scram',
    `SCRAM-SHA-${bits}=[name=${KAFKA_USER.name},password=${KAFKA_USER.password}]`,
  ]);
  const options = ['format', '--standalone', '--cluster-id', CLUSTER_ID, '--config', settings, ...users];
  return run('java', javaArguments(['kafka'], 'kafka.tools.StorageTool', ...options));
}
