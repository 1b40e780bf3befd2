import { isUtf8 } from 'node:buffer';
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DynamoDBClient, PutItemCommand, paginateScan } from '@aws-sdk/client-dynamodb';
import { expect } from 'vitest';

const ROOT = join(import.meta.dirname, 'fixtures');

/** Each release's fixture of this name, as `[release, content]`. */
export function fixturesOf(name) {
  const paths = readdirSync(ROOT).map((release) => [release, join(ROOT, release, `${name}.json`)]);
  return paths
    .filter(([, path]) => existsSync(path))
    .map(([release, path]) => [release, JSON.parse(readFileSync(path, 'utf8'))]);
}

/** With WORMHOLE_RECORD=RELEASE, keeps what today's code wrote. It never replaces a fixture. */
export function recordIfAsked(name, content) {
  const release = process.env.WORMHOLE_RECORD;
  if (!release) return;
  for (const path of [tmpdir(), process.cwd()]) expect(JSON.stringify(content)).not.toContain(path);
  const path = join(ROOT, release, `${name}.json`);
  mkdirSync(join(ROOT, release), { recursive: true });
  if (!existsSync(path)) writeFileSync(path, `${JSON.stringify(content, null, 1)}\n`);
}

const bytesOf = (content) =>
  typeof content === 'string' ? Buffer.from(content) : Buffer.from(content.base64, 'base64');

export async function dumpObjects(objects) {
  const contents = {};
  for await (const { key } of objects.list('')) {
    const bytes = await objects.get(key);
    contents[key] = isUtf8(bytes) ? bytes.toString() : { base64: bytes.toString('base64') };
  }
  return contents;
}

export async function restoreObjects(objects, contents) {
  await Promise.all(Object.entries(contents).map(([key, content]) => objects.put(key, bytesOf(content))));
}

async function withClient({ endpoint }, work) {
  const client = new DynamoDBClient({ endpoint });
  return work(client).finally(() => client.destroy());
}

/** In DynamoDB's own notation, and without the product's reader. */
export function dumpItems(local) {
  return withClient(local, async (client) => {
    const items = [];
    for await (const page of paginateScan({ client }, { TableName: local.name })) items.push(...page.Items);
    return items.sort((left, right) => (addressOf(left) < addressOf(right) ? -1 : 1));
  });
}

export function restoreItems(local, items) {
  return withClient(local, (client) =>
    Promise.all(items.map((Item) => client.send(new PutItemCommand({ TableName: local.name, Item })))),
  );
}

export const addressOf = ({ pk, sk }) => `${pk.S} ${sk.S}`;

/** The same JSON text, as a release far in the future might have stored it. */
export const inLaterFormat = (text) => text.replace(/"format":\d+/, '"format":99');

export const LATER_FORMAT = /is in format 99, but this release reads format \d+\. Upgrade Wormhole\./;
