import { type Db, MongoClient } from 'mongodb';
import pLimit from 'p-limit';
import type { Secrets } from '../../core/ports.ts';
import type { Instance } from '../../spec/instance.ts';
import { mongoOutage } from './errors.ts';
import { readAddress } from './settings.ts';

const MAX_CONNECTIONS = 4;
const CONNECT_TIMEOUT_MS = 5000;
const OPERATION_TIMEOUT_MS = 60_000;
/** The driver's sockets would keep the process alive, so an idle client is closed. */
const IDLE_MS = 10_000;

export class MongoConnection {
  readonly #instance: Instance;
  readonly #database: string;
  readonly #secrets: Secrets;
  readonly #queue = pLimit(MAX_CONNECTIONS);
  #client: Promise<MongoClient> | undefined;
  #idleTimer: NodeJS.Timeout | undefined;
  #running = 0;

  constructor(instance: Instance, database: string, secrets: Secrets) {
    this.#instance = instance;
    this.#database = database;
    this.#secrets = secrets;
  }

  async ping(): Promise<void> {
    await this.use((database) => database.command({ ping: 1 }));
  }

  async close(): Promise<void> {
    clearTimeout(this.#idleTimer);
    const closing = this.#client;
    this.#client = undefined;
    await closing?.then((client) => client.close()).catch(() => {});
  }

  /** @throws Outage */
  use<Result>(work: (database: Db) => Promise<Result>): Promise<Result> {
    return this.#queue(() => this.#run(work));
  }

  async #run<Result>(work: (database: Db) => Promise<Result>): Promise<Result> {
    clearTimeout(this.#idleTimer);
    const wasConnected = this.#client !== undefined;
    this.#client ??= this.#connect();
    const client = this.#client;
    this.#running++;
    try {
      return await work((await client).db(this.#database));
    } catch (error) {
      const outage = mongoOutage(error, `mongodb.${this.#instance.name}`, { wasConnected });
      // The next client has no stale connections, and reads the password again.
      if (outage.storeDown && this.#client === client) void this.close();
      await client.catch(() => {
        if (this.#client === client) this.#client = undefined;
      });
      throw outage;
    } finally {
      if (--this.#running === 0) this.#idleTimer = setTimeout(() => void this.close(), IDLE_MS).unref();
    }
  }

  async #connect(): Promise<MongoClient> {
    const { password, certificateAuthority } = this.#instance;
    const { url, user, tls } = readAddress(this.#instance);
    const client = new MongoClient(url, {
      ...(password && { auth: { username: user, password: await this.#secrets.read(password.secret) } }),
      ...(tls && certificateAuthority && { ca: certificateAuthority }),
      appName: 'wormhole',
      maxPoolSize: MAX_CONNECTIONS,
      serverMonitoringMode: 'poll',
      connectTimeoutMS: CONNECT_TIMEOUT_MS,
      serverSelectionTimeoutMS: CONNECT_TIMEOUT_MS,
      socketTimeoutMS: OPERATION_TIMEOUT_MS,
      // A write that a failover could undo must not let Kafka's offset move on.
      writeConcern: { w: 'majority', wtimeoutMS: OPERATION_TIMEOUT_MS / 2 },
      useBigInt64: true,
    });
    return client.connect();
  }
}
