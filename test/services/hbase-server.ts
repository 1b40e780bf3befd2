import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { classPathOf, QUICK_START, saveProperties, startJava } from './kafka-broker.ts';
import { freePort, stopProcess, TOOLS, waitUntil } from './servers.ts';

const START_TIMEOUT_MS = 240_000;

/** HBase and Hadoop reach into these. */
const OPENS = [
  'java.lang',
  'java.lang.reflect',
  'java.nio',
  'java.util',
  'sun.nio.ch',
  'jdk.internal.misc',
].map((name) => `--add-opens=java.base/${name}=ALL-UNNAMED`);

/** The Query Server's jar has its own build of Jetty, which has to come before Hadoop's. */
const JARS = [join(TOOLS, 'phoenix/lib/phoenix-queryserver-6.0.0.jar'), classPathOf(['phoenix'])];

/** A standalone HBase with its own ZooKeeper, on the local file system, which can load Phoenix's coprocessors. */
export async function startHBaseServer() {
  const folder = mkdtempSync(join(tmpdir(), 'wormhole-hbase-'));
  await saveSettings(folder);
  const children = [];
  const server = {
    /** Starts a program that has this HBase's settings, and waits until its log has the words. A failure stops all. */
    async run(args, readyWords) {
      const log = join(folder, `${children.length}.log`);
      const classPath = [folder, ...JARS].join(':');
      const child = startJava([...QUICK_START, ...OPENS, '-cp', classPath, ...args], log);
      children.push(child);
      const isReady = () => readFileSync(log, 'utf8').includes(readyWords);
      try {
        await waitUntil(
          `a log says "${readyWords}"`,
          () => child.exitCode !== null || isReady(),
          START_TIMEOUT_MS,
        );
        if (!isReady()) throw new Error(`Java ended with:\n${readFileSync(log, 'utf8').slice(-4000)}`);
      } catch (error) {
        await server.stop();
        throw error;
      }
    },
    async stop() {
      await Promise.all(children.map((child) => stopProcess(child, 'SIGKILL')));
      rmSync(folder, { recursive: true, force: true });
    },
  };
  await server.run(
    ['org.apache.hadoop.hbase.master.HMaster', 'start'],
    'Master has completed initialization',
  );
  return server;
}

async function saveSettings(folder) {
  const settings = {
    'hbase.tmp.dir': folder,
    'hadoop.tmp.dir': folder,
    'hbase.rootdir': `file://${folder}/data`,
    'hbase.zookeeper.quorum': '127.0.0.1',
    'hbase.zookeeper.property.clientPortAddress': '127.0.0.1',
    'hbase.zookeeper.property.clientPort': await freePort(),
    'hbase.master.hostname': 'localhost',
    'hbase.master.ipc.address': '127.0.0.1',
    'hbase.master.info.port': -1,
    'hbase.unsafe.regionserver.hostname': 'localhost',
    'hbase.regionserver.ipc.address': '127.0.0.1',
    'hbase.regionserver.info.port': -1,
    'hbase.localcluster.assign.random.ports': true,
    // The local file system cannot promise a flush to the log.
    'hbase.unsafe.stream.capability.enforce': false,
    'hbase.wal.provider': 'filesystem',
    'hbase.regionserver.wal.codec': 'org.apache.hadoop.hbase.regionserver.wal.IndexedWALEditCodec',
    // Each table would take 2 MB of the heap before its first row.
    'hbase.hregion.memstore.mslab.enabled': false,
  };
  const properties = Object.entries(settings).map(
    ([name, value]) => `<property><name>${name}</name><value>${value}</value></property>`,
  );
  writeFileSync(join(folder, 'hbase-site.xml'), `<configuration>${properties.join('\n')}</configuration>`);
  saveProperties(join(folder, 'log4j.properties'), {
    'log4j.rootLogger': 'WARN,console',
    'log4j.logger.org.apache.hadoop.hbase.master.HMaster': 'INFO',
    'log4j.appender.console': 'org.apache.log4j.ConsoleAppender',
    'log4j.appender.console.layout': 'org.apache.log4j.SimpleLayout',
  });
}
