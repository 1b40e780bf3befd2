import { readFileSync } from 'node:fs';
import { createConnection } from 'mysql2/promise';
import pg from 'pg';
import { packagePath } from '../../shared/core/package-path.ts';
import { startMysql } from '../services/mysql.ts';
import { startPostgres } from '../services/servers.ts';
import { createStatements } from './shop.ts';

/** The source databases, and reading any table as text through its own driver, with none of the product's code. */

export const exampleConnector = (name) =>
  JSON.parse(readFileSync(packagePath(`examples/cdc/${name}-connector.json`), 'utf8'));

/** What the guide to mirrors says to leave out. */
const ALL_TABLES = { 'table.include.list': undefined, 'publication.autocreate.mode': undefined };

export function postgresAt(url) {
  return withQueries(async () => {
    const client = new pg.Client({ connectionString: url, types: { getTypeParser: () => (text) => text } });
    await client.on('error', () => {}).connect();
    return {
      run: async (sql) => (await client.query(sql)).rowCount,
      rows: async (sql) => (await client.query(sql)).rows,
      end: () => client.end(),
    };
  });
}

function mysqlAt(port) {
  return withQueries(async () => {
    const settings = { host: '127.0.0.1', port, user: 'root', database: 'shop', charset: 'utf8mb4' };
    const connection = await createConnection({ ...settings, typeCast: (field) => field.string('utf8') });
    return {
      run: async (sql) => (await connection.query(sql))[0].affectedRows,
      rows: async (sql) => (await connection.query(sql))[0],
      end: () => connection.end(),
    };
  });
}

function withQueries(connect) {
  const once = (method) => async (sql) => {
    const connection = await connect();
    try {
      return await connection[method](sql);
    } finally {
      await connection.end();
    }
  };
  return { connect, run: once('run'), rows: once('rows') };
}

async function startPostgresSource() {
  const server = await startPostgres({
    settings: ['fsync=off', 'wal_level=logical', 'deadlock_timeout=100'],
  });
  await postgresAt(`${server.url}/postgres`).run('create database shop');
  const database = postgresAt(`${server.url}/shop`);
  return {
    ...database,
    name: 'postgres',
    schema: 'public',
    instance: { system: 'postgresql', name: 'oltp', url: server.url },
    stop: server.stop,
    connector: () => ({
      ...exampleConnector('postgres'),
      ...ALL_TABLES,
      'database.port': new URL(server.url).port,
    }),
    /** What a connector would otherwise carry on from. */
    losePosition: () => database.run("select pg_drop_replication_slot('debezium')"),
  };
}

async function startMysqlSource() {
  // InnoDB cannot see a deadlock that a snapshot's global read lock is part of, so only this timeout ends one.
  const server = await startMysql('mysql', ['--sync-binlog=0', '--innodb-lock-wait-timeout=2']);
  return {
    ...mysqlAt(server.port),
    name: 'mysql',
    schema: 'shop',
    instance: { system: 'mysql', name: 'oltp', url: `mysql://root@127.0.0.1:${server.port}` },
    port: server.port,
    stop: server.stop,
    connector: (brokers) => ({
      ...exampleConnector('mysql'),
      'database.port': String(server.port),
      'schema.history.internal.kafka.bootstrap.servers': brokers,
    }),
    losePosition: async () => {},
  };
}

/** Postgres and MySQL, each with the shop's tables, empty. */
export async function startSources() {
  const sources = await Promise.all([startPostgresSource(), startMysqlSource()]);
  for (const source of sources) for (const sql of createStatements(source.name)) await source.run(sql);
  return sources.map((source) => ({
    ...source,
    topicOf: (table) => `${source.connector()['topic.prefix']}.${source.schema}.${table}`,
    signalSnapshot(id, table, type = 'incremental') {
      const request = JSON.stringify({ type, 'data-collections': [`${source.schema}.${table}`] });
      return source.run(`insert into signals values ('${id}', 'execute-snapshot', '${request}')`);
    },
  }));
}

/** Each row as one line, with its columns in order of name. Servers differ only in the zeros that end a fraction. */
export function linesOf(rows) {
  const text = (value) => value?.replace(/^([-\d: ]+\.\d*?)0*$/, '$1').replace(/\.$/, '') ?? null;
  const line = (row) =>
    Object.entries(row)
      .filter(([name]) => !name.startsWith('ums_'))
      .map(([name, value]) => `${name}=${JSON.stringify(text(value))}`)
      .sort()
      .join(' ');
  return rows.map(line).sort();
}
