import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadTests, testFlow } from 'wormhole-serverless/testing';

const folder = import.meta.dirname;

for (const { name, run } of await loadTests(folder)) test(name, run);

test('a newborn is 0', async () => {
  const { rows } = await testFlow({
    manifest: join(folder, 'wormhole.yaml'),
    columns: { birth_date: 'date' },
    rows: [{ id: 1, name: 'Ada', birth_date: '2025-12-31' }],
  });
  expect(rows).toEqual([{ id: 1, name: 'Ada', age: 0 }]);
});
