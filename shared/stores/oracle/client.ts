import { generateKeyPairSync } from 'node:crypto';
import type { Socket } from 'node:net';
import oracledb, { type Connection, type DbType, type Metadata, type Result } from 'oracledb';
import { chunks } from '../../core/collections.ts';
import { type ServerError, serverError } from './errors.ts';
import { quoteName } from './names.ts';
import type { OracleAddress } from './settings.ts';

export type BindValue = string | number | Buffer | null;
export type Binds = Record<string, { readonly type: DbType; readonly val: BindValue }>;

/** One parameter of a statement that runs once for each value. */
export interface BindArray {
  readonly type: DbType;
  readonly values: readonly BindValue[];
}

const CONNECT_TIMEOUT_MS = 5000;
const STATEMENT_TIMEOUT_MS = 60_000;
/** Each takes up to four of the 4,000 bytes that a text parameter has. */
const CHARACTERS_PER_PROBE = 900;

/** Numbers and times travel as text, since the driver would make them doubles and milliseconds. */
const SETTINGS = `alter session set nls_numeric_characters = '.,' nls_calendar = 'GREGORIAN'
  nls_date_format = 'YYYY-MM-DD HH24:MI:SS' nls_timestamp_format = 'YYYY-MM-DD HH24:MI:SS.FF'
  nls_timestamp_tz_format = 'YYYY-MM-DD HH24:MI:SS.FFTZH:TZM' nls_comp = 'BINARY' nls_sort = 'BINARY'`;
const MORE_SETTINGS = ["time_zone = '+00:00'", 'ddl_lock_timeout = 5', 'isolation_level = read committed'];

const FETCH_TYPES = new Map<DbType | undefined, DbType>([
  [oracledb.DB_TYPE_NUMBER, oracledb.DB_TYPE_VARCHAR],
  [oracledb.DB_TYPE_CLOB, oracledb.DB_TYPE_VARCHAR],
  [oracledb.DB_TYPE_NCLOB, oracledb.DB_TYPE_VARCHAR],
  [oracledb.DB_TYPE_BLOB, oracledb.DB_TYPE_RAW],
]);

/** One connection, which keeps the process alive only while it is in use. */
export class Client {
  readonly schema: string;
  readonly #connection: Connection;
  #isUnicode = false;

  private constructor(connection: Connection, schema: string) {
    this.#connection = connection;
    this.schema = schema;
  }

  static async open(address: OracleAddress, schema: string, password: string | undefined): Promise<Client> {
    const { user, connectString, certificateAuthority } = address;
    const opening = oracledb.getConnection({
      user,
      password,
      connectString,
      connectTimeout: CONNECT_TIMEOUT_MS / 1000,
      ...(certificateAuthority && { walletContent: walletOf(certificateAuthority) }),
    });
    const connection = await within(2 * CONNECT_TIMEOUT_MS, opening).catch((error) => {
      opening.then((late) => late.close()).catch(() => {});
      throw error;
    });
    const client = new Client(connection, schema);
    try {
      await client.#prepare();
      return client;
    } catch (error) {
      client.destroy();
      throw error;
    }
  }

