import { expect } from 'vitest';
import { withAdmin } from '../services/kafka-broker.ts';
import { waitUntil } from '../services/servers.ts';
import {
  ALL_TYPES,
  allTypesConnector,
  createAllTypes,
  createInSource,
  insertAllTypes,
  PINS,
  PREREQUISITES,
  SYSTEM_COLUMNS,
  TEXT_OF,
} from './all-types.ts';
import { ENCODINGS } from './connect.ts';

const SETTLING = { timeout: 180_000, interval: 1000 };

/** Copies each database's table of all types in each encoding, into a table of the same types in the same kind of database. */
export async function mirrorAllTypes(rig) {
  const { connect, kafka, registry, sources, sink } = rig;
  const [, mysql] = sources;
  await mysql.run('create database copies');
  // As the checklist says, since the connector's driver misreads the abbreviation of the system's zone.
  await mysql.run("set global time_zone = '+00:00'");
  for (const sql of PREREQUISITES.postgres) await sink.run(sql);
  const copies = sources.flatMap((source) =>
    Object.keys(ENCODINGS).map((encoding) => {
      const name = `${source.name}_${encoding}`;
      const target =
        source === mysql ? { database: mysql, table: `copies.${name}` } : { database: sink, table: name };
      return { source, encoding, name, ...target };
    }),
  );
  for (const source of sources) await createInSource(source);
  for (const [number, { source, encoding, name, database, table }] of copies.entries()) {
    await database.run(createAllTypes(source.name, table, SYSTEM_COLUMNS[source.name]));
    const connector = allTypesConnector(source, kafka.brokers, name, number);
    await connect.configure(name, { ...connector, ...ENCODINGS[encoding](registry) });
  }
  await rig.restartWith(manifestPartsFor(copies, mysql));
  // From here on, a table that stays empty is the product's fault.
  for (const { source, name } of copies) {
    const hasSent = async () => {
      await connect.restartIfFailed(name);
      const topic = `${name}.${source.schema}.all_types`;
      return (await withAdmin(kafka.brokers, (admin) => admin.listTopics())).includes(topic);
    };
    await waitUntil(`the connector ${name} has made its topic`, hasSent, SETTLING.timeout);
  }

  await expectEqual(copies);
  for (const source of sources) {
    await source.run(insertAllTypes(source.name, 5));
    await source.run('update all_types set a_smallint = 7 where id in (1, 6)');
    await source.run('delete from all_types where id in (2, 7)');
  }
  await expectEqual(copies);
  await dismissNullArrays(rig);
}

/** An updated row has null arrays, which Debezium sends just as it does large ones that were left alone. */
async function dismissNullArrays(rig) {
  for (const flow of ['postgres_schemas', 'postgres_avro']) {
    const codes = async () =>
      (await rig.statuses()).find(({ name }) => name === flow).cautions?.map(({ code }) => code);
    await expect.poll(async () => [...new Set(await codes())], SETTLING).toEqual(['MAYBE_UNSENT_ARRAY']);
    await rig.command('flows', 'dismiss', 'shop', flow);
  }
}

function manifestPartsFor(copies, mysql) {
  const namespaceOf = (name) => `kafka.local.${name}.all_types`;
  const settings = (source) => ({ avro: { registry: 'schemas' }, plain: { columns: PINS[source.name] } });
  return {
    instances: [{ system: 'mysql', name: 'shop', url: `mysql://root@127.0.0.1:${mysql.port}` }],
    sources: copies.map(({ source, encoding, name }) => ({
      namespace: namespaceOf(name),
      topic: `${name}.${source.schema}.all_types`,
      format: 'debezium',
      columns: source === mysql ? { a_big_unsigned: 'unsigned-long' } : undefined,
      ...settings(source)[encoding],
    })),
    flows: copies.map(({ source, name }) => ({
      name,
      source: namespaceOf(name),
      sink: {
        namespace: `${source === mysql ? 'mysql.shop.copies' : 'postgresql.dw.postgres'}.${name}`,
        keys: ['id'],
      },
    })),
  };
}

async function expectEqual(copies) {
  for (const { source, database, table } of copies) {
    const columns = Object.keys(ALL_TYPES[source.name]).map(
      (name) => `${TEXT_OF[source.name](name)} as ${name}`,
    );
    const wanted = await source.rows(`select id, ${columns} from all_types order by id`);
    const found = () =>
      database.rows(`select id, ${columns} from ${table} where ums_active_ = 1 order by id`);
    await expect.poll(found, { ...SETTLING, message: table }).toEqual(wanted);
  }
}
