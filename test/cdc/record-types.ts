import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { packagePath } from '../../shared/core/package-path.ts';
import { openCluster } from '../services/kafka.ts';
import { startKafka } from '../services/kafka-broker.ts';
import { answersAbout, startRegistry } from '../services/registry.ts';
import { waitUntil } from '../services/servers.ts';
import { allTypesConnector, createInSource, insertAllTypes } from './all-types.ts';
import { ENCODINGS, startConnect } from './connect.ts';
import { startSources } from './databases.ts';

/** Records each database's table of all types, in each way that Debezium can send it. */

const FOLDER = packagePath('test/formats/fixtures/all-types');

const FLATTENED = {
  transforms: 'unwrap',
  'transforms.unwrap.type': 'io.debezium.transforms.ExtractNewRecordState',
  'transforms.unwrap.replace.null.with.default': 'false',
};
const WITH_METADATA = {
  ...FLATTENED,
  'transforms.unwrap.delete.tombstone.handling.mode': 'rewrite',
  'transforms.unwrap.add.fields': 'op,table,source.ts_ms',
};
const AS_TEXT = { 'decimal.handling.mode': 'string', 'interval.handling.mode': 'string' };
const PRECISE = { 'bigint.unsigned.handling.mode': 'precise' };

/** By name, the encoding and the connector's other settings. */
const WAYS = {
  schemas: ['schemas'],
  plain: ['plain'],
  avro: ['avro'],
  precise: ['schemas', { ...PRECISE, 'column.propagate.source.type': '.*' }],
  text: ['plain', AS_TEXT],
  flat: ['schemas', FLATTENED],
  'flat-avro': ['avro', WITH_METADATA],
};

function connectorFor(source, way, index, { brokers }, registry) {
  const [encoding, more] = WAYS[way];
  const connector = allTypesConnector(source, brokers, `${source.name}-${way}`, index);
  return { ...connector, ...ENCODINGS[encoding](registry), ...more };
}

async function record(source, cluster, connect, registry) {
  const recordsOf = (way) => cluster.records(`${source.name}-${way}.${source.schema}.all_types`);
  const awaitAll = async (count) => {
    for (const way of Object.keys(WAYS))
      await waitUntil(
        `${way} has ${count} records`,
        async () => (await recordsOf(way)).length >= count,
        300_000,
      );
  };
  await createInSource(source);
  for (const [index, way] of Object.keys(WAYS).entries()) {
    await connect.configure(`${source.name}-${way}`, connectorFor(source, way, index, cluster, registry));
    await waitUntil(`${way} has its snapshot`, async () => (await recordsOf(way)).length === 4, 120_000);
  }
  await source.run(insertAllTypes(source.name, 5));
  await source.run(insertAllTypes(source.name, 9));
  await source.run('delete from all_types where id > 8');
  await awaitAll(16);
  for (const way of Object.keys(WAYS)) {
    const records = (await recordsOf(way)).map(({ key, value, partition, offset, timestamp }) => ({
      ...{ partition, offset, timestamp },
      key: key?.toString('base64'),
      value: value?.toString('base64'),
    }));
    const framed = (await recordsOf(way))
      .flatMap(({ key, value }) => [key, value])
      .filter((bytes) => bytes?.[0] === 0);
    const answers = await answersAbout(
      registry.url,
      framed.map((bytes) => bytes.readInt32BE(1)),
    );
    writeFileSync(
      join(FOLDER, `${source.name}-${way}.json.gz`),
      gzipSync(JSON.stringify({ records, answers })),
    );
  }
}

const scratch = mkdtempSync(join(tmpdir(), 'wormhole-connect-'));
const [kafka, sources, registry] = await Promise.all([startKafka(), startSources(), startRegistry()]);
const [connect, cluster] = await Promise.all([
  startConnect(kafka.brokers, scratch),
  openCluster(kafka.brokers),
]);
try {
  mkdirSync(FOLDER, { recursive: true });
  for (const source of sources) await record(source, cluster, connect, registry);
} finally {
  await Promise.all([connect.kill(), cluster.close()]);
  await Promise.all([kafka, registry, ...sources].map((server) => server.stop()));
  rmSync(scratch, { recursive: true });
}
