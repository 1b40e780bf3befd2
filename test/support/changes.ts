import { ORDERS } from './messages.ts';

export const UNAVAILABLE = '__debezium_unavailable_value';
const TIME_MS = 1_772_355_600_000;

/** Writes JSON in which "#1.50" is the bare number 1.50. */
export const json = (value) => JSON.stringify(value).replace(/"#([-\d.e]+)"/g, '$1');

export const sourceOf = (format, more = {}) => [{ namespace: ORDERS, format, ...more }];

export function postgresEvent(op, lsn, row, { before = null, ...more } = {}) {
  const source = {
    connector: 'postgresql',
    db: 'shop',
    schema: 'public',
    table: 'orders',
    lsn,
    ts_ms: TIME_MS,
    ...more,
  };
  return json({ op, source, before: op === 'd' ? row : before, after: op === 'd' ? null : row });
}

export function mysqlEvent(op, [file, pos, row], after) {
  const source = {
    connector: 'mysql',
    db: 'shop',
    table: 'orders',
    file: `bin.${file}`,
    pos,
    row,
    ts_ms: TIME_MS,
  };
  return json({ op, source, before: null, after });
}

export function withSchema(event, fields) {
  const schema = {
    type: 'struct',
    fields: ['before', 'after'].map((field) => ({ type: 'struct', field, fields })),
  };
  return `{"schema":${json(schema)},"payload":${event}}`;
}

export function mongoEvent(op, document, id = '{"$oid":"aa"}') {
  const source = { connector: 'mongodb', db: 'shop', collection: 'orders', ts_ms: TIME_MS, ord: 1 };
  return { key: json({ id }), value: json({ op, source, before: null, after: document && json(document) }) };
}

export function canal(type, data, more = {}) {
  const mysqlType = { id: 'int(11)', name: 'varchar(10)' };
  return json({
    type,
    database: 'shop',
    table: 'orders',
    es: TIME_MS,
    isDdl: false,
    mysqlType,
    data,
    ...more,
  });
}

export const maxwell = (type, data, more = {}) =>
  json({ database: 'shop', table: 'orders', type, ts: TIME_MS / 1000, data, ...more });

export function dms(operation, data, more = {}) {
  const place = { 'schema-name': 'shop', 'table-name': 'orders' };
  return json({
    data,
    metadata: {
      timestamp: '2026-03-01T09:00:00.000000Z',
      'record-type': 'data',
      operation,
      ...place,
      ...more,
    },
  });
}
