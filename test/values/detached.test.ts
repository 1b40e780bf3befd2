import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, it } from 'vitest';
import { canonicalKey, detached } from '../../shared/core/values/text.ts';
import { TimeZone } from '../../shared/core/values/time-zone.ts';
import { LookupSource } from '../../shared/engine/steps/lookup-source.ts';
import { parseJsonMessage } from '../../shared/formats/json-message.ts';
import { decodeCompactUms } from '../../shared/formats/ums/compact.ts';
import { FieldRows } from '../../shared/stores/extensions/host.ts';
import { ums } from '../support/messages.ts';

const MESSAGE_BYTES = 200_000;
const ZONES = Intl.supportedValuesOf('timeZone')
  .filter((name) => name.length > 15)
  .slice(0, 100);
const COLUMNS = [{ name: 'zone', type: { kind: 'string' } }];

setFlagsFromString('--expose-gc');
const collect = runInNewContext('gc');

function usedBytes() {
  collect();
  return process.memoryUsage().heapUsed;
}

function fromLargeMessage(text) {
  const message = ums('zone:string, filler:string', [['i', 1, text, 'x'.repeat(MESSAGE_BYTES)]]);
  const bytes = Buffer.from(message);
  return decodeCompactUms(bytes, parseJsonMessage(bytes, true), {}).rows[0][3];
}

async function messagesKeptBy(keep) {
  const [before, kept] = [usedBytes(), []];
  for (const zone of ZONES) kept.push(await keep(fromLargeMessage(zone)));
  const grown = usedBytes() - before;
  expect(kept).toHaveLength(100);
  return grown / MESSAGE_BYTES;
}

const echo = async ({ keys }) => ({ columns: COLUMNS, matches: keys.map((key) => [key]) });
const lookup = new LookupSource(echo, COLUMNS, [COLUMNS[0].type], {
  batchSize: 10,
  cache: { ttlSeconds: 60, maxRows: 1000 },
});

it('a cell by itself keeps its whole message alive', async () => {
  // Of 100. What the worker's earlier files left behind may be freed meanwhile.
  expect(await messagesKeptBy((text) => text)).toBeGreaterThan(50);
});

it.each([
  [
    "a lookup's cache",
    async (text) => (await lookup.find(new Map([[canonicalKey([text]), [text]]]), 0)).size,
  ],
  ['a time zone', (text) => TimeZone.named(text)],
  ["an extension's row", (text) => new FieldRows([{ values: [text] }], COLUMNS).all],
])('%s does not', async (_, keep) => {
  expect(await messagesKeptBy(keep)).toBeLessThan(10);
});

it('a detached value is the same value', () => {
  const values = ['', ' a ', '\ud800 and some more text', 7n, null];
  expect(values.map(detached)).toEqual(values);
});
