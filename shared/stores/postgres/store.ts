import pLimit from 'p-limit';
import pg from 'pg';
import { Outage, ReadOnlyServer } from '../../core/errors.ts';
import type { Secrets } from '../../core/ports.ts';
import type { Instance } from '../../spec/instance.ts';
import type { Store } from '../connector.ts';
import { postgresOutage } from './errors.ts';
import { endFrozenWriters } from './frozen-writers.ts';
import { PostgresLookup } from './lookup.ts';
import { postgresOrigin } from './origin.ts';
import { LOCK_TIMEOUT_MS, readAddress } from './settings.ts';
import { PostgresSink, type Transaction } from './sink.ts';
import { postgresViewState } from './view-state.ts';

/** Lambda runs up to one process per partition, and each of them has a pool. */
const MAX_CONNECTIONS = 4;
const LOCK_TIMEOUT = 'POSTGRES_55P03';
const CONNECT_TIMEOUT_MS = 5000;
const STATEMENT_TIMEOUT_MS = 60_000;

// Settings are local to the transaction, so that they are safe behind PgBouncer or RDS Proxy.
const BEGIN = `
  begin isolation level read committed;
  set local lock_timeout = ${LOCK_TIMEOUT_MS};
  set local statement_timeout = ${STATEMENT_TIMEOUT_MS};
  set local idle_in_transaction_session_timeout = ${STATEMENT_TIMEOUT_MS};
  set constraints all immediate`;

export function openPostgres(instance: Instance, database: string, secrets: Secrets): Store {
  const name = `${instance.system}.${instance.name}.${database}`;
  const pool = new pg.Pool({
    ...readAddress(instance),
    database,
    // Asked for at each new connection, so a rotated password needs no restart.
    password: () => readPassword(instance, secrets),
    application_name: 'wormhole',
    max: MAX_CONNECTIONS,
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    query_timeout: STATEMENT_TIMEOUT_MS + CONNECT_TIMEOUT_MS,
    keepAlive: true,
    allowExitOnIdle: true,
  });
  // A connection that breaks emits an error besides failing its query, and that would end the process.
  pool.on('error', () => {});
  pool.on('connect', (client) => client.on('error', () => {}));

  // The pool would count waiting for a busy connection as a connection timeout, so the queue is here.
  const queue = pLimit(MAX_CONNECTIONS);
  const transaction: Transaction = (access, work) =>
    queue(async () => {
      let client: pg.PoolClient | undefined;
      try {
        client = await pool.connect();
        await client.query(access === 'read' ? `${BEGIN}; set transaction read only` : BEGIN);
        const result = await work(client);
        // Rolling back also undoes any setting that a lookup's query has changed.
        await client.query(access === 'read' ? 'rollback' : 'commit');
        client.release();
        return result;
      } catch (error) {
        const outage = postgresOutage(error, name, { connecting: client === undefined });
        if (client) await abandon(client, outage);
        const isFreed = outage.code === LOCK_TIMEOUT && (await endFrozenWriters(pool));
        throw isFreed ? new Outage(outage.code, outage.message, { transient: true }) : outage;
      }
    });

  return {
    sink: (target) => new PostgresSink(target, transaction),
    lookup: (target) => new PostgresLookup(target, transaction),
    origin: postgresOrigin(transaction),
    viewState: (view) => postgresViewState(view, transaction),
    ping: async () => void (await transaction('read', (client) => client.query('select 1'))),
    close: () => pool.end(),
  };
}

async function abandon(client: pg.PoolClient, outage: Outage): Promise<void> {
  // Closing the connection also rolls back, and does not wait for a server that has stopped answering.
  if (outage.storeDown || outage instanceof ReadOnlyServer) return client.release(true);
  await client.query('rollback').then(
    () => client.release(),
    () => client.release(true),
  );
}

async function readPassword(instance: Instance, secrets: Secrets): Promise<string> {
  if (instance.password) return secrets.read(instance.password.secret);
  const fix = `Give the instance "${instance.name}" a password: { secret: NAME }.`;
  throw new Outage('NO_PASSWORD', `Postgres asks for a password. ${fix}`, { storeDown: true });
}
