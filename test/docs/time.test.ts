import { expect, it } from 'vitest';
import { blocksOf, read } from './markdown.ts';

it('each query on the page about time is one that the example tests', () => {
  const plain = (text) => text.replace(/\s+/g, ' ').trim();
  const queries = blocksOf(read('docs/reference/time.md')).map(({ text }) => plain(text));
  expect(queries.length).toBeGreaterThan(0);
  for (const query of queries) expect(plain(read('examples/time/wormhole.yaml'))).toContain(query);
});
