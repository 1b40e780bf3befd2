import { once } from 'node:events';
import { connect } from 'node:net';
import { createInterface } from 'node:readline';
import { forH2, fromH2, oracleError, requireOracleSql } from './server-rules.ts';

/** A test may set the database's character set to Latin-1, or hear of each statement before it runs. */
export const double = { isLatin1: false, beforeStatement: null };

const TYPE_NAMES = [
  [/^(NUMERIC|DECIMAL|DECFLOAT|INTEGER|BIGINT)/, 'NUMBER'],
  [/^REAL/, 'BINARY_FLOAT'],
  [/^DOUBLE/, 'BINARY_DOUBLE'],
  [/^CHARACTER LARGE/, 'CLOB'],
  [/^CHARACTER$/, 'CHAR'],
  [/^(CHARACTER|VARCHAR|NULL)/, 'VARCHAR'],
  [/^BINARY LARGE/, 'BLOB'],
  [/^BINARY/, 'RAW'],
  [/ZONE$/, 'TIMESTAMP_TZ'],
  [/^TIMESTAMP/, 'TIMESTAMP'],
  [/^INTERVAL/, 'INTERVAL_DS'],
];

const driverError = (code, text) => Object.assign(new Error(`${code}: ${text}`), { code });
const base64 = (value) => Buffer.from(value).toString('base64');
const textOf = (encoded) => Buffer.from(encoded, 'base64').toString();

/** The real driver's constants, with connections that follow its rules and lead to H2. */
export function driverDouble(driver) {
  async function getConnection({ user, password, connectString }) {
    if (!user || !password) throw driverError('NJS-101', 'no credentials specified');
    const socket = connect(Number(/PORT=(\d+)/.exec(connectString)[1]), '127.0.0.1').setNoDelay();
    await once(socket, 'connect').catch(() => {
      throw driverError('NJS-503', 'connection could not be established');
    });
    if (password === 'secret') return new Connection(driver, socket);
    socket.destroy();
    throw oracleError(1017, 'invalid username/password; logon denied');
  }
  return Object.create(driver, { getConnection: { value: getConnection } });
}

class Connection {
  #driver;
  #socket;
  #waiting = [];
  #settings = '';

