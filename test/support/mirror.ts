import { inject } from 'vitest';
import { defineFlows } from '../../shared/control/manifest/define-flows.ts';
import { addCounts, zeroCounts } from '../../shared/engine/counts.ts';
import { flowStatuses } from '../../shared/runners/monitoring/status.ts';
import { DeadLetters } from '../../shared/runners/recovery/dead-letters.ts';
import { json } from './changes.ts';
import { query, uniqueName } from './database.ts';
import { postgres } from './log-events.ts';
import { openPlatform } from './platform.ts';
import { checkedCounts } from './stream.ts';

export const SHOP = 'kafka.local.shop.*';
export const WIDE_SOURCE = { namespace: SHOP, topic: 'shop.*', format: 'debezium' };

/** A record of Debezium's, on its table's own topic. Its time follows its position unless `at` is given. */
export function change(table, op, lsn, row, { keys = ['id'], schema = 'public', ...more } = {}) {
  return {
    topic: `shop.${schema}.${table}`,
    key: keys && row && json(Object.fromEntries(keys.map((key) => [key, row[key]]))),
    value: postgres(op, lsn, row, { at: lsn, table, schema, ...more }),
  };
}

/** The Flow "orders" as a mirror into a Postgres schema of its own, with a wildcard backup. */
export async function openMirror({ sources = [WIDE_SOURCE], sink, ...flow } = {}) {
  const schema = uniqueName('s');
  await query(`create schema ${schema}`, inject('postgresUrl'));
  const platform = await openPlatform({
    sources,
    source: SHOP,
    sink: {
      namespace: 'postgresql.dw.postgres.*',
      keys: [],
      schema,
      createTable: true,
      evolve: true,
      ...sink,
    },
    backups: [{ name: 'backup', kind: 'backup', source: SHOP }],
    ...flow,
  });
  return {
    ...platform,
    schema,
    /** Sends one batch, and gives the counts of each table. The mirror's own are under "". */
    async write(...messages) {
      const totals = {};
      for (const { flow: name, table = '', counts } of (await platform.send(...messages)).report.flows) {
        if (name !== 'orders') continue;
        totals[table] ??= zeroCounts();
        addCounts(totals[table], counts);
      }
      return Object.fromEntries(
        Object.entries(totals).map(([table, counts]) => [table, checkedCounts(counts)]),
      );
    },
    live: (table, columns = 'id') =>
      query(`select ${columns} from ${schema}."${table}" where ums_active_ = 1 order by 1`),
    tables: async () =>
      (await query(`select tablename from pg_tables where schemaname = '${schema}'`)).flat().sort(),
    columns: (table) =>
      query(
        `select column_name, data_type from information_schema.columns where table_schema = '${schema}' and table_name = '${table}' and column_name not like 'ums%' order by ordinal_position`,
      ),
    status: async () =>
      (await flowStatuses(defineFlows(platform.manifest()), platform.ports, { maySee: () => true }))[0],
    lettersOf: (table) => new DeadLetters(platform.objects, 'shop', 'orders', platform.clock, table),
    /** Past any wait between tries. */
    drain() {
      platform.clock.nowMs += 600_000;
      return platform.drain();
    },
  };
}
