import fc from 'fast-check';
import { expect, it } from 'vitest';
import { Decimal } from '../../shared/core/values/decimal.ts';
import { canonicalKey } from '../../shared/core/values/text.ts';
import { compareKeys, rowKey } from '../../shared/engine/row-key.ts';
import { collapse } from '../../shared/engine/write/collapse.ts';

const RUNS = { seed: 1, numRuns: 2000 };

/** Numbers near a few centres, that differ in any of their bytes, and some of which do not fit 64 bits. */
const numberKeys = fc
  .tuple(fc.bigInt(-(2n ** 62n), 2n ** 62n), fc.integer({ min: 0, max: 64 }))
  .map(([centre, bits]) =>
    fc
      .tuple(fc.constantFrom(-1n, 0n, 1n), fc.bigInt(-3n, 3n))
      .map(([side, near]) => centre + side * 2n ** BigInt(bits) + near),
  );
const keys = fc.tuple(numberKeys, fc.boolean()).chain(([number, hasText]) =>
  fc.array(hasText ? fc.oneof(number, fc.constantFrom('a', 'b', '10')) : number, {
    maxLength: 60,
    size: 'max',
  }),
);

it("keeps each key's newest change, in order of key", () => {
  const agrees = (keys, versions) => {
    const changes = keys.map((key, origin) => ({ key, origin, version: versions[origin % versions.length] }));
    const newest = new Map();
    for (const change of changes)
      if (!(newest.get(change.key)?.version > change.version)) newest.set(change.key, change);
    const { winners, wins } = collapse(changes);
    expect(winners).toEqual([...newest.values()].sort((left, right) => compareKeys(left.key, right.key)));
    expect([...wins]).toEqual(changes.map((change) => Number(winners.includes(change))));
  };
  fc.assert(fc.property(keys, fc.array(fc.bigInt(0n, 3n), { minLength: 1 }), agrees), RUNS);
});

it('takes two keys for equal exactly when their canonical texts are', () => {
  const texts = ['7', '07', '7.0', '-7', '-0', '0', '9223372036854775807', '9223372036854775808'];
  const values = [...texts, ...texts.map(Decimal.parse), 7, 0, -0, 7.5, 7n, -7n, 0n, 2n ** 63n - 1n];
  for (const left of values) {
    for (const right of values)
      expect(rowKey([left]) === rowKey([right])).toBe(canonicalKey([left]) === canonicalKey([right]));
  }
});
