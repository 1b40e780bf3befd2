import { RowError } from '../core/errors.ts';
import type { KafkaRecord } from '../core/record.ts';
import { TIME_FIELD } from '../core/row.ts';
import { parseDatetime, type TimeSettings } from '../core/values/datetime.ts';
import { Decimal } from '../core/values/decimal.ts';
import { textOf } from '../core/values/json.ts';
import type { TimeZone } from '../core/values/time-zone.ts';
import { fieldError } from './decoded.ts';

export const EPOCH_UNITS = ['seconds', 'millis', 'micros', 'nanos'] as const;

export type EpochUnit = (typeof EPOCH_UNITS)[number];

const MICROS: Readonly<Record<EpochUnit, Decimal>> = {
  seconds: new Decimal(1_000_000n),
  millis: new Decimal(1000n),
  micros: new Decimal(1n),
  nanos: new Decimal(1n, 3),
};

/** The years 0001 to 9999. */
const [FIRST_MICRO, LAST_MICRO] = [-62_135_596_800_000_000n, 253_402_300_799_999_999n];

/** Its error's message continues the sentence `Field "name" ...`. */
export function datetimeOfEpoch(count: Decimal, unit: EpochUnit, time: TimeSettings): string {
  const exact = count.multiply(MICROS[unit]);
  if (time.subMicroseconds === 'reject' && !exact.fitsScale(0))
    throw new RowError(
      'BAD_VALUE',
      'has digits beyond microseconds. Set the source\'s subMicroseconds to "truncate" to drop them',
    );
  const micros = exact.toScale(0, 'floor').unscaled;
  const datetime = micros >= FIRST_MICRO && micros <= LAST_MICRO && time.timeZone.datetimeAtMicros(micros);
  if (datetime) return datetime;
  throw new RowError('BAD_VALUE', 'is outside the years 0001 to 9999. Read it as a long, or in another unit');
}

const MICROS_IN: Readonly<Record<EpochUnit, number>> = {
  seconds: 1e6,
  millis: 1e3,
  micros: 1,
  nanos: Number.NaN,
};

/** What `datetimeOfEpoch` gives, for the years 1685 to 2255, whose microseconds a `number` holds. */
export function datetimeOfCount(count: unknown, unit: EpochUnit, zone: TimeZone): string | undefined {
  const micros = Number.isInteger(count) ? (count as number) * MICROS_IN[unit] : Number.NaN;
  if (!Number.isSafeInteger(micros)) return undefined;
  const micro = ((micros % 1e6) + 1e6) % 1e6;
  return zone.datetimeAt((micros - micro) / 1e6, micro);
}

/** Such as 19900101 or 20240305102030, or too short for either. No epoch from 1974 to 2286 has so many digits. */
const NO_EPOCH = /^(?!0$)(\d{1,8}|\d{14}|\d{17}|\d{20})$/;

/** A date, or an epoch whose number of digits tells its unit. */
export function parseMoment(text: string, time: TimeSettings): string | null {
  const trimmed = text.trim();
  const count = NO_EPOCH.test(trimmed) ? undefined : Decimal.parse(trimmed);
  if (!count) return parseDatetime(trimmed, time);
  const digits = String(count.toScale(0, 'floor').unscaled).replace('-', '').length;
  return datetimeOfEpoch(
    count,
    digits <= 11 ? 'seconds' : digits <= 14 ? 'millis' : digits <= 17 ? 'micros' : 'nanos',
    time,
  );
}

/** An event time is no value of the row, so its nanoseconds may go. Kafka writes -1 for no timestamp. */
export function eventTimeOf(
  written: unknown,
  { timestamp }: KafkaRecord,
  { timeZone }: TimeSettings,
): string {
  const count = typeof written === 'number' ? written : 0;
  const unit = count >= 1e15 ? 'micros' : count >= 1e12 && count < 1e13 ? 'millis' : undefined;
  const usual = unit && datetimeOfCount(count, unit, timeZone);
  if (usual) return usual;
  const time = { timeZone, subMicroseconds: 'truncate' } as const;
  try {
    const own = written ? parseMoment(textOf(written), time) : null;
    const arrival = Math.max(Math.trunc(timestamp), 0);
    return (
      own ??
      datetimeOfCount(arrival, 'millis', timeZone) ??
      datetimeOfEpoch(new Decimal(BigInt(arrival)), 'millis', time)
    );
  } catch (error) {
    throw fieldError({ name: TIME_FIELD, type: { kind: 'datetime' } }, error);
  }
}
