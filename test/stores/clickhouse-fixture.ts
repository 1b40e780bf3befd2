import { parse } from 'lossless-json';
import { openStore } from './contract/fixture.ts';

/** `debian` and `chdb`, once the test file has started them. */
export const servers = {};

export const quoted = (name) => `\`${name.replaceAll('`', '\\`')}\``;
const AS_UMS = {
  binary: (hex) => Buffer.from(hex, 'hex').toString('base64'),
  boolean: (text) => ({ 1: 'true', 0: 'false' })[text] ?? text,
};

function asText({ name, type }) {
  const column = quoted(name);
  if (type === 'binary') return `hex(${column})`;
  // In version 18, toString puts a NUL in place of a long decimal's digit.
  return type === 'decimal' ? column : `toString(${column})`;
}

export const storeOn = (server) => ({
  system: 'clickhouse',
  database: 'default',
  port: () => servers[server].port,
  instance: (port) => ({ url: `http://127.0.0.1:${port}` }),
  sink: { createTable: true, evolve: true },
  maxConnections: 4,
  refused: { fields: 'qty:long', good: '255', bad: '256', prepare: creating(server, 'id Int64, qty UInt8') },
  async read({ name, fields, mode }) {
    const all = [...fields, { name: 'ums_id_' }, { name: 'ums_active_' }];
    const cells = all.map((field, index) => `${asText(field)} as r${index}`);
    const text = await servers[server].query(
      `select ${cells} from ${name} ${mode === 'upsert' ? 'final' : ''} format JSONEachRow`,
    );
    return text
      .split('\n')
      .filter(Boolean)
      .map((line) => {
        const row = Object.values(parse(line));
        return Object.fromEntries(
          all.map((field, index) => [field.name, row[index] && (AS_UMS[field.type] ?? String)(row[index])]),
        );
      });
  },
});

export function creating(server, columns, engine = 'ReplacingMergeTree(ums_id_) order by id') {
  return ({ name }) =>
    servers[server].query(
      `create table ${name} (${columns}, ums_id_ Int64, ums_ts_ String, ums_active_ Int8) engine = ${engine}`,
    );
}

/** A Flow of these fields into a table that exists with these columns. */
export function openTable(server, fields, columns, { engine, sink = {}, store, ...options } = {}) {
  return openStore(
    { ...storeOn(server), sink, ...store },
    { fields, prepare: creating(server, columns, engine), ...options },
  );
}
