import { expect, test } from 'vitest';
import { reviewManifest } from '../../shared/control/manifest/review.ts';
import { manifestSchema } from '../../shared/control/manifest/schema.ts';
import { ORDERS } from '../support/messages.ts';

const sinkOf = (table, versionTable, more = {}) => ({
  namespace: `postgresql.dw.shop.${table}`,
  keys: ['id'],
  versionTable,
  ...more,
});

async function problemsOf(sinks, jobs = []) {
  const manifest = manifestSchema.parse({
    project: 'shop',
    instances: [{ system: 'postgresql', name: 'dw', url: 'postgres://postgres@127.0.0.1:5432' }],
    flows: sinks.map((sink, index) => ({ name: `flow${index}`, source: ORDERS, sink })),
    jobs,
  });
  return (await reviewManifest(manifest)).problems.map(({ message }) => message).join();
}

test('two tables cannot share a version table, be it in a Flow or a Job', async () => {
  expect(await problemsOf([sinkOf('a', 'v'), sinkOf('b', 'V')])).toMatch(/its own versionTable/);
  const job = { name: 'copy', flow: 'flow0', sink: sinkOf('b', 'v') };
  expect(await problemsOf([sinkOf('a', 'v')], [job])).toMatch(/its own versionTable/);
  expect(await problemsOf([sinkOf('a', 'v'), sinkOf('v', undefined)])).toMatch(/a name of its own/);
});

test('Flows into one table share its version table, and another schema has its own', async () => {
  expect(await problemsOf([sinkOf('a', 'v'), sinkOf('a', 'v'), sinkOf('b', 'v', { schema: 'other' })])).toBe(
    '',
  );
});
