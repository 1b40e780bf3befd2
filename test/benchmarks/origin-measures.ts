/** How fast a table is loaded from its origin and audited against it, and whether memory grows with its rows. */
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ORDERS } from '../support/messages.ts';
import { timedCommand } from './command.ts';

const FILL = (table, rows) => `
  create table ${table} (id bigint primary key, customer_id int, status text, total numeric(14, 2), quantity int,
    note text, is_gift boolean, placed_at timestamp);
  insert into ${table} select id, id % 50000, 'status ' || id % 5, id * 1.37, id % 9, md5(id::text), id % 2 = 0,
    timestamp '2026-01-01' + id * interval '1.001 seconds' from generate_series(1, ${rows}) id`;

/** Gives the load's figures, and the audit as a contender. An audit that is not clean ends with status 1, which throws. */
async function loaded(bench, rows) {
  const [origin, copy] = [`origin_${rows}`, `copy_${rows}`];
  const [manifest, data] = ['json', 'data'].map((ending) => join(bench.folder, `${origin}.${ending}`));
  const parts = {
    sources: [{ namespace: ORDERS, format: 'debezium', origin: `postgresql.dw.postgres.${origin}` }],
    flows: [
      {
        name: 'orders',
        source: ORDERS,
        sink: { namespace: `postgresql.dw.postgres.${copy}`, keys: ['id'], createTable: true },
      },
      { name: 'backup', kind: 'backup', source: ORDERS },
    ],
    jobs: [
      { name: 'load', flow: 'orders', read: 'origin' },
      { name: 'audit', flow: 'orders', read: 'origin', verify: true },
    ],
  };
  writeFileSync(manifest, JSON.stringify(bench.manifest(parts)));
  await bench.client.query(FILL(origin, rows));
  await bench.client.query(`vacuum analyze ${origin}`);
  const job = (name) => timedCommand(['run', manifest, '--job', name, '--data', data]);
  const load = await job('load');
  await bench.client.query(`vacuum analyze ${copy}`);
  const equal = `select count(*)::int from ${origin} natural join ${copy}`;
  assert.equal((await bench.client.query(equal)).rows[0].count, rows, 'The load left a wrong table.');
  return { load, audit: () => job('audit') };
}

async function origin(bench) {
  const [few, many] = [bench.changes * 0.4, bench.changes * 4];
  const [small, large] = [await loaded(bench, few), await loaded(bench, many)];
  const audits = await bench.medians({ few: small.audit, many: large.audit }, { warmUps: 0 });
  return {
    figures: {
      [`Load of ${few} rows`]: small.load,
      [`Load of ${many} rows`]: large.load,
      [`Audit of ${few} rows`]: audits.few,
      [`Audit of ${many} rows`]: audits.many,
    },
    ratios: [
      { name: 'Thousands of rows audited a second', value: many / audits.many.seconds / 1000, atLeast: 50 },
      {
        name: 'Peak memory of an audit at ten times the rows',
        value: audits.many.peakMb / audits.few.peakMb,
        atMost: 1.25,
      },
    ],
  };
}

export const ORIGIN_MEASURES = { origin };
