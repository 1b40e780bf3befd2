import pLimit from 'p-limit';
import { type Outage, ReadOnlyServer } from '../../core/errors.ts';

type Access = 'read' | 'write';

export interface PooledClient {
  /** An idle connection does not keep the process alive. */
  setBusy(isBusy: boolean): void;
  end(outcome: 'commit' | 'rollback'): Promise<unknown>;
  destroy(): void;
}

export interface Driver<Client> {
  open(): Promise<Client>;
  /** Absent if the first statement begins a transaction. */
  begin?(client: Client, access: Access): Promise<unknown>;
  outage(error: unknown, isConnecting: boolean): Outage;
}

const MAX_CONNECTIONS = 4;

/** A few connections, kept between batches, each lent for one transaction at a time. */
export class Pool<Client extends PooledClient> {
  readonly #driver: Driver<Client>;
  readonly #queue = pLimit(MAX_CONNECTIONS);
  readonly #idle: Client[] = [];
  #isClosed = false;

  constructor(driver: Driver<Client>) {
    this.#driver = driver;
  }

  transaction<Result>(access: Access, work: (client: Client) => Promise<Result>): Promise<Result> {
    return this.#queue(async () => {
      let client = this.#idle.pop();
      try {
        client ??= await this.#driver.open();
        client.setBusy(true);
        await this.#driver.begin?.(client, access);
        const result = await work(client);
        await client.end(access === 'read' ? 'rollback' : 'commit');
        this.#release(client);
        return result;
      } catch (error) {
        const outage = this.#driver.outage(error, client === undefined);
        // If one connection went stale, so did the others.
        const isStale = outage.storeDown || outage instanceof ReadOnlyServer;
        if (isStale) this.#dropIdle();
        if (client) await this.#abandon(client, isStale);
        throw outage;
      }
    });
  }

  close(): void {
    this.#isClosed = true;
    this.#dropIdle();
  }

  #dropIdle(): void {
    for (const client of this.#idle.splice(0)) client.destroy();
  }

  async #abandon(client: Client, isBroken: boolean): Promise<void> {
    if (isBroken) return client.destroy();
    await client.end('rollback').then(
      () => this.#release(client),
      () => client.destroy(),
    );
  }

  #release(client: Client): void {
    client.setBusy(false);
    this.#idle.push(client);
    if (this.#isClosed) this.#dropIdle();
  }
}
