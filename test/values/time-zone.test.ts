import fc from 'fast-check';
import { expect, it } from 'vitest';
import { addMonths, dateOfEpochDays, epochDays } from '../../shared/core/values/calendar.ts';
import { TimeZone } from '../../shared/core/values/time-zone.ts';

it('counts days in both directions over all four-digit years', () => {
  expect([epochDays('0001-01-01'), epochDays('1970-01-01'), epochDays('9999-12-31')]).toEqual([
    -719_162, 0, 2_932_896,
  ]);
  const property = fc.property(
    fc.integer({ min: -719_162, max: 2_932_896 }),
    (days) => epochDays(dateOfEpochDays(days)) === days,
  );
  fc.assert(property, { seed: 1, numRuns: 2000 });
  expect(() => dateOfEpochDays(2_932_897)).toThrow('0001 to 9999');
});

it("stops at a month's last day", () => {
  expect([addMonths('2024-01-31', 1), addMonths('2024-02-29', -12)]).toEqual(['2024-02-29', '2023-02-28']);
});

it.each([
  ['an ordinary time', '2024-07-01 12:00:00.000001', '2024-07-01 16:00:00.000001'],
  ['a skipped time', '2024-03-10 02:30:00.000000', '2024-03-10 07:30:00.000000'],
  ['a repeated time', '2024-11-03 01:30:00.000000', '2024-11-03 05:30:00.000000'],
  ['just after the repeat', '2024-11-03 02:00:00.000000', '2024-11-03 07:00:00.000000'],
])('converts %s from New York', (_, local, utc) => {
  expect(TimeZone.UTC.convertFrom(TimeZone.named('America/New_York'), local)).toBe(utc);
});

it.each(['Mars/Olympus', '+19:00', '+01:60', ''])('knows no zone "%s"', (name) => {
  expect(TimeZone.named(name)).toBeUndefined();
});