  constructor(driver, socket) {
    this.#driver = driver;
    this.#socket = socket;
    this._impl = { nscon: { ntAdapter: { stream: socket } } };
    createInterface(socket)
      .on('line', (line) => this.#waiting.shift().resolve(JSON.parse(line)))
      .on('error', () => {});
    socket.on('close', () => {
      for (const { reject } of this.#waiting.splice(0))
        reject(driverError('NJS-500', 'connection to Oracle Database was closed or broken'));
    });
  }

  async execute(sql, binds = {}, { fetchTypeHandler } = {}) {
    const values = Object.fromEntries(Object.entries(binds).map(([name, { val }]) => [name, val]));
    const [run] = await this.#run(sql, binds, [values]);
    if (run.code) throw fromH2(run.code, textOf(run.message));
    if (!run.columns) return { rowsAffected: run.count };
    const metaData = run.columns.map((column) => this.#describe(column));
    const readers = metaData.map((column) => readerOf(column, fetchTypeHandler?.(column)?.type));
    const rows = run.rows.map((row) =>
      row.map((cell, index) => (cell === null ? null : readers[index](cell))),
    );
    return { metaData, rows };
  }

  async executeMany(sql, rows, { bindDefs, batchErrors, dmlRowCounts }) {
    if (rows.length === 0) throw driverError('NJS-005', 'invalid value for parameter 2');
    for (const [name, { type, maxSize }] of Object.entries(bindDefs)) {
      const hasOwnSize = !/(CHAR|RAW)$/.test(type.name);
      if (hasOwnSize && maxSize) throw oracleError(3146, 'invalid buffer length for TTC field');
      if (hasOwnSize) continue;
      if (!(maxSize > 0))
        throw driverError('NJS-056', `maxSize must be specified and not zero for bind "${name}"`);
      if (rows.some((row) => Buffer.byteLength(row[name] ?? '') > maxSize))
        throw driverError('NJS-058', `maxSize of ${maxSize} is too small`);
    }
    const runs = await this.#run(sql, bindDefs, rows);
    // In thin mode, the error of one row has only a message and an offset.
    const errors = runs.flatMap(({ code, message }, offset) =>
      code ? Object.assign(new Error(fromH2(code, textOf(message)).message), { offset }) : [],
    );
    if (errors.length > 0 && !batchErrors) throw errors[0];
    return {
      ...(errors.length > 0 && { batchErrors: errors }),
      ...(dmlRowCounts && { dmlRowCounts: runs.map(({ count }) => count ?? 0) }),
    };
  }

  commit = async () => void (await this.execute('commit'));
  rollback = async () => void (await this.execute('rollback'));
  close = async () => void this.#socket.destroy();

  async #run(sql, definitions, rows) {
    const { text, names } = forH2(sql);
    const stray = Object.keys(definitions).find((name) => !names.includes(name));
    if (stray)
      throw driverError('NJS-097', `no bind placeholder named ":${stray}" was found in the statement text`);
    if (names.some((name) => !definitions[name]))
      throw driverError('NJS-098', 'too few bind values were provided');
    const runs = rows.map((row) => names.map((name) => encode(row[name], definitions[name].type)).join());
    requireOracleSql(sql, this.#settings);
    if (sql.startsWith('alter session')) this.#settings += sql;
    await double.beforeStatement?.(sql, this);
    if (this.#socket.destroyed)
      throw driverError('NJS-500', 'connection to Oracle Database was closed or broken');
    const own = double.isLatin1 ? text.replace('select "VALUE"', "select 'WE8ISO8859P1'") : text;
    const answer = await new Promise((resolve, reject) => {
      this.#waiting.push({ resolve, reject });
      this.#socket.write(`${[`s${base64(own)}`, ...runs].join(';')}\n`);
    });
    if (answer.code) throw fromH2(answer.code, textOf(answer.message));
    return answer.runs;
  }

  #describe([name, type, precision, scale]) {
    const dbType = this.#driver[`DB_TYPE_${TYPE_NAMES.find(([names]) => names.test(textOf(type)))[1]}`];
    const bounds = /NUMERIC|DECIMAL/.test(textOf(type))
      ? { precision, scale }
      : { precision: 0, scale: -127 };
    return { name: textOf(name), dbType, ...bounds };
  }
}

function encode(value, { name: type }) {
  if (value === null || value.length === 0) return 'n';
  const kind = Buffer.isBuffer(value) ? 'b' : { number: 'd', string: 's' }[typeof value];
  const wanted = /(RAW|BLOB)$/.test(type) ? 'b' : /(NUMBER|FLOAT|DOUBLE)$/.test(type) ? 'd' : 's';
  if (kind !== wanted) throw driverError('NJS-011', 'encountered bind value and type mismatch');
  if (kind === 'd') return `d${base64(String(value))}`;
  if (!type.endsWith('LOB') && Buffer.byteLength(value) > 4000)
    throw oracleError(1461, 'can bind a LONG value only for insert into a LONG column');
  return (
    kind + base64(kind === 's' && double.isLatin1 ? value.replace(/[\u{100}-\u{10ffff}]/gu, '¿') : value)
  );
}

/** Unless it is asked for text, the driver gives a number as a double, a time as a Date, and a LOB as a stream. */
function readerOf({ dbType }, fetchType = dbType) {
  if (fetchType.name.endsWith('LOB')) return () => ({ isLob: true });
  if (fetchType.name.endsWith('RAW')) return (cell) => Buffer.from(cell, 'base64');
  if (fetchType.name.endsWith('FLOAT')) return (cell) => Math.fround(Number(textOf(cell)));
  if (/(NUMBER|DOUBLE)$/.test(fetchType.name)) return (cell) => Number(textOf(cell));
  if (dbType.name.includes('TIMESTAMP')) return (cell) => new Date(textOf(cell));
  // Oracle keeps no zeros at the end of a fraction.
  return dbType.name.endsWith('NUMBER')
    ? (cell) => textOf(cell).replace(/\.0*$|(\.\d*[1-9])0+$/, '$1')
    : textOf;
}
