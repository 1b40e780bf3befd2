import { isUtf8 } from 'node:buffer';
import { Redis } from 'ioredis';
import { at, chunks } from '../../core/collections.ts';
import { codeOf, messageOf, Outage, RowError } from '../../core/errors.ts';
import type { Secrets } from '../../core/ports.ts';
import type { Instance } from '../../spec/instance.ts';
import type { TextRecord } from '../documents/text-records.ts';
import { readAddress } from './settings.ts';

/** What is under a name: nothing, a value, or something that cannot be read as one. */
export type Stored<Content> = Content | undefined | RowError;

const OTHER_TYPE = new RowError(
  'BAD_LOOKUP_VALUE',
  'The Redis key holds another type of value. Choose simple, json or hash to match it.',
);
const NOT_TEXT = new RowError('BAD_LOOKUP_VALUE', 'The Redis value is not UTF-8. Store bytes as Base64.');

export async function readHashes(client: Redis, names: readonly string[]): Promise<Stored<TextRecord>[]> {
  return readEach(client, 'HGETALL', names, (reply: Buffer[]) => {
    if (!reply.every((bytes) => isUtf8(bytes))) return NOT_TEXT;
    const pairs = chunks(reply.map(String), 2).map((pair) => [at(pair, 0), at(pair, 1)] as const);
    return pairs.length > 0 ? new Map(pairs) : undefined;
  });
}

/** MGET would report a value of another type as a miss. */
export async function readStrings(client: Redis, names: readonly string[]): Promise<Stored<string>[]> {
  return readEach(client, 'GET', names, (reply: Buffer | null) => {
    if (reply === null) return undefined;
    return isUtf8(reply) ? String(reply) : NOT_TEXT;
  });
}

/** A command in capitals gets its reply as sent, which the driver would otherwise make into an object. */
async function readEach<Reply, Content>(
  client: Redis,
  command: string,
  names: readonly string[],
  read: (reply: Reply) => Stored<Content>,
): Promise<Stored<Content>[]> {
  const pipeline = client.pipeline();
  for (const name of names) pipeline.callBuffer(command, name);
  return ((await pipeline.exec()) ?? []).map(([error, reply]) => {
    if (!error) return read(reply as Reply);
    if (error.message.startsWith('WRONGTYPE')) return OTHER_TYPE;
    throw error;
  });
}

/** Two keys, or two tables, can spell the same name. The fields of the key tell whose hash it is. */
export function belongsTo(hash: TextRecord, key: readonly (readonly [string, string])[]): boolean {
  return key.every(([field, text]) => hash.get(field) === text);
}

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
