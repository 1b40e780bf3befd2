import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { postgresProgram } from '../services/servers.ts';
import { COLUMN_DEFINITIONS, guardedMerge } from './table.ts';

const STAGING = `create temporary table staged (${COLUMN_DEFINITIONS}) on commit delete rows`;

export function floorScript(rows) {
  const data = rows.map((row) => `${row.join('\t')}\n`).join('');
  return `begin;\ncopy staged from stdin;\n${data}\\.\n${guardedMerge('select * from staged')};\ncommit;\n`;
}

/** Postgres alone: one connection for each partition's scripts. */
export async function runFloor(url, scripts) {
  const psql = (files) =>
    promisify(execFile)(postgresProgram('psql'), [
      ...[url, '--quiet', '--no-psqlrc', '--set=ON_ERROR_STOP=1', `--command=${STAGING}`],
      ...files.map((file) => `--file=${file}`),
    ]);
  const startMs = performance.now();
  await Promise.all(scripts.map(psql));
  return { seconds: (performance.now() - startMs) / 1000 };
}
