import type { Secrets } from '../../core/ports.ts';
import type { Instance } from '../../spec/instance.ts';
import type { Store } from '../connector.ts';
import { Pool } from '../sql/pool.ts';
import { sqlSinkSettings } from '../sql/settings.ts';
import { SqlSink } from '../sql/sink.ts';
import { Client } from './client.ts';
import { mysqlOutage } from './errors.ts';
import { mysqlLookup } from './lookup.ts';
import { mysqlOrigin } from './origin.ts';
import { mysqlSession } from './session.ts';
import { readAddress } from './settings.ts';

export function openMysql(instance: Instance, database: string, secrets: Secrets): Store {
  const address = readAddress(instance);
  const name = `${instance.system}.${instance.name}.${database}`;
  const pool = new Pool<Client>({
    // The password is asked for at each new connection, so a rotation needs no restart.
    open: async () =>
      Client.open(address, database, instance.password && (await secrets.read(instance.password.secret))),
    begin: (client, access) =>
      client.run(access === 'read' ? 'start transaction read only' : 'start transaction'),
    outage: (error, isConnecting) => mysqlOutage(error, name, isConnecting),
  });
  return {
    sink: (target) =>
      new SqlSink(target, sqlSinkSettings.parse(target.settings), (access, work) =>
        pool.transaction(access, (client) => work(mysqlSession(client))),
      ),
    lookup: (target) => mysqlLookup(target, pool),
    origin: mysqlOrigin(pool),
    ping: async () => void (await pool.transaction('read', (client) => client.run('select 1'))),
    close: async () => pool.close(),
  };
}
