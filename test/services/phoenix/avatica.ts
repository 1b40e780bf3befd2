import { Engine } from './engine.ts';
import { fromWire, sqlError, toWire } from './values.ts';

const CATALOG = Object.entries({
  TABLE_SCHEM: 'VARCHAR',
  TABLE_NAME: 'VARCHAR',
  COLUMN_NAME: 'VARCHAR',
  TYPE_NAME: 'VARCHAR',
  COLUMN_SIZE: 'INTEGER',
  DECIMAL_DIGITS: 'INTEGER',
  COLUMN_FAMILY: 'VARCHAR',
}).map(([name, type]) => ({ name, type }));

const isLike = (text, pattern) =>
  new RegExp(`^${pattern.replaceAll('_', '.').replaceAll('%', '.*')}$`).test(text);

function signatureOf({ columns = [], parameterTypes = [] }, sql?) {
  return {
    sql,
    columns: columns.map(({ name, type }, ordinal) => ({ ordinal, label: name, type: { name: type } })),
    parameters: parameterTypes.map((typeName) => ({ typeName })),
  };
}

/** Avatica's JdbcMeta: one method for each request, which gives the response's name and content. */
export class Avatica {
  engine = new Engine();
  connections = new Map();
  statements = new Map();
  /** A test may cap frames, as a server that ignores the request for a whole result would. */
  maxFrameRows = Infinity;
  #nextId = 0;

  OpenConnectionRequest({ connectionId }) {
    if (this.connections.has(connectionId)) throw new Error(`Connection already exists: ${connectionId}`);
    this.connections.set(connectionId, { autoCommit: false });
    return ['OpenConnectionResponse', {}];
  }

  CloseConnectionRequest({ connectionId }) {
    this.connections.delete(connectionId);
    return ['CloseConnectionResponse', {}];
  }

  CloseStatementRequest({ statementId = 0 }) {
    this.statements.delete(statementId);
    return ['CloseStatementResponse', {}];
  }

  RollbackRequest({ connectionId }) {
    this.#connection(connectionId);
    return ['RollbackResponse', {}];
  }

  ConnectionSyncRequest({ connectionId, properties }) {
    const connection = this.#connection(connectionId);
    if (properties.hasAutoCommit) connection.autoCommit = Boolean(properties.autoCommit);
    return ['ConnectionSyncResponse', { properties: { ...connection, hasAutoCommit: true } }];
  }

  ColumnsRequest({ connectionId, schema = '', table = '', hasSchema, hasTable }) {
    this.#connection(connectionId);
    const rows = [...this.engine.tables].flatMap(([fullName, { columns, keys }]) => {
      const [tableName, schemaName = ''] = fullName.split('.').reverse();
      if ((hasSchema && !isLike(schemaName, schema)) || (hasTable && !isLike(tableName, table))) return [];
      return columns.map(({ name, type, size, scale }) =>
        [
          schemaName,
          tableName,
          name,
          type,
          size && BigInt(size),
          scale && BigInt(scale),
          !keys.includes(name) && '0',
        ].map((value, index) => (value ? { type: CATALOG[index].type, value } : null)),
      );
    });
    const statementId = this.#register({ rows });
    return [
      'ResultSetResponse',
      { statementId, signature: signatureOf({ columns: CATALOG }), frame: this.#frame(statementId, -2) },
    ];
  }

  PrepareRequest({ connectionId, sql, maxRows }) {
    const connection = this.#connection(connectionId);
    const plan = this.engine.compile(sql);
    const id = this.#register({ plan, connection, maxRows: maxRows > 0 ? maxRows : Infinity });
    return ['PrepareResponse', { handle: { connectionId, id, signature: signatureOf(plan, sql) } }];
  }

  ExecuteRequest({ handle: { id = 0, signature }, values, hasValues, frameSize = 0 }) {
    const statement = this.statements.get(id);
    if (!statement) return ['ExecuteResponse', { missingStatement: true }];
    const rows = this.#run(statement, hasValues ? values : []);
    if (!statement.plan.columns)
      return ['ExecuteResponse', { results: [{ statementId: id, updateCount: 1 }] }];
    if (!signature) throw new Error('NullPointerException');
    statement.rows = rows.slice(0, statement.maxRows);
    return [
      'ExecuteResponse',
      { results: [{ statementId: id, signature, frame: this.#frame(id, frameSize), updateCount: -1 }] },
    ];
  }

  ExecuteBatchRequest({ statementId = 0, updates }) {
    const statement = this.statements.get(statementId);
    if (!statement) return ['ExecuteBatchResponse', { missingStatement: true }];
    try {
      for (const { values } of updates) this.#run(statement, values);
    } catch (error) {
      throw sqlError(1106, 'XCL06', `Exception while executing batch.\nCaused by: ${error.message}`);
    }
    return ['ExecuteBatchResponse', { counts: updates.map(() => 1) }];
  }

  /** The server only echoes the offset. Its cursor moves on regardless. */
  FetchRequest({ statementId = 0, offset, frameSize = 0 }) {
    const statement = this.statements.get(statementId);
    if (!statement?.rows) return ['FetchResponse', { missingStatement: !statement, missingResults: true }];
    return ['FetchResponse', { frame: { ...this.#frame(statementId, frameSize), offset } }];
  }

  #connection(id) {
    if (!this.connections.has(id))
      throw Object.assign(new Error('NoSuchConnectionException'), { avaticaCode: 1 });
    return this.connections.get(id);
  }

  #register(statement) {
    this.statements.set(this.#nextId, statement);
    return this.#nextId++;
  }

  /** Without autocommit an upsert is acknowledged, and lost with its connection. */
  #run({ plan, connection }, values) {
    if (values.length !== plan.parameterTypes.length)
      throw sqlError(2004, 'INT05', 'Parameter value unbound.');
    const outcome = plan.run(values.map(fromWire));
    if (typeof outcome === 'function' && connection.autoCommit) outcome();
    return outcome;
  }

  #frame(id, size) {
    const asked = size === -2 ? Infinity : Math.min(size < 0 ? 100 : size, 100);
    const limit = Math.min(asked, this.maxFrameRows);
    const rows = this.statements.get(id).rows.splice(0, limit);
    return {
      done: limit === 0 || rows.length < limit,
      rows: rows.map((row) => ({ values: row.map((cell) => ({ scalar: toWire(cell) })) })),
    };
  }
}
