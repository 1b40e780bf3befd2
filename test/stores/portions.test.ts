import { expect, it } from 'vitest';
import { inPortions } from '../../shared/stores/portions.ts';

it.each([
  ['makes no portion of nothing', [], []],
  ['fills a portion exactly', [4, 6, 1], [[4, 6], [1]]],
  ['stops at the greatest number of items', [1, 1, 1, 1], [[1, 1, 1], [1]]],
  ['sends an item that is too large alone', [1, 11, 1], [[1], [11], [1]]],
])('%s', (_, sizes, portions) => {
  expect(inPortions(sizes, { maxItems: 3, maxSize: 10, sizeOf: (size) => size })).toEqual(portions);
});
