import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, inject, test } from 'vitest';
import { capturedRecords } from '../../cli/input/captured-records.ts';
import { linesOf, postgresAt } from '../cdc/databases.ts';
import { query } from '../support/database.ts';
import { ORDERS } from '../support/messages.ts';
import { openPlatform } from '../support/platform.ts';
import { seededRandom } from '../support/random.ts';

/** Messages of real Debezium connectors, which `npm run record:debezium` writes. */

const read = (name) => readFileSync(join(import.meta.dirname, 'fixtures/debezium', name), 'utf8');

const RECORDINGS = ['postgres', 'mysql'].flatMap((system) => {
  const lines = read(`${system}.jsonl`).trimEnd().split('\n');
  const records = lines.flatMap((line) => capturedRecords(Buffer.from(line)));
  return Object.entries(JSON.parse(read(`${system}.tables.json`))).map(([table, { topic, rows }]) => ({
    system,
    table,
    topic,
    rows,
    records: records.filter((record) => record.topic === topic),
  }));
});

describe.each(RECORDINGS)("$system's $table", ({ table, topic, rows, records }) => {
  async function open() {
    const sources = [{ namespace: ORDERS, format: 'debezium', topic, table }];
    const platform = await openPlatform({ sources, sink: { evolve: true } });
    const select = `select * from ${platform.name} where ums_active_ = 1`;
    return { ...platform, live: async () => linesOf(await postgresAt(inject('postgresUrl')).rows(select)) };
  }

  test.each([1, 3, 100])('equals its source, in batches of up to %i that come twice', async (size) => {
    const { write, live, deadLetters, parked } = await open();
    const random = seededRandom(size);
    const partitions = random.shuffle([...new Set(records.map(({ partition }) => partition))]);
    const lagging = partitions.flatMap((partition) => records.filter((own) => own.partition === partition));
    for (const delivery of [lagging, records]) {
      for (const batch of random.split(delivery, size)) await write(...batch);
      expect(await live()).toEqual(rows);
    }
    expect([await deadLetters(), await parked()]).toEqual([[], []]);
  });

  test('is verified, and rebuilt by a Job and by a snapshot Job', async () => {
    const { write, live, runJob, name } = await open();
    await write(...records);
    expect((await runJob({ verify: true })).verification.examples).toEqual([]);
    for (const snapshot of [false, true]) {
      await query(`truncate ${name}`);
      await runJob({ snapshot });
      expect(await live()).toEqual(rows);
    }
  });
});
