/** How the cost of a mirror grows with its tables. */
import assert from 'node:assert/strict';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { postgres } from '../support/log-events.ts';
import { timedCommand } from './command.ts';
import { timeRatio } from './report.ts';

const [CHANGES, KEYS, IN_A_ROW] = [200, 50, 20];
const SOURCE = 'kafka.local.shop.*';
const range = (count) => Array.from({ length: count }, (_, index) => index);

/** As `kcat -J` writes them. Each table has columns of its own, and they take turns. */
function linesFor(tables) {
  const lineOf = (table, offset) => {
    const [name, id] = [`t${table}`, offset % KEYS];
    const payload = postgres(
      offset < KEYS ? 'c' : 'u',
      offset + 1,
      { id, [`n${table}`]: offset, note: `row ${id}` },
      { at: offset, table: name, schema: 'public' },
    );
    return JSON.stringify({
      topic: `shop.public.${name}`,
      partition: 0,
      offset,
      ts: 1,
      key: JSON.stringify({ id }),
      payload,
    });
  };
  return range(CHANGES / IN_A_ROW).flatMap((turn) =>
    range(tables).flatMap((table) => range(IN_A_ROW).map((index) => lineOf(table, turn * IN_A_ROW + index))),
  );
}

function contendersFor(bench, tables, connections) {
  const [manifest, input, data] = ['json', 'jsonl', 'data'].map((ending) =>
    join(bench.folder, `mirror-${tables}.${ending}`),
  );
  const schema = `mirror_${tables}`;
  const sink = { namespace: 'postgresql.dw.postgres.*', schema, createTable: true };
  const parts = {
    sources: [{ namespace: SOURCE, topic: 'shop.public.*', format: 'debezium' }],
    flows: [
      { name: 'mirror', source: SOURCE, sink },
      { name: 'backup', kind: 'backup', source: SOURCE },
    ],
    jobs: [{ name: 'verify', flow: 'mirror', verify: true }],
  };
  writeFileSync(manifest, JSON.stringify(bench.manifest(parts)));
  writeFileSync(input, linesFor(tables).join('\n'));
  return {
    async [`${tables} tables`]() {
      rmSync(data, { recursive: true, force: true });
      await bench.client.query(`drop schema if exists ${schema} cascade; create schema ${schema}`);
      const watching = setInterval(
        async () => connections.push((await bench.client.query(OPEN_CONNECTIONS)).rowCount),
        200,
      );
      const result = await timedCommand(['run', manifest, '--input', input, '--data', data]).finally(() =>
        clearInterval(watching),
      );
      const newest = range(tables).map(
        (table) => `select id from ${schema}.t${table} where n${table} = id + ${CHANGES - KEYS}`,
      );
      assert.equal(
        (await bench.client.query(newest.join(' union all '))).rowCount,
        tables * KEYS,
        'The mirror left a wrong table.',
      );
      return result;
    },
    [`a verify of ${tables}`]: () => timedCommand(['run', manifest, '--job', 'verify', '--data', data]),
  };
}

const OPEN_CONNECTIONS = "select 1 from pg_stat_activity where application_name = 'wormhole'";

export const MIRROR_MEASURES = {
  async mirror(bench) {
    const connections = [];
    const figures = await bench.medians({
      ...contendersFor(bench, 60, connections),
      ...contendersFor(bench, 600, connections),
    });
    const ratios = [
      timeRatio(figures, '600 tables', '60 tables', 11),
      timeRatio(figures, 'a verify of 600', 'a verify of 60', 11),
    ];
    return {
      figures,
      ratios: [...ratios, { name: 'Connections at once', value: Math.max(...connections), atMost: 4 }],
    };
  },
};
