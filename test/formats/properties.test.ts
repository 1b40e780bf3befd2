import fc from 'fast-check';
import { expect, test } from 'vitest';
import { binlogPosition } from '../../shared/core/changes/versions.ts';
import { RowError } from '../../shared/core/errors.ts';
import { MAX_DEPTH, MAX_MESSAGE_BYTES } from '../../shared/formats/limits.ts';
import {
  canal,
  dms,
  maxwell,
  mongoEvent,
  mysqlEvent,
  postgresEvent,
  withSchema,
} from '../support/changes.ts';
import { decoderOf, inferFrom } from '../support/decode.ts';
import { ums } from '../support/messages.ts';

const RUNS = { seed: 6, numRuns: 3000 };
const row = { id: 1, a: 'x', b: { c: [1] } };
const typed = ['time.Date', 'time.MicroTime', 'data.VariableScaleDecimal'].map((name, index) => ({
  field: Object.keys(row)[index],
  type: 'int64',
  name: `io.debezium.${name}`,
}));
const encoded = [
  { field: 'id', type: 'bytes', name: 'org.apache.kafka.connect.data.Decimal', parameters: { scale: '2' } },
  { field: 'a', type: 'string', name: 'io.debezium.time.IsoDate' },
  { field: 'b', type: 'array', items: typed[0] },
];
const fields = [
  { name: 'id', type: 'long', rename: 'ums_ts_' },
  { name: 'a', type: 'tuple', tuple_sep: 'x+', sub_fields: [{ name: 'p', type: 'string' }] },
  { name: 'b', type: 'jsonobject', sub_fields: [{ name: 'c', type: 'decimalarray' }] },
];

const VALID = [
  [{ format: 'ums' }, ums('id:int, a:jsonobject', [['i', 1, 1, {}]])],
  [{ format: 'json' }, JSON.stringify(row)],
  [{ format: 'json', schema: { fields } }, JSON.stringify(row)],
  [{ format: 'debezium' }, withSchema(postgresEvent('u', 1, row, { before: row }), typed)],
  [{ format: 'debezium' }, withSchema(postgresEvent('d', 1, row), encoded)],
  [{ format: 'debezium' }, mysqlEvent('c', [1, 2, 3], row)],
  [{ format: 'debezium', idFrom: 'position' }, mongoEvent('c', { _id: { $oid: 'a' } }).value],
  [{ format: 'canal' }, canal('UPDATE', [{ id: '1', name: 'a' }], { old: [{ id: '2' }] })],
  [{ format: 'maxwell' }, maxwell('update', row, { old: { id: 2 }, position: 'b.1:2', xoffset: 1 })],
  [{ format: 'dms' }, dms('update', { ...row, BI_id: 2 })],
];

function places(value) {
  return typeof value === 'object' && value
    ? Object.keys(value).flatMap((key) => [[value, key], ...places(value[key])])
    : [];
}

const awkward = fc.constantFrom(
  { toString: 1 },
  { $date: { toString: 1 } },
  '__proto__',
  '',
  -1,
  1e308,
  2 ** 63,
  0.5,
  [[]],
  [null],
  'u',
  'd',
  undefined,
);

test.each(VALID)('nothing crashes the decoder of %j', (source, valid) => {
  const decode = decoderOf(source);
  const isOutcome = (content) =>
    content === undefined || content === 'tombstone' || content instanceof RowError || Array.isArray(content);
  fc.assert(
    fc.property(
      fc.array(fc.tuple(fc.nat(), fc.oneof(awkward, fc.jsonValue({ maxDepth: 2 }))), {
        minLength: 1,
        maxLength: 3,
      }),
      (edits) => {
        const message = JSON.parse(valid);
        const all = places(message);
        for (const [index, value] of edits) all[index % all.length][0][all[index % all.length][1]] = value;
        return isOutcome(decode(JSON.stringify(message))[0]);
      },
    ),
    RUNS,
  );
  fc.assert(
    fc.property(fc.nat(valid.length), fc.uint8Array({ maxLength: 4 }), (position, noise) =>
      isOutcome(
        decode({
          value: Buffer.concat([
            Buffer.from(valid.slice(0, position)),
            noise,
            Buffer.from(valid.slice(position + 1)),
          ]),
        })[0],
      ),
    ),
    RUNS,
  );
});

