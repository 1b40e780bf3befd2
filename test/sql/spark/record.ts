/**
 * Records Spark's answers as fixtures. Usage: npm run record:spark -- [functions] [generated[:SEED[:COUNT]]]
 * SPARK_PYTHON names a Python that has pyspark; Java 17 must be on the PATH.
 */
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { generateExpressions } from './generate.ts';

const path = (relative) => fileURLToPath(new URL(relative, import.meta.url));
const asQuery = (text) => (/^(select|with) /.test(text) ? text : `select ${text} from edges`);

function writtenCases() {
  let timeZone = 'UTC';
  return readFileSync(path('cases.sql'), 'utf8')
    .split('\n')
    .flatMap((line) => {
      timeZone = /^-- Time zone: (\S+)/.exec(line)?.[1] ?? timeZone;
      if (line === '' || line.startsWith('--')) return [];
      return line
        .split(' ; ')
        .map((text) => ({ sql: asQuery(text), timeZone: timeZone === 'UTC' ? undefined : timeZone }));
    });
}

for (const target of process.argv.length > 2 ? process.argv.slice(2) : ['functions', 'generated']) {
  const [name, seed = 1, count = 2500] = target.split(':');
  const cases =
    name === 'functions'
      ? writtenCases()
      : generateExpressions(Number(seed), Number(count)).map((text) => ({ sql: asQuery(text) }));
  const answers = execFileSync(
    process.env.SPARK_PYTHON ?? 'python3',
    [path('ask_spark.py'), path('../fixtures/edges.ums.json')],
    {
      input: cases.map((own) => JSON.stringify(own)).join('\n'),
      env: { ...process.env, TZ: 'UTC', SPARK_LOCAL_IP: '127.0.0.1', PYTHONIOENCODING: 'utf-8:replace' },
      stdio: ['pipe', 'pipe', 'ignore'],
      maxBuffer: 2 ** 28,
    },
  );
  writeFileSync(path(`../fixtures/spark-${name}.jsonl`), answers);
  console.log(`Recorded ${cases.length} answers for "${name}".`);
}
