import type { ConnectionOptions } from 'node:tls';
import { Cluster, Redis, type RedisOptions } from 'ioredis';
import { at } from '../../core/collections.ts';
import { messageOf, Outage } from '../../core/errors.ts';
import type { Node, RedisAddress } from './settings.ts';

/** Reaches one server, a cluster, or the primary that sentinels name. */

export type Client = Redis | Cluster;

export interface Servers {
  readonly client: Client;
  /** Between them, they have every key. */
  primaries(): Redis[];
  /** @throws Outage if another server has taken over, so that what this one answered may not last. */
  confirm?(): Promise<void>;
  close(): void;
}

export interface Access extends RedisAddress {
  readonly password: string | undefined;
  readonly tls: ConnectionOptions | undefined;
}

const CONNECT_TIMEOUT_MS = 5000;
/** Shorter, so that a silent sentinel leaves time to ask the next. */
const SENTINEL_TIMEOUT_MS = 1500;

const OPTIONS = {
  protocol: 2,
  enableReadyCheck: false,
  disableClientInfo: true,
  connectTimeout: CONNECT_TIMEOUT_MS,
  commandTimeout: 300_000,
} as const satisfies RedisOptions;

export async function openServers(access: Access): Promise<Servers> {
  if (access.isCluster) return openCluster(access);
  return access.sentinel ? openBySentinel(access, access.sentinel) : openServer(at(access.nodes, 0), access);
}

async function openServer(node: Node, access: Access): Promise<Servers> {
  const client = await connect({ ...node, tls: access.tls }, async (opened) => {
    // Left to the driver, a refused SELECT is only an event, and rows would go to database 0.
    await signIn(opened, access);
    if (access.databaseNumber !== 0) await opened.select(access.databaseNumber);
  });
  return { client, primaries: () => [client], close: () => client.disconnect() };
}

async function connect(options: RedisOptions, prepare: (client: Redis) => Promise<unknown>): Promise<Redis> {
  const client = new Redis({
    ...OPTIONS,
    ...options,
    lazyConnect: true,
    enableOfflineQueue: false,
    retryStrategy: () => null,
  });
  let cause: unknown;
  client.on('error', (error) => {
    cause = error;
  });
  try {
    await client.connect();
    client.stream.unref();
    await prepare(client);
    return client;
  } catch (error) {
    client.disconnect();
    throw cause ?? error;
  }
}

async function firstAnswering(
  { nodes, tls }: Access,
  options: RedisOptions,
  prepare: (client: Redis) => Promise<unknown>,
): Promise<Redis> {
  let failure: unknown;
  for (const node of nodes) {
    try {
      return await connect({ ...node, ...options, tls }, prepare);
    } catch (error) {
      failure = error;
    }
  }
  throw failure;
}

async function signIn(client: Redis, { user, password }: Access): Promise<void> {
  if (password) await client.call('auth', ...(user ? [user] : []), password);
}

async function openCluster(access: Access): Promise<Servers> {
  const { nodes, user, password, tls } = access;
  // The driver says only that it found no slots, and not why.
  const seed = await firstAnswering(access, {}, (node) =>
    signIn(node, access).then(() => node.cluster('SLOTS')),
  );
  seed.disconnect();
  const client = new Cluster([...nodes], {
    redisOptions: { ...OPTIONS, username: user, password, tls },
    lazyConnect: true,
    enableReadyCheck: false,
    enableOfflineQueue: false,
    clusterRetryStrategy: () => null,
    slotsRefreshTimeout: CONNECT_TIMEOUT_MS,
    retryDelayOnFailover: 10,
    // The certificate is for the name, and not for its address.
    dnsLookup: (host, resolved) => resolved(null, host),
  });
  client.on('error', () => {});
  client.on('+node', (node: Redis) => node.on('connect', () => node.stream.unref()));
  try {
    await client.connect();
    return { client, primaries: () => client.nodes('master'), close: () => client.disconnect() };
  } catch (error) {
    client.disconnect();
    throw error;
  }
}

/**
 * A primary that has been replaced takes writes for some seconds more, and then drops them. The driver would listen for
 * the sentinels' news, which a frozen function misses. So they are asked after each call.
 */
async function openBySentinel(access: Access, name: string): Promise<Servers> {
  const sentinel = await firstSentinel(access, name);
  try {
    const primary = await primaryOf(sentinel, name);
    const servers = await openServer(primary, access);
    return {
      ...servers,
      async confirm() {
        const { host, port } = await primaryOf(sentinel, name);
        if (host === primary.host && port === primary.port) return;
        throw new Outage('REDIS_FAILOVER', `Another server has become the primary "${name}".`, {
          transient: true,
        });
      },
      close() {
        servers.close();
        sentinel.disconnect();
      },
    };
  } catch (error) {
    sentinel.disconnect();
    throw error;
  }
}

/** Sentinels often have no password although their servers do, so one is given only if they ask. */
function firstSentinel(access: Access, name: string): Promise<Redis> {
  const limits = { connectTimeout: SENTINEL_TIMEOUT_MS, commandTimeout: SENTINEL_TIMEOUT_MS };
  const prepare = async (client: Redis): Promise<Node> => {
    await client
      .ping()
      .catch((error: unknown) =>
        messageOf(error).startsWith('NOAUTH') ? signIn(client, access) : Promise.reject(error),
      );
    return primaryOf(client, name);
  };
  return firstAnswering(access, limits, prepare);
}

async function primaryOf(sentinel: Redis, name: string): Promise<Node> {
  const reply = (await sentinel.call('sentinel', 'get-master-addr-by-name', name)) as [string, string] | null;
  if (reply) return { host: reply[0], port: Number(reply[1]) };
  throw new Outage('REDIS_NO_PRIMARY', `The sentinels know no primary "${name}". Check the URL's sentinel.`, {
    storeDown: true,
  });
}
