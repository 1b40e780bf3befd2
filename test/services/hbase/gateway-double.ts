import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';

/**
 * A double of HBase's REST gateway, written from the source of hbase-rest (TableResource, RowResource, RowSpec,
 * MultiRowResource, RowResultGenerator, ResourceBase), whose traps it keeps. It holds no rows: `client(call)` asks a
 * real HBase. Keys, names and values are Latin-1 text, one character for each byte.
 */

const MAX_HEADER_BYTES = 8192;

class Refusal extends Error {
  constructor(status, text) {
    super(text);
    this.status = status;
  }
}

const badRequest = (text) => new Refusal(400, `Bad request\r\n${text}`);
const bytesOf = (text) => Buffer.from(text).toString('latin1');

export async function startGatewayDouble(client) {
  const double = { requests: [], intercept: undefined };
  const server = createServer({ maxHeaderSize: MAX_HEADER_BYTES }, async (request, response) => {
    try {
      const body = String(await buffer(request));
      double.requests.push(`${request.method} ${request.url}`);
      const [status, reply = ''] =
        (await double.intercept?.(request)) ?? (await route(client, request, body));
      response.writeHead(status).end(typeof reply === 'string' ? reply : JSON.stringify(reply));
    } catch (error) {
      response.writeHead(statusOf(error)).end(`${error.message}\r\n`);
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

function statusOf({ status, message, isUnchecked }) {
  if (status) return status;
  if (/TableNotFoundException|NoSuchColumnFamilyException/.test(message)) return 404;
  return isUnchecked ? 400 : 503;
}

async function route(client, { method, url, headers }, body) {
  const { pathname, searchParams } = new URL(url, 'http://gateway');
  if (/%(2f|25|00|5c)/i.test(pathname)) throw new Refusal(400, 'Ambiguous URI');
  if (method === 'GET' && headers.accept !== 'application/json') throw new Refusal(406, 'Not Acceptable');
  if (method === 'PUT' && headers['content-type'] !== 'application/json')
    throw new Refusal(415, 'Unsupported');
  if (pathname === '/version/cluster') return [200, { Version: 'double' }];
  const [, name, resource = ''] = /^\/([^/]+)\/?(.*)$/.exec(pathname);
  const table = (action, call) => client({ table: decodeURIComponent(name), action, ...call });
  if (method === 'PUT' && resource === 'schema') {
    await table('create', { families: JSON.parse(body).ColumnSchema.map((family) => family.name) });
    return [201];
  }
  if (method === 'GET' && resource.startsWith('multiget')) return multiget(table, searchParams);
  if (method === 'GET' && resource === '*') return scan(table, searchParams);
  if (method !== 'PUT' || resource.startsWith('multiget')) throw new Refusal(405, 'Method Not Allowed');
  const rows = readCellSet(body, readRowSpec(resource).key);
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
  const [key, end] = keys.split(/,(.*)/s, 2).map(urlDecoded);
  if (key === '') throw new Refusal(500, 'java.lang.StringIndexOutOfBoundsException');
  const families = columns ? columns.split(',').map(urlDecoded) : [];
  if (!key.endsWith('*')) return { key, end, families };
  return { key: key.slice(0, -1), end: `${key.slice(0, -1)}\xff`, families };
}

function rowModel({ key, cells }) {
  const cellModel = ([family, name, value]) => ({ column: btoa(`${family}:${name}`), $: btoa(value) });
  return { key: btoa(key), Cell: cells.map(cellModel) };
}

async function multiget(table, parameters) {
  const Row = [];
  for (const spec of parameters.getAll('row').map(readRowSpec)) {
    const cells = await cellsOf(table, spec);
    if (cells.length > 0) Row.push(rowModel({ key: spec.key, cells }));
  }
  return Row.length > 0 ? [200, { Row }] : [404, 'No rows found.\r\n'];
}

/** The rows of a range come back as one, and a get swallows any fault that HBase would not try again. */
async function cellsOf(table, spec) {
  if (spec.end !== undefined) return (await table('scan', spec)).flatMap(({ cells }) => cells);
  try {
    return (await table('get', spec)).cells;
  } catch (error) {
    if (error.isFinal) return [];
    throw error;
  }
}

async function scan(table, parameters) {
  const [key, end] = ['startrow', 'endrow'].map((name) => bytesOf(parameters.get(name) ?? ''));
  const limit = Number(parameters.get('limit') ?? -1);
  const rows = await table('scan', { key, end, limit, families: parameters.getAll('column') });
  return [200, { Row: rows.map(rowModel) }];
}

function readCellSet(body, keyInPath) {
  return JSON.parse(body).Row.map(({ key, Cell }) => ({
    key: key === undefined ? keyInPath : atob(key),
    cells: Cell.map(({ column, $: value, timestamp, ...unknown }) => {
      if (Object.keys(unknown).length > 0) throw badRequest('Unrecognized field');
      if (timestamp !== undefined) throw new Refusal(501, 'The double passes no timestamps.');
      if (typeof value !== 'string') throw badRequest('java.lang.NullPointerException: value is null');
      if (!atob(column).includes(':')) throw badRequest('Column incorrectly specified.');
      return [...atob(column).split(/:(.*)/s, 2), atob(value)];
    }),
  }));
}

async function put(table, rows) {
  for (const row of rows) await table('put', row);
  return [200];
}

async function checkAndPut(table, rows) {
  if (rows.length !== 1) throw badRequest('Number of rows specified is not 1.');
  const [{ key, cells }] = rows;
  const condition = cells.pop();
  if (!cells.some(([family, name]) => family === condition[0] && name === condition[1]))
    throw badRequest('The column to put and check do not match.');
  return [(await table('checkAndPut', { key, cells, condition })) ? 200 : 304];
}
