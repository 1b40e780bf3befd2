import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { openSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { TOOLS } from '../services/servers.ts';
import { COLUMN_DEFINITIONS, guardedMerge } from './table.ts';

/** Unlogged, like the floor's temporary table. */
export const SPARK_STAGING = `create unlogged table staged (${COLUMN_DEFINITIONS})`;

const MERGE = `${guardedMerge('select distinct on (id) * from staged order by id, ums_id_ desc')}; truncate staged`;

export function startSpark(postgresUrl, folder) {
  const { host } = new URL(postgresUrl);
  const url = `jdbc:postgresql://${host}/postgres?user=postgres&reWriteBatchedInserts=true`;
  const [home, log] = [join(TOOLS, 'spark'), join(folder, 'spark.log')];
  const script = fileURLToPath(new URL('spark_stream.py', import.meta.url));
  const child = spawn(join(home, 'bin/python'), [script, url, MERGE, folder], {
    cwd: folder,
    env: {
      PATH: `${join(home, 'bin')}:${process.env.PATH}`,
      JAVA_HOME: join(home, 'lib/jvm'),
      SPARK_LOCAL_IP: '127.0.0.1',
      TZ: 'UTC',
    },
    stdio: ['pipe', 'pipe', openSync(log, 'a')],
  });
  const closed = once(child, 'close');
  const answers = createInterface(child.stdout)[Symbol.asyncIterator]();
  return {
    async run(request) {
      child.stdin.write(`${JSON.stringify(request)}\n`);
      const { value } = await answers.next();
      if (!value) throw new Error(`Spark ended without an answer. See ${log}.`);
      return JSON.parse(value);
    },
    async stop() {
      child.stdin.end();
      await closed;
    },
  };
}