  async #prepare(): Promise<void> {
    await this.run(SETTINGS);
    for (const setting of [...MORE_SETTINGS, `current_schema = ${quoteName(this.schema)}`])
      await this.run(`alter session set ${setting}`);
    const [row] = await this.rows(
      `select "VALUE" from nls_database_parameters where parameter = 'NLS_CHARACTERSET'`,
    );
    this.#isUnicode = /^(AL32)?UTF8$/.test(String(row?.[0]));
  }

  run(sql: string, binds: Binds = {}, timeoutMs = STATEMENT_TIMEOUT_MS): Promise<Result<BindValue[]>> {
    return this.#call(timeoutMs, () =>
      this.#connection.execute<BindValue[]>(sql, binds, {
        outFormat: oracledb.OUT_FORMAT_ARRAY,
        autoCommit: false,
        fetchArraySize: 500,
        fetchTypeHandler: ({ dbType }: Metadata<unknown>) => {
          const type = FETCH_TYPES.get(dbType);
          return type && { type };
        },
      }),
    );
  }

  async rows<Row = BindValue[]>(sql: string, binds: Binds = {}): Promise<Row[]> {
    return ((await this.run(sql, binds)).rows ?? []) as Row[];
  }

  /** For each run: how many rows it changed, or the error that undid it alone. */
  async runMany(sql: string, arrays: Record<string, BindArray>): Promise<(number | ServerError)[]> {
    const entries = Object.entries(arrays);
    const rows = (entries[0]?.[1].values ?? []).map((_, index) =>
      Object.fromEntries(entries.map(([name, { values }]) => [name, values[index] ?? null])),
    );
    if (rows.length === 0) return [];
    const bindDefs = Object.fromEntries(entries.map(([name, array]) => [name, definitionOf(array)]));
    const { dmlRowCounts = [], batchErrors = [] } = await this.#call(STATEMENT_TIMEOUT_MS, () =>
      this.#connection.executeMany(sql, rows, {
        bindDefs,
        batchErrors: true,
        dmlRowCounts: true,
        autoCommit: false,
      }),
    );
    const errors = new Map(batchErrors.map((error) => [error.offset, serverError(error)]));
    return rows.map((_, index) => {
      const outcome = errors.has(index) ? errors.get(index) : dmlRowCounts[index];
      if (outcome === undefined) throw new Error('Oracle did not say what became of every row.');
      return outcome;
    });
  }

  /** The characters of these texts that the database would silently replace with a question mark. */
  async foreignCharacters(texts: () => readonly BindValue[]): Promise<Set<string>> {
    const foreign = new Set<string>();
    if (this.#isUnicode) return foreign;
    const used = new Set(
      texts().flatMap((text) => (typeof text === 'string' && text.match(/\P{ASCII}/gu)) || []),
    );
    for (const sent of chunks([...used], CHARACTERS_PER_PROBE)) {
      const [row] = await this.rows(
        'select cast(:sent as varchar2(4000)) from dual',
        textBinds({ sent: sent.join('') }),
      );
      const returned = String(row?.[0]);
      for (const character of sent) if (!returned.includes(character)) foreign.add(character);
    }
    return foreign;
  }

  end(outcome: 'commit' | 'rollback'): Promise<void> {
    return this.#call(STATEMENT_TIMEOUT_MS, () => this.#connection[outcome]());
  }

  setBusy(isBusy: boolean): void {
    if (isBusy) this.#socket()?.ref();
    else this.#socket()?.unref();
  }

  /** This also rolls back, and does not wait for a server that has stopped answering. */
  destroy(): void {
    const socket = this.#socket();
    socket?.unref();
    within(CONNECT_TIMEOUT_MS, this.#connection.close()).catch(() => socket?.destroy());
  }

  /** The driver has no public way to its socket. */
  #socket(): Socket | undefined {
    const inner = this.#connection as { _impl?: { nscon?: { ntAdapter?: { stream?: Socket } } } };
    return inner._impl?.nscon?.ntAdapter?.stream;
  }

  /** The driver's own timeout asks the server to stop, and so needs a server that still answers. */
  #call<Answer>(timeoutMs: number, call: () => Promise<Answer>): Promise<Answer> {
    this.#connection.callTimeout = Math.ceil(timeoutMs);
    return within(timeoutMs + CONNECT_TIMEOUT_MS, call());
  }
}

export function textBinds(values: Record<string, string>): Binds {
  return Object.fromEntries(
    Object.entries(values).map(([name, val]) => [name, { type: oracledb.DB_TYPE_VARCHAR, val }]),
  );
}

/** The driver sends any `maxSize` to the server as the buffer's size, so a double or a LOB must have none. */
function definitionOf({ type, values }: BindArray): { type: DbType; maxSize?: number } {
  return /(CHAR|RAW)$/.test(type.name) ? { type, maxSize: Math.max(...values.map(sizeOf)) } : { type };
}

export function sizeOf(value: BindValue): number {
  return value === null || typeof value === 'number' ? 1 : Math.max(Buffer.byteLength(value), 1);
}

/** The driver refuses a wallet without a private key. This one fits no certificate, so it is never used. */
function walletOf(certificateAuthority: string): string {
  const { privateKey } = generateKeyPairSync('ed448');
  return `${certificateAuthority}\n${privateKey.export({ type: 'pkcs8', format: 'pem' })}`;
}

function within<Answer>(timeoutMs: number, answer: Promise<Answer>): Promise<Answer> {
  return new Promise((resolve, reject) => {
    const giveUp = (): void => reject(Object.assign(new Error('no answer in time'), { code: 'ETIMEDOUT' }));
    const timer = setTimeout(giveUp, timeoutMs).unref();
    answer.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
