import { readdirSync } from 'node:fs';
import { Ajv } from 'ajv';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { manifestJsonSchema } from '../../shared/control/manifest/json-schema.ts';
import { packagePath } from '../../shared/core/package-path.ts';
import { read } from './markdown.ts';

const validate = new Ajv({ strict: false }).compile(manifestJsonSchema());
const FLOW = {
  name: 'a',
  source: 'kafka.local.shop.orders',
  sink: { namespace: 'postgresql.dw.sales.orders', keys: ['id'] },
};
const withFlow = (flow, sink) => ({
  project: 'shop',
  flows: [{ ...FLOW, sink: { ...FLOW.sink, ...sink }, ...flow }],
});

it('docs/reference/manifest.schema.json is what the declarations give; "npm run docs" rewrites it', async () => {
  await expect(`${JSON.stringify(manifestJsonSchema(), null, 2)}\n`).toMatchFileSnapshot(
    packagePath('docs/reference/manifest.schema.json'),
  );
});

it.each(
  readdirSync(packagePath('examples'), { recursive: true }).filter((name) => name.endsWith('wormhole.yaml')),
)('takes the example %s', (name) => {
  validate(parse(read(`examples/${name}`)));
  expect(validate.errors).toBeNull();
});

it.each([
  withFlow({ paused: '${env:PAUSED}', name: '订单' }, { keys: 'a, b', mode: 'iud', evolve: '${env:EVOLVE}' }),
  withFlow({ tables: { exclude: ['a'], steps: { b: [{ sql: 'select 1' }] } } }),
  withFlow({ kind: 'hdfslog', sink: undefined }),
  withFlow({ kind: 'routing', sink: { namespace: 'kafka.other.copy.*' } }),
])('takes %j', (manifest) => {
  validate(JSON.parse(JSON.stringify(manifest)));
  expect(validate.errors).toBeNull();
});

it.each([
  { flows: [] },
  withFlow({ step: [] }),
  withFlow({ paused: 'maybe' }),
  withFlow({ kind: 'backup' }),
  withFlow({ steps: [{ query: 'select 1' }] }),
  withFlow({}, { mode: 'merge' }),
  withFlow({}, { createIndex: true }),
  { project: 'shop', sources: [{ namespace: 'a.b.c.d', format: 'xml' }] },
])('refuses %j', (manifest) => {
  expect(validate(manifest)).toBe(false);
});
