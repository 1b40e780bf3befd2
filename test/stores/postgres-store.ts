import { inject } from 'vitest';
import { query } from '../support/database.ts';

const quoted = (name) => `"${name.replaceAll('"', '""')}"`;

const AS_UMS = {
  binary: (column) => `encode(${column}, 'base64')`,
  datetime: (column) => `to_char(${column}, 'YYYY-MM-DD HH24:MI:SS.US')`,
  jsonobject: (column) => `replace(${column}::text, ' ', '')`,
  jsonarray: (column) => `replace(${column}::text, ' ', '')`,
};

/** What the contract suite needs to know of Postgres. */
export const postgresStore = {
  query,
  system: 'postgresql',
  database: 'postgres',
  port: () => Number(new URL(inject('postgresUrl')).port),
  instance: (port) => ({ url: `postgres://postgres@127.0.0.1:${port}` }),
  sink: { createTable: true, evolve: true },
  maxConnections: 4,
  refused: { fields: 'name:string', good: 'a', bad: 'a\0b' },
  lookup: ({ name }, pairs) =>
    `select id as found, name from ${name} where (${pairs.map(([column]) => column)}) in (${pairs.map(([, field]) => `\${${field}}`)})`,
  async read({ name, fields }) {
    const all = [...fields, { name: 'ums_id_' }, { name: 'ums_active_' }];
    const cells = all.map(
      (field) => AS_UMS[field.type]?.(quoted(field.name)) ?? `${quoted(field.name)}::text`,
    );
    const rows = await query(`select ${cells} from ${name}`);
    return rows.map((row) => Object.fromEntries(all.map((field, index) => [field.name, row[index]])));
  },
};