const number = fc
  .tuple(fc.bigInt(-(10n ** 30n), 10n ** 30n), fc.stringMatching(/^(\.\d{1,20})?$/))
  .map(([whole, fraction]) => `${whole}${fraction}`);
const name = fc.oneof(
  fc.constantFrom('__proto__', 'constructor', 'Order Id', '订单'),
  fc.stringMatching(/^[A-Za-z]{1,8}$/),
);

test.each([
  ['json', (cells) => cells],
  ['debezium', (cells) => postgresEvent('c', 1, 'ROW').replace('"ROW"', () => cells)],
  ['debezium', (cells) => mongoEvent('c', 'ROW').value.replace('"\\"ROW\\""', () => JSON.stringify(cells))],
  ['maxwell', (cells) => maxwell('insert', 'ROW').replace('"ROW"', () => cells)],
  ['dms', (cells) => dms('insert', 'ROW').replace('"ROW"', () => cells)],
  ['canal', (cells) => canal('INSERT', ['ROW'], { mysqlType: null }).replace('"ROW"', () => cells)],
])('%s alters no name, digit or character', (format, wrap) => {
  const decode = decoderOf({ format });
  fc.assert(
    fc.property(name, number, fc.string({ unit: 'binary' }), (key, digits, text) => {
      const [[decoded]] = decode(
        wrap(`{"${key}":${digits},"t 1":${JSON.stringify(text)},"n 1":{"k":[${digits}]}}`),
      );
      const own = Object.entries(decoded).slice(3);
      expect(own).toEqual([
        [key, digits],
        ['t 1', text],
        ['n 1', `{"k":[${digits}]}`],
      ]);
    }),
    { ...RUNS, numRuns: 500 },
  );
});

test('an inferred schema reads all its samples', () => {
  const key = fc.constantFrom('a', 'A', 'b', 'c');
  const value = fc.letrec((tie) => ({
    any: fc.oneof(
      { maxDepth: 3 },
      fc.jsonValue({ maxDepth: 0 }),
      fc.constant('2024-02-30'),
      tie('object'),
      fc.array(tie('object'), { maxLength: 2 }),
    ),
    object: fc.dictionary(key, tie('any'), { minKeys: 1, maxKeys: 3 }),
  }));
  fc.assert(
    fc.property(fc.array(value.object, { minLength: 1, maxLength: 3 }), (objects) => {
      const texts = objects.map((object) => JSON.stringify(object));
      const decode = decoderOf(inferFrom(texts));
      expect(texts.flatMap((text) => decode(text)[0]).filter((own) => own instanceof Error)).toEqual([]);
    }),
    { ...RUNS, numRuns: 500 },
  );
});

test('binlog positions keep their order', () => {
  const position = fc.tuple(fc.nat(2 ** 20 - 1), fc.oneof(fc.nat(3), fc.nat(2 ** 31 - 1)), fc.nat(63));
  fc.assert(
    fc.property(position, position, fc.boolean(), (left, [file, ...rest], sameFile) => {
      const right = [sameFile ? left[0] : file, ...rest];
      const [one, other] = [left, right].map(([own, offset, index]) =>
        binlogPosition(`b.${own}`, offset, index),
      );
      expect(Math.sign(Number(one - other))).toBe(
        Math.sign(left[0] - right[0] || left[1] - right[1] || left[2] - right[2]),
      );
    }),
    RUNS,
  );
});

test.each([
  ['TOO_LARGE', () => `{"a":"${'x'.repeat(MAX_MESSAGE_BYTES)}"}`],
  ['TOO_DEEP', () => `{"a":${'['.repeat(MAX_DEPTH)}${']'.repeat(MAX_DEPTH)}}`],
  ['TOO_DEEP', () => `{"a":${'['.repeat(100_000)}1.5${']'.repeat(100_000)}}`],
  ['TOO_MANY_ROWS', () => `{"a":[${'1,'.repeat(1_000_000)}1]}`],
])('a message over a limit is %s', (code, message) => {
  const decode = decoderOf({ format: 'json', schema: { fields: [{ name: 'a', type: 'intarray' }] } });
  expect(decode(message())[0].code).toBe(code);
});
