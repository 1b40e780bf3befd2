import type { Secrets } from '../../core/ports.ts';
import type { Instance } from '../../spec/instance.ts';
import type { Store } from '../connector.ts';
import type { Lookup, LookupTarget } from '../lookup.ts';
import type { Sink, SinkTarget } from '../sink.ts';
import { Pool } from '../sql/pool.ts';
import { sqlSinkSettings } from '../sql/settings.ts';
import { SqlSink } from '../sql/sink.ts';
import { Client } from './client.ts';
import { mysqlOutage } from './errors.ts';
import { MysqlLookup } from './lookup.ts';
import { mysqlSession } from './session.ts';
import { readAddress } from './settings.ts';

export class MysqlStore implements Store {
  readonly #pool: Pool<Client>;

  constructor(instance: Instance, database: string, secrets: Secrets) {
    const address = readAddress(instance);
    const name = `${instance.system}.${instance.name}.${database}`;
    this.#pool = new Pool({
      // The password is asked for at each new connection, so a rotation needs no restart.
      open: async () =>
        Client.open(address, database, instance.password && (await secrets.read(instance.password.secret))),
      begin: (client, access) =>
        client.run(access === 'read' ? 'start transaction read only' : 'start transaction'),
      outage: (error, isConnecting) => mysqlOutage(error, name, isConnecting),
    });
  }

  sink(target: SinkTarget): Sink {
    return new SqlSink(target, sqlSinkSettings.parse(target.settings), (access, work) =>
      this.#pool.transaction(access, (client) => work(mysqlSession(client))),
    );
  }

  lookup(target: LookupTarget): Lookup {
    return new MysqlLookup(target, (work) => this.#pool.transaction('read', work));
  }

  async ping(): Promise<void> {
    await this.#pool.transaction('read', (client) => client.run('select 1'));
  }

  async close(): Promise<void> {
    this.#pool.close();
  }
}
