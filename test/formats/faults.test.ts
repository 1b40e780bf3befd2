import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, inject, test } from 'vitest';
import { parse } from 'yaml';
import { save, wormhole } from '../support/cli.ts';
import { query, uniqueName } from '../support/database.ts';
import { temporaryFolder } from '../support/objects.ts';

const ROOT = join(import.meta.dirname, 'fixtures/faults');
const CASES = readdirSync(ROOT).flatMap((kind) =>
  readdirSync(join(ROOT, kind)).map((name) => `${kind}/${name}`),
);

/** The setting that each warning has to name. Every other case has none. */
const WARNINGS = {
  'ambiguous/canal-key-change-partitions': 'canal.mq.partitionHash',
  'ambiguous/mariadb-11-4': 'binlog_legacy_event_pos',
  'order/snapshot-restart-postgres': 'onSnapshot: replace',
};

test.each(CASES)('%s ends in the right table', async (name) => {
  const read = (file) => readFileSync(join(ROOT, name, file), 'utf8');
  const [folder, schema, manifest] = [temporaryFolder(), uniqueName(), parse(read('manifest.yaml'))];
  manifest.instances[0].url = inject('postgresUrl');
  manifest.flows[0].sink.schema = schema;
  await query(`create schema ${schema}`);

  let said = '';
  for (const file of readdirSync(join(ROOT, name)).filter((own) => own.endsWith('.jsonl'))) {
    const input = ['--input', join(ROOT, name, file), '--data', join(folder, 'data')];
    const { status, stderr } = await wormhole(['run', save(folder, 'manifest.json', manifest), ...input]);
    expect(status, stderr).toBe(0);
    said += stderr;
  }

  const expected = JSON.parse(read('expected.json'));
  const rows = await query(expected.query.replace(' from ', ` from ${schema}.`));
  expect(rows.map((row) => row.join('|'))).toEqual(expected.rows);
  expect(said).toEqual(WARNINGS[name] ? expect.stringContaining(WARNINGS[name]) : '');
});
