import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, inject } from 'vitest';
import { parse } from 'yaml';
import { save, wormhole } from '../support/cli.ts';
import { query, uniqueName } from '../support/database.ts';
import { temporaryFolder } from '../support/objects.ts';

/** Each folder has the input of a kind of fault, and the table that it has to end in. */

const ROOT = join(import.meta.dirname, 'fixtures/faults');

const read = (name, file) =>
  existsSync(join(ROOT, name, file)) ? readFileSync(join(ROOT, name, file), 'utf8') : '';

export const CASES = readdirSync(ROOT).flatMap((kind) =>
  readdirSync(join(ROOT, kind)).map((name) => `${kind}/${name}`),
);

export const needsServer = (name) =>
  /system: mysql|create extension/.test(read(name, 'manifest.yaml') + read(name, 'setup.sql'));

/** What the command has to say. In every other case it says nothing. */
const SAID = {
  'ambiguous/canal-key-change-partitions': 'canal.mq.partitionHash',
  'ambiguous/mariadb-11-4': 'binlog_legacy_event_pos',
  'order/snapshot-restart-postgres': 'onSnapshot: replace',
  'types/text-into-int': 'would drop the zeros',
};

async function inNewSchema(manifest) {
  const schema = uniqueName();
  await query(`create schema ${schema}`);
  manifest.instances[0].url = inject('postgresUrl');
  manifest.flows[0].sink.schema = schema;
  return (sql) =>
    query(`set local search_path = ${schema}, public; ${sql.replace('hstore;', 'hstore schema public;')}`);
}

export async function expectRightTable(name, mysql) {
  const [folder, manifest] = [temporaryFolder(), parse(read(name, 'manifest.yaml'))];
  const isMysql = manifest.instances[0].system === 'mysql';
  if (isMysql) manifest.instances[0].url = `mysql://root@127.0.0.1:${mysql.port}`;
  const run = isMysql ? mysql.query : await inNewSchema(manifest);
  await run(read(name, 'setup.sql') || 'select 1');

  let said = '';
  for (const file of readdirSync(join(ROOT, name)).filter((own) => own.endsWith('.jsonl'))) {
    const input = ['--input', join(ROOT, name, file), '--data', join(folder, 'data')];
    const { status, stderr } = await wormhole(['run', save(folder, 'manifest.json', manifest), ...input]);
    expect(status === 0, stderr).toBe(name !== 'types/text-into-int');
    said += stderr;
  }

  const expected = JSON.parse(read(name, 'expected.json'));
  expect((await run(expected.query)).map((row) => row.join('|'))).toEqual(expected.rows);
  expect(said).toEqual(SAID[name] ? expect.stringContaining(SAID[name]) : '');
}
