import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { onTestFinished } from 'vitest';
import { packagePath } from '../../shared/core/package-path.ts';
import { startReceiver } from '../services/http.ts';

const FIXTURES = packagePath('test/formats/fixtures');

function restored({ records, answers }) {
  const bytes = (text) => (text ? Buffer.from(text, 'base64') : null);
  const own = records.map(({ key, value, timestamp, ...place }) => ({
    ...place,
    ...(timestamp && { timestamp: Number(timestamp) }),
    key: bytes(key),
    value: bytes(value),
  }));
  return { records: own, answers };
}

/** What Debezium sent for a table of all types, which `npm run record:types` writes. */
export const allTypesSent = (database, way) =>
  restored(JSON.parse(gunzipSync(readFileSync(`${FIXTURES}/all-types/${database}-${way}.json.gz`))));

/** What Confluent's and Glue's serializers wrote, which `npm run record:writers` writes. */
export const written = (name) => restored(JSON.parse(readFileSync(`${FIXTURES}/writers.json`, 'utf8'))[name]);

/** Gives a real registry's recorded answers again. A test can change `answers`, or set a `status` for every reply. */
export async function replayRegistry(answers, tls) {
  const registry = { answers: { ...answers }, status: undefined };
  const receiver = await startReceiver(({ url, body }) => {
    // Glue is asked by a POST to its root.
    const answer = registry.answers[url === '/' ? JSON.parse(body).SchemaVersionId : url.split('?')[0]];
    const absent =
      url === '/' ? [400, { 'x-amzn-errortype': 'EntityNotFoundException' }, '{}'] : [404, {}, '{}'];
    return registry.status
      ? [registry.status, {}, '{}']
      : answer
        ? [200, {}, JSON.stringify(answer)]
        : absent;
  }, tls);
  onTestFinished(receiver.stop);
  const url = `${tls ? 'https' : 'http'}://127.0.0.1:${receiver.port}`;
  return Object.assign(registry, receiver, { instance: { system: 'registry', name: 'schemas', url } });
}

/** Confluent's five bytes, and then the body. */
export const framed = (id, ...body) =>
  Buffer.concat([Buffer.from([0, 0, 0, id >> 8, id & 255]), ...body.map((part) => Buffer.from(part))]);
