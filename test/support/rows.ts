import { gunzipSync } from 'node:zlib';
import { rowScopeOf } from '../../shared/control/manifest/row-scope.ts';
import { erase } from '../../shared/runners/rows/erase.ts';
import { trace } from '../../shared/runners/rows/trace.ts';
import { ORDERS } from './messages.ts';
import { keysUnder } from './objects.ts';

/** Each call has no time for more than one step, so every test also goes through the cursors. */
export async function traceOn(platform, key, { source = ORDERS, ...range } = {}) {
  const scope = rowScopeOf(platform.manifest(), source);
  for (let after: string | undefined; ; ) {
    const { story, next } = await trace(scope, { key, after, ...range }, platform.ports, 0);
    if (story) return story;
    after = next;
  }
}

export function eraseStep(platform, keys, { source = ORDERS, minOverlapMs = 0, ...request } = {}) {
  const scope = rowScopeOf(platform.manifest(), source);
  return erase(scope, { keys, by: 'root', ...request }, { ...platform.ports, minOverlapMs }, 0);
}

export async function eraseOn(platform, keys, settings = {}) {
  let report = await eraseStep(platform, keys, settings);
  while (report.state === 'planning' || report.state === 'erasing')
    report = await eraseStep(platform, keys, { ...settings, after: report.next });
  return { ...report, rows: Object.fromEntries(report.places.map(({ place, rows }) => [place, rows])) };
}

/** Whether some bytes have the text, also in what they hold as Base64. */
export function hasText(key, body, text) {
  const plain = String(key.endsWith('.gz') ? gunzipSync(body) : body);
  const encoded = [...plain.matchAll(/"base64":"([^"]*)"/g)].map(([, own]) => Buffer.from(own, 'base64'));
  return [key, plain, ...encoded].some((own) => own.includes(text));
}

/** The first parts of the keys of the objects that have the text. */
export async function foldersWith(objects, text) {
  const found = new Set();
  for (const key of await keysUnder(objects, ''))
    if (hasText(key, await objects.get(key), text)) found.add(key.split('/')[0]);
  return [...found];
}
