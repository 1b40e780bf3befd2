/** Each fast way of reading a value has to agree with the plain one. */
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { epochDays, wallSeconds } from '../../shared/core/values/calendar.ts';
import { parseDate, parseDatetime } from '../../shared/core/values/datetime.ts';
import { Decimal } from '../../shared/core/values/decimal.ts';
import { bigintOf } from '../../shared/core/values/digits.ts';
import { TimeZone } from '../../shared/core/values/time-zone.ts';
import { cellReader } from '../../shared/formats/cells.ts';

const RUNS = { seed: 1, numRuns: 5000 };
const SETTINGS = { timeZone: TimeZone.UTC, subMicroseconds: 'reject' };
const nearlyNumbers = fc.string({
  unit: fc.constantFrom(...'00112345678999.-/:'),
  maxLength: 21,
  size: 'max',
});
const digits = (count, max) => fc.nat(max).map((number) => String(number).padStart(count, '0'));

function outcome(read) {
  try {
    return read();
  } catch (error) {
    return error.message;
  }
}

it('reads up to 18 digits as BigInt does, and nothing else', () => {
  const agrees = (text) =>
    void expect(bigintOf(text)).toBe(/^\d{1,18}$/.test(text) ? BigInt(text) : undefined);
  fc.assert(fc.property(nearlyNumbers, agrees), RUNS);
  for (let length = 0; length < 21; length++) agrees('9'.repeat(length));
});

it('reads a decimal alike with and without an exponent', () => {
  const agrees = (text) => void expect(Decimal.parse(text)).toEqual(Decimal.parse(`${text}e0`));
  fc.assert(fc.property(nearlyNumbers, agrees), RUNS);
});

it.each(['int', 'long'])('reads the %s alike with and without a space after it', (type) => {
  const read = (text) => outcome(() => cellReader(type)(text, SETTINGS));
  fc.assert(
    fc.property(nearlyNumbers, (text) => void expect(read(text)).toBe(read(`${text} `))),
    RUNS,
  );
});

it('takes and refuses the same days and times in their usual spelling as in another', () => {
  const fraction = fc.constantFrom('', '.5', '.12345', '.000001');
  const year = fc.oneof(digits(4, 9999), fc.constantFrom('0000', '1900', '2000', '2024'));
  const parts = fc.tuple(
    year,
    digits(2, 13),
    digits(2, 32),
    digits(2, 24),
    digits(2, 60),
    digits(2, 60),
    fraction,
  );
  const agrees = ([year, month, day, hour, minute, second, fraction]) => {
    const [usual, other] = ['-', '/'].map((mark) => [year, month, day].join(mark));
    const time = ` ${hour}:${minute}:${second}${fraction}`;
    expect(outcome(() => parseDate(usual))).toBe(outcome(() => parseDate(other)));
    expect(outcome(() => parseDatetime(usual + time, SETTINGS))).toBe(
      outcome(() => parseDatetime(other + time, SETTINGS)),
    );
  };
  fc.assert(fc.property(parts, agrees), RUNS);
});

it('counts days and seconds as Date does', () => {
  const moments = fc.date({
    min: new Date('0001-01-01T00:00Z'),
    max: new Date('9999-12-31T23:59Z'),
    noInvalidDate: true,
  });
  const agrees = (moment) => {
    const text = moment.toISOString().replace('T', ' ').replace('Z', '000');
    expect(epochDays(text)).toBe(Math.floor(moment / 86_400_000));
    expect(wallSeconds(text)).toBe(Math.floor(moment / 1000));
  };
  fc.assert(fc.property(moments, agrees), RUNS);
});
