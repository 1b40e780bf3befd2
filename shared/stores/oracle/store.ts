import type { Secrets } from '../../core/ports.ts';
import type { Instance } from '../../spec/instance.ts';
import type { Store } from '../connector.ts';
import { Pool } from '../sql/pool.ts';
import { SqlSink } from '../sql/sink.ts';
import { Client } from './client.ts';
import { oracleOutage } from './errors.ts';
import { oracleLookup } from './lookup.ts';
import { foldName } from './names.ts';
import { oracleSession } from './session.ts';
import { oracleSinkSettings, readAddress } from './settings.ts';

export function openOracle(instance: Instance, database: string, secrets: Secrets): Store {
  const address = readAddress(instance);
  const name = `${instance.system}.${instance.name}.${database}`;
  const schema = foldName(database);
  const pool = new Pool<Client>({
    // The password is asked for at each new connection, so a rotation needs no restart.
    open: async () =>
      Client.open(address, schema, instance.password && (await secrets.read(instance.password.secret))),
    outage: (error, isConnecting) => oracleOutage(error, name, isConnecting),
  });
  return {
    sink(target) {
      const settings = oracleSinkSettings.parse(target.settings);
      return new SqlSink(target, settings, (access, work) =>
        pool.transaction(access, (client) => work(oracleSession(client, settings))),
      );
    },
    lookup: (target) => oracleLookup(target, pool),
    ping: async () => void (await pool.transaction('read', (client) => client.run('select 1 from dual'))),
    close: async () => pool.close(),
  };
}
