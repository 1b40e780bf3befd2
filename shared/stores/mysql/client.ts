import { connect, type Socket } from 'node:net';
import { type Connection, createConnection, type FieldPacket } from 'mysql2/promise';
import { isLocalHost, type SqlAddress } from '../sql/address.ts';

const CONNECT_TIMEOUT_MS = 5000;
const STATEMENT_TIMEOUT_MS = 60_000;
/** The server ends a connection that is silent for this long, so a frozen writer does not keep its locks. */
const LEASE_SECONDS = 30;

/** The server's own defaults may cut values, take 0 for "next id", or read a backslash differently. */
const SETTINGS = `set sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION',
  time_zone = '+00:00', autocommit = 0, innodb_lock_wait_timeout = 5, lock_wait_timeout = 5,
  wait_timeout = ${LEASE_SECONDS}, net_read_timeout = ${LEASE_SECONDS}, net_write_timeout = ${LEASE_SECONDS}`;

/** One connection, which keeps the process alive only while it is in use. */
export class Client {
  readonly #connection: Connection;
  readonly #socket: Socket;
  isMariadb = false;

  private constructor(connection: Connection, socket: Socket) {
    this.#connection = connection;
    this.#socket = socket;
    // A connection that breaks emits an error besides failing its query, and that would end the process.
    connection.on('error', () => {});
  }

  static async open(
    { host, port, user, ssl }: SqlAddress,
    database: string,
    password: string | undefined,
  ): Promise<Client> {
    const socket = (host.startsWith('/') ? connect(host) : connect(port, host))
      .setNoDelay()
      .setKeepAlive(true);
    try {
      const connection = await createConnection({
        stream: socket,
        host,
        user,
        password,
        database,
        ssl: ssl
          ? {
              ca: ssl.ca as string | undefined,
              rejectUnauthorized: ssl.rejectUnauthorized ?? true,
              verifyIdentity: ssl.rejectUnauthorized ?? true,
            }
          : undefined,
        // Without TLS, anyone on the way could send their own key and read the password.
        allowPublicKeyRetrieval: isLocalHost(host),
        charset: 'utf8mb4',
        connectTimeout: CONNECT_TIMEOUT_MS,
        flags: ['-LOCAL_FILES'],
        maxPreparedStatements: 8,
        rowsAsArray: true,
        supportBigNumbers: true,
        bigNumberStrings: true,
        dateStrings: true,
        jsonStrings: true,
      });
      const client = new Client(connection, socket);
      await client.run(SETTINGS);
      await client.run('set session transaction isolation level read committed');
      client.isMariadb = /mariadb/i.test(String(await client.rows('select version()')));
      return client;
    } catch (error) {
      socket.destroy();
      throw error;
    }
  }

  /** Gives the number of warnings. */
  async run(sql: string): Promise<number> {
    const [result] = await this.#connection.query({ sql, timeout: STATEMENT_TIMEOUT_MS });
    return (result as { warningStatus?: number }).warningStatus ?? 0;
  }

  async rows<Row = (string | null)[]>(sql: string): Promise<Row[]> {
    const [rows] = await this.#connection.query({ sql, timeout: STATEMENT_TIMEOUT_MS });
    return rows as Row[];
  }

  async prepared(
    sql: string,
    values: (string | Buffer | null)[],
    timeoutMs: number,
  ): Promise<[unknown[][], FieldPacket[]]> {
    const [rows, fields] = await this.#connection.execute(
      { sql, timeout: timeoutMs + CONNECT_TIMEOUT_MS },
      values,
    );
    return [rows as unknown[][], fields];
  }

  async end(outcome: 'commit' | 'rollback'): Promise<void> {
    await this.run(outcome);
  }

  setBusy(isBusy: boolean): void {
    if (isBusy) this.#socket.ref();
    else this.#socket.unref();
  }

  /** This also rolls back, and does not wait for a server that has stopped answering. */
  destroy(): void {
    this.#connection.destroy();
    this.#socket.destroy();
  }
}
