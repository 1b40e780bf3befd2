import { json } from './changes.ts';
import { query, uniqueName } from './database.ts';
import { ORDERS } from './messages.ts';
import { openPlatform } from './platform.ts';

/** A schema in this run's Postgres that stands for a source database, and Debezium's messages of what is done to it. */
export async function openOrigin(tables) {
  const schema = uniqueName('o');
  await query(`create schema ${schema}`);
  const run = (sql) => query(`set local search_path = ${schema}; ${sql}`);
  await run(tables);
  return {
    schema,
    run,
    /** Carries out a statement on one row, and gives its message, which a test may send late or never. */
    async change(table, op, sql) {
      const [[lsn]] = await run("select pg_current_wal_insert_lsn() - '0/0'");
      const [[text, timeMs]] = await run(
        `${sql} returning to_json(${table}), (extract(epoch from clock_timestamp()) * 1000)::bigint`,
      );
      const row = JSON.parse(text);
      const source = {
        connector: 'postgresql',
        db: 'postgres',
        schema,
        table,
        lsn: `#${lsn}`,
        ts_ms: `#${timeMs}`,
      };
      const value = json({
        op,
        source,
        before: op === 'd' ? { id: row.id } : null,
        after: op === 'd' ? null : row,
      });
      return { key: json({ id: row.id }), value, timestamp: Number(timeMs) };
    },
  };
}

/** The Flow "orders" from Debezium, whose origin has the orders 1 to `rows`, none of which has been streamed. */
export async function openAudited({ rows = 3, source = {}, ...settings } = {}) {
  const origin = await openOrigin(`
    create table orders (id int primary key, name text, total int);
    insert into orders select id, 'n' || id, id * 10 from generate_series(1, ${rows}) id`);
  const declared = {
    namespace: ORDERS,
    format: 'debezium',
    origin: 'postgresql.dw.postgres.orders',
    originSchema: origin.schema,
  };
  const platform = await openPlatform({
    columns: 'id int primary key, name text, total int',
    sources: [{ ...declared, ...source }],
    ...settings,
  });
  platform.clock.nowMs = Date.now();
  return {
    ...platform,
    origin,
    change: (op, sql) => origin.change('orders', op, sql),
    tamper: (sql) => query(sql.replaceAll('SINK', platform.name)),
    live: () => query(`select id, name, total from ${platform.name} where ums_active_ = 1 order by 1`),
    truth: () => origin.run('select id, name, total from orders order by 1'),
    load: (job) => platform.runJob({ read: 'origin', ...job }),
    audit: (job) => platform.runJob({ read: 'origin', verify: true, ...job }),
    mend: (job) => platform.runJob({ read: 'origin', repair: true, ...job }),
  };
}

/** The findings that are not zero. */
export function found({ error, verification }) {
  if (error) throw new Error(error);
  return Object.fromEntries(Object.entries(verification.keys).filter(([, count]) => count !== 0));
}
