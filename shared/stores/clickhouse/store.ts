import { Misfit, Outage, Overload } from '../../core/errors.ts';
import type { Secrets } from '../../core/ports.ts';
import type { Instance } from '../../spec/instance.ts';
import type { Store } from '../connector.ts';
import { HttpClient, Password } from '../network/http-client.ts';
import { readAddress } from './settings.ts';
import { ClickHouseSink } from './sink.ts';
import type { Execute } from './table.ts';

const LIMITS = { maxConnections: 4, connectTimeoutMs: 5000, timeoutMs: 60_000, maxReplyBytes: 256_000_000 };
// Without these, an error could follow a status of 200, and a Distributed table would only queue the rows.
const QUERY_SETTINGS = { wait_end_of_query: '1', insert_distributed_sync: '1' };

const SIGN_IN_CODES = [192, 193, 194, 516];
const NO_DATABASE = 81;
const ACCESS_DENIED = 497;
/** The user is read-only, or has a constraint on a setting. */
const NOT_ALLOWED = [164, 452];
/** Memory limit, too many partitions in one insert, a violated constraint, a view's `throwIf`, uneven arrays of a Nested. */
const CAUSED_BY_ROWS = [241, 252, 469, 395, 190];
/** Another writer has just added the same column. */
const COLUMN_EXISTS = [15, 44];

export function openClickHouse(instance: Instance, database: string, secrets: Secrets): Store {
  const title = `clickhouse.${instance.name}.${database}`;
  const { url, user = 'default' } = readAddress(instance);
  const client = new HttpClient({
    title,
    url,
    certificateAuthority: instance.certificateAuthority,
    ...LIMITS,
  });
  const password = new Password(instance, secrets);
  const path = `${url.pathname}?${new URLSearchParams({ database, ...QUERY_SETTINGS })}`;
  const execute: Execute = async (sql, rows) => {
    const body = rows ? Buffer.concat([Buffer.from(`${sql}\n`), rows]) : sql;
    const reply = await client.send({ method: 'POST', path, headers: await password.headerFor(user), body });
    if (reply.isCut) throw new Overload('REPLY_TOO_LARGE', `${title} sent over 256 MB at once.`);
    if (reply.status === 200) return reply.body;
    password.forget();
    throw replyOutage(reply.status, String(reply.body), title);
  };
  return {
    sink: (target) => new ClickHouseSink(target, execute),
    ping: async () => void (await execute('select 1')),
    close: async () => client.close(),
  };
}

/** ClickHouse's own words can quote a row, so only its code is in the message. */
function replyOutage(status: number, detail: string, store: string): Outage {
  const code = Number(/^Code: (\d+)/.exec(detail)?.[1]);
  if (status === 401 || SIGN_IN_CODES.includes(code)) {
    const message = `${store} refused the sign-in. Check the instance's user and its password's secret.`;
    return new Outage('SIGN_IN', message, { detail, transient: true, storeDown: true });
  }
  if (code === NO_DATABASE)
    return new Misfit('MISSING_DATABASE', `${store} does not exist. Create the database.`);
  if (code === ACCESS_DENIED)
    return new Misfit('ACCESS_DENIED', `The user of ${store} lacks a right on the table. Grant it.`, {
      detail,
    });
  if (NOT_ALLOWED.includes(code)) {
    const fix =
      'Let it write, and change insert_distributed_sync, select_sequential_consistency and insert_deduplication_token.';
    return new Misfit('ACCESS_DENIED', `The settings profile of the user of ${store} is too strict. ${fix}`, {
      detail,
    });
  }
  const what = code ? `error ${code}` : `status ${status}`;
  return new Outage('CLICKHOUSE_ERROR', `${store} answered with ${what}. The parked batch has its message.`, {
    detail,
    mayBeRows: CAUSED_BY_ROWS.includes(code),
    transient: COLUMN_EXISTS.includes(code),
    storeDown: !code && status >= 500,
  });
}
