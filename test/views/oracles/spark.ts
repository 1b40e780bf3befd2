import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

/** Gives a line for each query at each stage. SPARK_PYTHON names a Python that has pyspark; Java 17 must be on the PATH. */
export function askSpark(request, timeZone = 'UTC') {
  const python = process.env.SPARK_PYTHON ?? 'python3';
  return execFileSync(python, [fileURLToPath(new URL('ask_spark.py', import.meta.url))], {
    input: JSON.stringify(request),
    env: { ...process.env, TZ: timeZone, SPARK_LOCAL_IP: '127.0.0.1', PYSPARK_PYTHON: python },
    stdio: ['pipe', 'pipe', 'inherit'],
    maxBuffer: 2 ** 28,
    encoding: 'utf8',
  });
}

export function recordedIn(url) {
  return readFileSync(url, 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
}

export function digestOfRows(rows) {
  const lines = rows.map((row) => JSON.stringify(row)).sort();
  return {
    count: rows.length,
    first: JSON.parse(lines[0] ?? 'null'),
    digest: createHash('sha256').update(lines.join('\n')).digest('hex'),
  };
}
