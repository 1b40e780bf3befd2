import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { auth, Client } from 'cassandra-driver';
import { makeCertificate } from './certificate.ts';
import { javaArguments, startJava } from './kafka-broker.ts';
import { freePort, stopProcess, TOOLS, waitUntil } from './servers.ts';

/** The superuser that a new cluster has. */
export const CASSANDRA_USER = 'cassandra';

const OPENED = [
  'java.io',
  'java.nio',
  'java.lang',
  'java.lang.reflect',
  'java.util',
  'java.util.concurrent',
  'java.util.concurrent.atomic',
  'java.net',
  'sun.nio.ch',
  'jdk.internal.misc',
  'jdk.internal.ref',
];

/** One node, which takes a password, with TLS or without. */
export async function startCassandra() {
  const folder = mkdtempSync(join(tmpdir(), 'wormhole-cassandra-'));
  const [port, storagePort] = [await freePort(), await freePort()];
  const { certificate, keyStore } = await makeCertificate(folder);
  writeFileSync(join(folder, 'cassandra.yaml'), JSON.stringify(settings(port, storagePort, keyStore)));
  writeFileSync(join(folder, 'logback.xml'), LOGGING);
  const options = [
    ...OPENED.map((name) => `--add-opens=java.base/${name}=ALL-UNNAMED`),
    '--add-exports=java.rmi/sun.rmi.registry=ALL-UNNAMED',
    `-javaagent:${join(TOOLS, 'cassandra/lib/jamm-0.4.0.jar')}`,
    `-Dcassandra.config=file://${join(folder, 'cassandra.yaml')}`,
    `-Dlogback.configurationFile=${join(folder, 'logback.xml')}`,
    `-Dcassandra.storagedir=${folder}`,
    '-Dcassandra-foreground=true',
    '-Dcassandra.skip_wait_for_gossip_to_settle=0',
    '-Dcassandra.superuser_setup_delay_ms=0',
    '-Dcassandra.auth_bcrypt_gensalt_log2_rounds=4',
    '-Dcassandra.test.flush_local_schema_changes=false',
  ];
  const daemon = javaArguments(['cassandra'], 'org.apache.cassandra.service.CassandraDaemon');
  const child = startJava([...options, ...daemon], join(folder, 'log'));
  let client = null;
  await waitUntil(
    `Cassandra answers; see ${folder}`,
    async () => {
      await client?.shutdown();
      client = clientOf(port);
      return child.exitCode !== null || (await client.execute('select key from system.local'));
    },
    180_000,
  );
  if (child.exitCode !== null)
    throw new Error(`Cassandra ended with ${child.exitCode}. Its log is in ${folder}.`);
  return {
    port,
    certificate,
    run: async (query, ...params) =>
      (await client.execute(query, params, { prepare: params.length > 0, fetchSize: 100_000 })).rows,
    async stop() {
      await client.shutdown();
      await stopProcess(child, 'SIGKILL');
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

function clientOf(port) {
  return new Client({
    contactPoints: [`127.0.0.1:${port}`],
    localDataCenter: 'datacenter1',
    authProvider: new auth.PlainTextAuthProvider(CASSANDRA_USER, CASSANDRA_USER),
  });
}

const LOGGING = `<configuration>
  <appender name="out" class="ch.qos.logback.core.ConsoleAppender"><encoder><pattern>%level %msg%n</pattern></encoder></appender>
  <root level="WARN"><appender-ref ref="out"/></root>
</configuration>`;

function settings(port, storagePort, keyStore) {
  const seeds = `127.0.0.1:${storagePort}`;
  return {
    listen_address: '127.0.0.1',
    rpc_address: '127.0.0.1',
    storage_port: storagePort,
    native_transport_port: port,
    seed_provider: [
      { class_name: 'org.apache.cassandra.locator.SimpleSeedProvider', parameters: [{ seeds }] },
    ],
    partitioner: 'org.apache.cassandra.dht.Murmur3Partitioner',
    endpoint_snitch: 'SimpleSnitch',
    commitlog_sync: 'periodic',
    commitlog_sync_period: '10000ms',
    num_tokens: 1,
    auto_snapshot: false,
    authenticator: 'PasswordAuthenticator',
    authorizer: 'CassandraAuthorizer',
    client_encryption_options: {
      enabled: true,
      optional: true,
      keystore: keyStore,
      ssl_context_factory: { class_name: 'org.apache.cassandra.security.PEMBasedSslContextFactory' },
    },
  };
}
