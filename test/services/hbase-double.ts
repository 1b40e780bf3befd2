import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';

/**
 * A stand-in for HBase's REST gateway, written from the source of hbase-rest (TableResource, RowResource, RowSpec,
 * MultiRowResource, RowResultGenerator, ResourceBase) and of HRegion's checkAndMutate. It keeps the gateway's traps.
 * Keys and columns are held as Latin-1 text, one character for each byte.
 */

const MAX_HEADER_BYTES = 8192;
const MAX_CELL_BYTES = 10 * 2 ** 20;
const MAX_ROW_BYTES = 32_767;

class Refusal extends Error {
  constructor(status, text) {
    super(text);
    this.status = status;
  }
}

const badRequest = (text) => new Refusal(400, `Bad request\r\n${text}`);
const bytesOf = (text) => Buffer.from(text).toString('latin1');
const toBase64 = (bytes) => btoa(bytes);
const familyOf = (column) => column.split(':')[0];

export async function startHBaseDouble() {
  const double = { tables: new Map(), requests: [], intercept: undefined };
  const server = createServer({ maxHeaderSize: MAX_HEADER_BYTES }, async (request, response) => {
    try {
      const body = String(await buffer(request));
      double.requests.push(`${request.method} ${request.url}`);
      const [status, reply = ''] = (await double.intercept?.(request)) ?? route(double.tables, request, body);
      response.writeHead(status).end(typeof reply === 'string' ? reply : JSON.stringify(reply));
    } catch (error) {
      response.writeHead(error.status ?? 500).end(`${error.message}\r\n`);
    }
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  return Object.assign(double, {
    port: server.address().port,
    async stop() {
      server.closeAllConnections();
      await new Promise((resolve) => server.close(resolve));
    },
  });
}

function route(tables, { method, url, headers }, body) {
  const { pathname, searchParams } = new URL(url, 'http://gateway');
  if (/%(2f|25|00|5c)/i.test(pathname)) throw new Refusal(400, 'Ambiguous URI');
  if (method === 'GET' && headers.accept !== 'application/json') throw new Refusal(406, 'Not Acceptable');
  if (method === 'PUT' && headers['content-type'] !== 'application/json')
    throw new Refusal(415, 'Unsupported');
  if (pathname === '/version/cluster') return [200, { Version: 'stand-in' }];
  const [, written, resource = ''] = /^\/([^/]+)\/?(.*)$/.exec(pathname);
  const name = decodeURIComponent(written).replace(/^default:/, '');
  const table = tables.get(name);
  if (method === 'PUT' && resource === 'schema') {
    tables.set(name, {
      families: JSON.parse(body).ColumnSchema.map((family) => family.name),
      rows: new Map(),
    });
    return [201];
  }
  if (method === 'DELETE' && resource === 'schema') return [tables.delete(name) ? 200 : 404];
  if (method === 'GET' && resource.startsWith('multiget')) return multiget(table, searchParams);
  if (method === 'GET' && resource === '*') return scan(table, searchParams);
  if (method !== 'PUT' || resource.startsWith('multiget')) throw new Refusal(405, 'Method Not Allowed');
  const rows = readCellSet(body, readRowSpec(resource).start);
  if (!searchParams.has('check')) return put(table, rows);
  if (searchParams.get('check') === 'put') return checkAndPut(table, rows);
  throw badRequest('Invalid check value');
}

/** Java's URLDecoder: "+" is a space, a stray "%" throws, and bytes that are not UTF-8 are lost. */
function urlDecoded(text) {
  if (/%(?![\da-f]{2})/i.test(text)) throw new Refusal(500, 'java.lang.IllegalArgumentException: URLDecoder');
  return bytesOf(new URLSearchParams(`a=${text.replaceAll('&', '%26')}`).get('a'));
}

function readRowSpec(text) {
  const [keys, columns] = text.replace(/^\/+/, '').split('/');
  const [start, end] = keys.split(/,(.*)/s, 2).map(urlDecoded);
  if (start === '') throw new Refusal(500, 'java.lang.StringIndexOutOfBoundsException');
  const selected = columns ? columns.split(',').map(urlDecoded) : [];
  if (!start.endsWith('*')) return { start, end, columns: selected };
  return { start: start.slice(0, -1), end: `${start.slice(0, -1)}\xff`, columns: selected };
}

function fault(table, columns) {
  if (!table) return new Refusal(404, 'Not found\r\norg.apache.hadoop.hbase.TableNotFoundException');
  if (table.isDisabled)
    return new Refusal(503, 'Unavailable\r\norg.apache.hadoop.hbase.TableNotEnabledException');
  if (columns.every((column) => table.families.includes(familyOf(column)))) return undefined;
  return new Refusal(404, 'Not found\r\norg.apache.hadoop.hbase.regionserver.NoSuchColumnFamilyException');
}

function requireUsable(table, columns) {
  const refusal = fault(table, columns);
  if (refusal) throw refusal;
}

function select({ rows }, { start, end, columns }) {
  const keys =
    end === undefined ? [start] : [...rows.keys()].filter((key) => key >= start && (!end || key < end));
  const isWanted = ([column]) =>
    columns.length === 0 || columns.some((own) => [column, familyOf(column)].includes(own));
  return keys.sort().flatMap((key) => {
    const Cell = [...(rows.get(key) ?? [])]
      .filter(isWanted)
      .map(([column, value]) => ({ column: toBase64(column), timestamp: 1, $: toBase64(value) }));
    return Cell.length > 0 ? [{ key: toBase64(key), Cell }] : [];
  });
}

/** A get swallows the faults of a table, and the rows of a range come back as one. */
function multiget(table, parameters) {
  const Row = parameters.getAll('row').flatMap((text) => {
    const spec = readRowSpec(text);
    const Cell = fault(table, spec.columns) ? [] : select(table, spec).flatMap((row) => row.Cell);
    return Cell.length > 0 ? [{ key: toBase64(spec.start), Cell }] : [];
  });
  return Row.length > 0 ? [200, { Row }] : [404, 'No rows found.\r\n'];
}

function scan(table, parameters) {
  const [start, end] = ['startrow', 'endrow'].map((name) => bytesOf(parameters.get(name) ?? ''));
  const columns = parameters.getAll('column');
  requireUsable(table, columns);
  return [200, { Row: select(table, { start, end, columns }) }];
}

function readCellSet(body, keyInPath) {
  return JSON.parse(body).Row.map(({ key, Cell }) => ({
    key: key === undefined ? keyInPath : atob(key),
    cells: Cell.map(({ column, $: value, timestamp, ...unknown }) => {
      if (Object.keys(unknown).length > 0) throw badRequest('Unrecognized field');
      if (timestamp !== undefined) throw new Refusal(501, 'The stand-in keeps no timestamps.');
      if (typeof value !== 'string') throw badRequest('java.lang.NullPointerException: value is null');
      if (!atob(column).includes(':')) throw badRequest('Column incorrectly specified.');
      return [atob(column), atob(value)];
    }),
  }));
}

function validate(table, { key, cells }) {
  if (key.length === 0 || key.length > MAX_ROW_BYTES)
    throw badRequest('java.lang.IllegalArgumentException: Row length');
  if (cells.some(([, value]) => value.length > MAX_CELL_BYTES))
    throw badRequest('java.lang.IllegalArgumentException: KeyValue size too large');
  requireUsable(
    table,
    cells.map(([column]) => column),
  );
}

function put(table, rows) {
  for (const row of rows) validate(table, row);
  for (const { key, cells } of rows) table.rows.set(key, new Map([...(table.rows.get(key) ?? []), ...cells]));
  return [200];
}

/** An empty value to check matches an absent cell, and an empty one. */
function checkAndPut(table, rows) {
  if (rows.length !== 1) throw badRequest('Number of rows specified is not 1.');
  const row = { key: rows[0].key, cells: rows[0].cells.slice(0, -1) };
  const [checked, expected] = rows[0].cells.at(-1);
  if (!row.cells.some(([column]) => column === checked))
    throw badRequest('The column to put and check do not match.');
  validate(table, row);
  return (table.rows.get(row.key)?.get(checked) ?? '') === expected ? put(table, [row]) : [304];
}
