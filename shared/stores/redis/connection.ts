import { Redis } from 'ioredis';
import { codeOf, messageOf, Outage } from '../../core/errors.ts';
import type { Secrets } from '../../core/ports.ts';
import type { Instance } from '../../spec/instance.ts';
import { readAddress } from './address.ts';

const CONNECT_TIMEOUT_MS = 5000;
const COMMAND_TIMEOUT_MS = 30_000;

const SIGN_IN = "Check the instance's user and its password's secret.";
const ONE_SERVER = 'Cluster mode is not supported. Use a server with cluster mode off.';
/** By the first word of a reply. The rest of it can quote a key. */
const ADVICE: Readonly<Record<string, string>> = {
  NOAUTH: SIGN_IN,
  WRONGPASS: SIGN_IN,
  NOPERM: 'Let the user run these commands on these keys.',
  OOM: 'It is out of memory.',
  READONLY: "It is a replica. Use the primary's address.",
  LOADING: 'It is still loading its data.',
  MOVED: ONE_SERVER,
  CROSSSLOT: ONE_SERVER,
};

/** One connection, on which all calls are pipelined. It is opened again, with the current password, once it breaks. */
export class RedisConnection {
  readonly #instance: Instance;
  readonly #secrets: Secrets;
  #client: Promise<Redis> | undefined;

  constructor(instance: Instance, secrets: Secrets) {
    this.#instance = instance;
    this.#secrets = secrets;
  }

  /** @throws Outage */
  async use<Result>(
    work: (client: Redis) => Promise<Result>,
    timeoutMs = COMMAND_TIMEOUT_MS,
  ): Promise<Result> {
    this.#client ??= this.#open();
    const opening = this.#client;
    let timer: NodeJS.Timeout | undefined;
    const timeout = new Promise<never>((_, reject) => {
      const message = `redis.${this.#instance.name} did not answer within ${timeoutMs} ms.`;
      timer = setTimeout(() => reject(new Outage('TIMEOUT', message, { storeDown: true })), timeoutMs);
    });
    try {
      return await Promise.race([opening.then(work), timeout]);
    } catch (error) {
      // After a failover, only a new connection reaches the new primary.
      if (this.#client === opening) this.close();
      throw this.#outage(error);
    } finally {
      clearTimeout(timer);
    }
  }

  close(): void {
    this.#client?.then(
      (client) => client.disconnect(),
      () => {},
    );
    this.#client = undefined;
  }

  async #open(): Promise<Redis> {
    const { host, port, user, usesTls, databaseNumber } = readAddress(this.#instance);
    const { password: stored, certificateAuthority } = this.#instance;
    const password = stored && (await this.#secrets.read(stored.secret));
    const client = new Redis({
      host,
      port,
      tls: usesTls ? { ca: certificateAuthority } : undefined,
      protocol: 2,
      lazyConnect: true,
      enableReadyCheck: false,
      enableOfflineQueue: false,
      disableClientInfo: true,
      retryStrategy: () => null,
      connectTimeout: CONNECT_TIMEOUT_MS,
      commandTimeout: 10 * COMMAND_TIMEOUT_MS,
    });
    let cause: unknown;
    client.on('error', (error) => {
      cause = error;
    });
    try {
      await client.connect();
      client.stream.unref();
      // Left to the driver, a refused SELECT is only an event, and rows would go to database 0.
      if (password) await client.call('auth', ...(user ? [user] : []), password);
      if (databaseNumber !== 0) await client.select(databaseNumber);
      return client;
    } catch (error) {
      client.disconnect();
      throw cause ?? error;
    }
  }

  #outage(error: unknown): Outage {
    if (error instanceof Outage) return error;
    const [name, detail] = [`redis.${this.#instance.name}`, messageOf(error)];
    if (error instanceof Error && error.name === 'ReplyError') {
      const word = /^[A-Z]+\b/.exec(detail)?.[0] ?? 'ERR';
      const advice = ADVICE[word] ?? 'The parked batch has its message.';
      const options = { detail, transient: word === 'READONLY', storeDown: advice === SIGN_IN };
      return new Outage(`REDIS_${word}`, `${name} answered ${word}. ${advice}`, options);
    }
    const code = codeOf(error) ?? 'connection closed';
    const options = { detail, transient: code !== 'ETIMEDOUT', storeDown: true };
    return new Outage('UNREACHABLE', `${name} cannot be reached (${code}).`, options);
  }
}
