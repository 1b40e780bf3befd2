import type { Secrets } from '../../core/ports.ts';
import type { Instance } from '../../spec/instance.ts';
import type { Store } from '../connector.ts';
import type { Lookup, LookupTarget } from '../lookup.ts';
import type { Sink, SinkTarget } from '../sink.ts';
import { Pool } from '../sql/pool.ts';
import { SqlSink } from '../sql/sink.ts';
import { Client } from './client.ts';
import { oracleOutage } from './errors.ts';
import { OracleLookup } from './lookup.ts';
import { foldName } from './names.ts';
import { oracleSession } from './session.ts';
import { oracleSinkSettings, readAddress } from './settings.ts';

export class OracleStore implements Store {
  readonly #pool: Pool<Client>;

  constructor(instance: Instance, database: string, secrets: Secrets) {
    const address = readAddress(instance);
    const name = `${instance.system}.${instance.name}.${database}`;
    this.#pool = new Pool({
      // The password is asked for at each new connection, so a rotation needs no restart.
      open: async () =>
        Client.open(
          address,
          foldName(database),
          instance.password && (await secrets.read(instance.password.secret)),
        ),
      outage: (error, isConnecting) => oracleOutage(error, name, isConnecting),
    });
  }

  sink(target: SinkTarget): Sink {
    const settings = oracleSinkSettings.parse(target.settings);
    return new SqlSink(target, settings, (access, work) =>
      this.#pool.transaction(access, (client) => work(oracleSession(client, settings))),
    );
  }

  lookup(target: LookupTarget): Lookup {
    return new OracleLookup(target, (work) => this.#pool.transaction('read', work));
  }

  async ping(): Promise<void> {
    await this.#pool.transaction('read', (client) => client.run('select 1 from dual'));
  }

  async close(): Promise<void> {
    this.#pool.close();
  }
}
