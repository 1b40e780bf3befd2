import fc from 'fast-check';
import { expect, it } from 'vitest';
import { Decimal } from '../../shared/core/values/decimal.ts';
import { canonicalKey } from '../../shared/core/values/text.ts';

const decimal = (text) => Decimal.parse(text);

it.each([
  ['2.50', '2.50'],
  ['-1.5E8', '-150000000'],
  ['1e-7', '0.0000001'],
  ['.5', '0.5'],
  ['+5.', '5'],
  ['-0.00', '0.00'],
  [
    '123456789012345678901234567890.123456789012345678901234567890',
    '123456789012345678901234567890.123456789012345678901234567890',
  ],
])('reads %s as %s', (text, expected) => {
  expect(String(decimal(text))).toBe(expected);
});

it.each(['', '.', '-', '1,5', '0x10', '1e', 'NaN', '1e999999999', '1e-999999999'])(
  'does not read "%s"',
  (text) => {
    expect(decimal(text)).toBeUndefined();
  },
);

it.each([
  ['halfUp', ['-3', '-2', '3', '4']],
  ['halfEven', ['-2', '-2', '2', '4']],
  ['down', ['-2', '-2', '2', '3']],
  ['floor', ['-3', '-3', '2', '3']],
  ['ceiling', ['-2', '-2', '3', '4']],
])('rounds %s', (rounding, expected) => {
  expect(['-2.5', '-2.4', '2.5', '3.5'].map((text) => String(decimal(text).toScale(0, rounding)))).toEqual(
    expected,
  );
});

it('gets a factor back from a product, and a value back from its text', () => {
  const any = fc.tuple(fc.bigInt(), fc.nat(40)).map(([unscaled, scale]) => new Decimal(unscaled, scale));
  const property = fc.property(any, any, (left, right) => {
    fc.pre(right.sign !== 0);
    expect(left.multiply(right).divide(right, left.scale)).toEqual(left);
    expect(decimal(String(left))).toEqual(left);
  });
  fc.assert(property, { seed: 1 });
});

it('gives equal keys to equal values only', () => {
  expect(canonicalKey([decimal('2.50')])).toBe(canonicalKey([decimal('2.5')]));
  const different = [
    ['a_b', 'c'],
    ['a', 'b_c'],
    [null, 'x'],
    ['null', 'x'],
    ['-', 'x'],
    ['', 'x'],
    ['1:a', ''],
    ['', '1:a'],
  ];
  expect(new Set(different.map(canonicalKey)).size).toBe(different.length);
});
