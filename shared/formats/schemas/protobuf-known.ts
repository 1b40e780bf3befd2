import { pad } from '../../core/values/calendar.ts';
import { Decimal } from '../../core/values/decimal.ts';
import type { JsonObject } from '../../core/values/json.ts';
import { wholeJson } from './codec.ts';

/** The messages that stand for one value. Registries know them without a reference. */

/** The library itself has those of google.protobuf. */
export const KNOWN_FILES: readonly string[] = [
  `syntax = "proto3"; package google.type;
   message Date { int32 year = 1; int32 month = 2; int32 day = 3; }
   message TimeOfDay { int32 hours = 1; int32 minutes = 2; int32 seconds = 3; int32 nanos = 4; }
   message Money { string currency_code = 1; int64 units = 2; int32 nanos = 3; }
   message LatLng { double latitude = 1; double longitude = 2; }
   message Decimal { string value = 1; }`,
  `syntax = "proto3"; package confluent.type;
   message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }`,
  `syntax = "proto3"; package additionalTypes;
   message Decimal { int64 units = 1; int32 fraction = 2; int32 precision = 3; int32 scale = 4; }`,
];

interface Known {
  readonly schema: JsonObject;
  /** From its fields, which are JSON already. */
  fold(fields: JsonObject): unknown;
}

const nanosOf = (seconds: unknown, nanos: unknown): bigint =>
  BigInt(`${seconds}`) * 10n ** 9n + BigInt(`${nanos}`);
const named = (type: string, name: string, fold: Known['fold']): Known => ({ schema: { type, name }, fold });
const dateText = ({ year, month, day }: JsonObject): string =>
  `${pad(Number(year), 4)}-${pad(Number(month), 2)}-${pad(Number(day), 2)}`;
const secondsOfDay = ({ hours, minutes, seconds }: JsonObject): number =>
  Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds);

export const KNOWN: ReadonlyMap<string, Known> = new Map([
  [
    '.google.protobuf.Timestamp',
    named('int64', 'timestamp-nanos', ({ seconds, nanos }) => wholeJson(nanosOf(seconds, nanos))),
  ],
  [
    '.google.protobuf.Duration',
    named('string', 'io.debezium.time.Interval', ({ seconds, nanos }) => {
      const text = String(new Decimal(nanosOf(seconds, nanos), 9));
      return `PT${text.replace(/\.?0*$/, '')}S`;
    }),
  ],
  ['.google.type.Date', named('string', 'io.debezium.time.IsoDate', dateText)],
  [
    '.google.type.TimeOfDay',
    named('int64', 'io.debezium.time.NanoTime', (time) => wholeJson(nanosOf(secondsOfDay(time), time.nanos))),
  ],
  ['.google.type.Decimal', named('string', 'number', ({ value }) => value)],
  ['.confluent.type.Decimal', named('struct', 'io.debezium.data.VariableScaleDecimal', (fields) => fields)],
  [
    '.additionalTypes.Decimal',
    named('string', 'number', ({ units, fraction }) => String(new Decimal(nanosOf(units, fraction), 9))),
  ],
  ['.google.protobuf.Struct', { schema: { type: 'struct' }, fold: ({ fields }) => fields }],
  ['.google.protobuf.ListValue', { schema: { type: 'array' }, fold: ({ values }) => values }],
  [
    '.google.protobuf.Value',
    {
      schema: {},
      fold: ({ nullValue: _none, ...kinds }) => Object.values(kinds).find((value) => value !== null) ?? null,
    },
  ],
]);
