import { codeOf, messageOf, Outage } from '../../core/errors.ts';
import type { Secrets } from '../../core/ports.ts';
import type { Instance } from '../../spec/instance.ts';
import { clusterTls, socketAdvice } from '../network/cluster-tls.ts';
import { openServers, type Servers } from './servers.ts';
import { type RedisAddress, readAddress } from './settings.ts';

const REPLICA_TIMEOUT_MS = 2000;
const COMMAND_TIMEOUT_MS = 30_000;

const SIGN_IN = "Check the instance's user and its password's secret.";
const IS_CLUSTER = "It is a cluster. Add ?cluster=true to the instance's URL.";
/** Errors that have only ERR for a first word. */
const WRONG_MODE: readonly [RegExp, string][] = [
  [/cluster support disabled/, "It is no cluster. Take cluster=true out of the instance's URL."],
  [
    /without any password configured/,
    "It has no password. If it is a sentinel, add ?sentinel=NAME to the instance's URL.",
  ],
  [
    /unknown command 'sentinel'/i,
    "It is no sentinel. Give the sentinels' hosts and ports in the instance's URL.",
  ],
];
/** By the first word of a reply. The rest of it can quote a key. */
const ADVICE: Readonly<Record<string, string>> = {
  NOAUTH: SIGN_IN,
  WRONGPASS: SIGN_IN,
  NOPERM: 'Let the user run these commands on these keys.',
  OOM: 'It is out of memory.',
  READONLY: "It is a replica. Use the primary's address.",
  LOADING: 'It is still loading its data.',
  MOVED: IS_CLUSTER,
  CROSSSLOT: IS_CLUSTER,
  CLUSTERDOWN: 'Some of its slots have no primary.',
};

/** One connection to each server, on which all calls are pipelined. It is opened again, with the current password, once it breaks. */
export class RedisConnection {
  readonly #instance: Instance;
  readonly #secrets: Secrets;
  readonly address: RedisAddress;
  #servers: Promise<Servers> | undefined;

  constructor(instance: Instance, secrets: Secrets) {
    this.#instance = instance;
    this.address = readAddress(instance);
    this.#secrets = secrets;
  }

  /** @throws Outage */
  async use<Result>(
    work: (servers: Servers) => Promise<Result>,
    timeoutMs = COMMAND_TIMEOUT_MS,
  ): Promise<Result> {
    this.#servers ??= this.#open();
    const opening = this.#servers;
    let timer: NodeJS.Timeout | undefined;
    const timeout = new Promise<never>((_, reject) => {
      const message = `redis.${this.#instance.name} did not answer within ${timeoutMs} ms.`;
      timer = setTimeout(() => reject(new Outage('TIMEOUT', message, { storeDown: true })), timeoutMs);
    });
    try {
      return await Promise.race([opening.then((servers) => confirmed(servers, work)), timeout]);
    } catch (error) {
      // After a failover, only a new connection reaches the new primary.
      if (this.#servers === opening) this.close();
      throw this.#outage(error);
    } finally {
      clearTimeout(timer);
    }
  }

  /** Waits until the replicas have all that this connection has written. @throws Outage */
  async replicate({ primaries }: Servers): Promise<void> {
    const { replicas } = this.address;
    if (replicas === 0) return;
    const counts = await Promise.all(
      primaries().map((primary) => primary.wait(replicas, REPLICA_TIMEOUT_MS)),
    );
    if (Math.min(...counts) >= replicas) return;
    const problem = `redis.${this.#instance.name} has ${Math.min(...counts)} of ${replicas} replicas in step.`;
    throw new Outage(
      'REDIS_REPLICAS',
      `${problem} Bring them back. With a lower number in the URL, a failover can lose rows.`,
    );
  }

  close(): void {
    this.#servers?.then(
      (servers) => servers.close(),
      () => {},
    );
    this.#servers = undefined;
  }

  async #open(): Promise<Servers> {
    const [{ nodes, usesTls }, stored] = [this.address, this.#instance.password];
    const password = stored && (await this.#secrets.read(stored.secret));
    const tls = usesTls
      ? clusterTls(
          this.#instance,
          nodes.map(({ host }) => host),
        )
      : undefined;
    return openServers({ ...this.address, password, tls });
  }

  #outage(error: unknown): Outage {
    if (error instanceof Outage) return error;
    const [name, detail] = [`redis.${this.#instance.name}`, messageOf(error)];
    if (error instanceof Error && error.name === 'ReplyError') {
      const word = /^[A-Z]+\b/.exec(detail)?.[0] ?? 'ERR';
      const advice =
        ADVICE[word] ??
        WRONG_MODE.find(([pattern]) => pattern.test(detail))?.[1] ??
        'The parked batch has its message.';
      const options = { detail, transient: word === 'READONLY', storeDown: advice === SIGN_IN };
      return new Outage(`REDIS_${word}`, `${name} answered ${word}. ${advice}`, options);
    }
    const code = codeOf(error) ?? 'connection closed';
    const options = { detail, transient: code !== 'ETIMEDOUT', storeDown: true };
    return new Outage('UNREACHABLE', `${name} cannot be reached (${code}).${socketAdvice(code)}`, options);
  }
}

async function confirmed<Result>(
  servers: Servers,
  work: (servers: Servers) => Promise<Result>,
): Promise<Result> {
  const result = await work(servers);
  await servers.confirm?.();
  return result;
}
