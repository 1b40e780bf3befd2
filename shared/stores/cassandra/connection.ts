import { auth, Client, policies, type QueryOptions, types } from 'cassandra-driver';
import pLimit from 'p-limit';
import { Outage } from '../../core/errors.ts';
import type { Secrets } from '../../core/ports.ts';
import type { Instance } from '../../spec/instance.ts';
import { clusterTls } from '../network/cluster-tls.ts';
import { outageOf } from './errors.ts';
import { readAddress } from './settings.ts';

const CONCURRENT_STATEMENTS = 48;

export interface Statement {
  readonly query: string;
  readonly params: readonly unknown[];
}

/** The driver's session. It is opened again, with the current password, once no node answers. */
export class CassandraConnection {
  readonly #instance: Instance;
  readonly #secrets: Secrets;
  #client: Promise<Client> | undefined;

  constructor(instance: Instance, secrets: Secrets) {
    this.#instance = instance;
    this.#secrets = secrets;
  }

  /** @throws Outage */
  execute({ query, params }: Statement, options: QueryOptions = {}): Promise<types.ResultSet> {
    return this.#use((client) => client.execute(query, [...params], options));
  }

  /** The statements have to be of one partition, and then all of them apply or none. @throws Outage */
  batch(statements: readonly Statement[]): Promise<types.ResultSet> {
    return this.#use((client) => client.batch([...statements] as { query: string }[], { logged: false }));
  }

  async close(): Promise<void> {
    const opening = this.#client;
    this.#client = undefined;
    await opening?.then((client) => client.shutdown()).catch(() => {});
  }

  async #use<Result>(work: (client: Client) => Promise<Result>): Promise<Result> {
    this.#client ??= this.#open();
    const opening = this.#client;
    try {
      return await work(await opening);
    } catch (error) {
      const outage = outageOf(error, `cassandra.${this.#instance.name}`);
      if (outage.storeDown && this.#client === opening) await this.close();
      throw outage;
    }
  }

  async #open(): Promise<Client> {
    const { hosts, port, user, usesTls, datacenter } = readAddress(this.#instance);
    const secret = this.#instance.password?.secret;
    const { DCAwareRoundRobinPolicy, RoundRobinPolicy, TokenAwarePolicy } = policies.loadBalancing;
    const client = new Client({
      contactPoints: [...hosts],
      protocolOptions: { port },
      sslOptions: usesTls ? clusterTls(this.#instance, hosts) : undefined,
      authProvider:
        user && secret ? new auth.PlainTextAuthProvider(user, await this.#secrets.read(secret)) : undefined,
      policies: {
        loadBalancing: new TokenAwarePolicy(
          datacenter ? new DCAwareRoundRobinPolicy(datacenter) : new RoundRobinPolicy(),
        ),
      },
      queryOptions: {
        prepare: true,
        consistency: types.consistencies.localQuorum,
        serialConsistency: types.consistencies.localSerial,
      },
      encoding: { map: Map, useBigIntAsLong: true, useBigIntAsVarint: true },
      monitorReporting: { enabled: false },
    });
    try {
      await client.connect();
      if (!datacenter) requireOneDatacenter(client);
      return client;
    } catch (error) {
      await client.shutdown();
      throw error;
    }
  }
}

/** A transaction is atomic only among the writers of one datacenter. */
function requireOneDatacenter({ hosts }: Client): void {
  const names = [...new Set(hosts.values().map(({ datacenter }) => datacenter))];
  if (names.length === 1) return;
  const message = `The cluster has the datacenters ${names.join(', ')}. Add ?datacenter=NAME to the instance's URL.`;
  throw new Outage('CASSANDRA_DATACENTER', message, { storeDown: true });
}

/** Each row is a request of its own. After a failure, those that have not begun are not sent. */
export async function inParallel<Item, Result>(
  items: readonly Item[],
  work: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  const limit = pLimit(CONCURRENT_STATEMENTS);
  try {
    return await limit.map(items, work);
  } finally {
    limit.clearQueue();
  }
}
