import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { RowError } from '../../shared/core/errors.ts';
import { valueText } from '../../shared/core/values/text.ts';
import { TimeZone } from '../../shared/core/values/time-zone.ts';
import { parseJsonMessage } from '../../shared/formats/json-message.ts';
import { encodeUms } from '../../shared/formats/ums/encode.ts';
import { countTuples, decodeUms } from '../../shared/formats/ums/message.ts';
import { ums } from '../support/messages.ts';

const UTC = { timeZone: TimeZone.UTC, subMicroseconds: 'reject' };
const decode = (text, settings = UTC) => decodeUms(parseJsonMessage(Buffer.from(text)), settings);

/** The cell is given as JSON text, so that a bare number keeps its digits. */
function readCell(type, json, settings) {
  const [row] = decode(
    ums(`cell:${type}`, [['i', 1, 'CELL']]).replace('"CELL"', () => json),
    settings,
  ).rows;
  return row instanceof RowError ? row : row[3] === null ? null : valueText(row[3], { kind: type });
}

describe('cells', () => {
  it.each([
    ['string', '" padded "', ' padded '],
    ['string', '"null"', 'null'],
    ['string', '"_NULL_"', '_NULL_'],
    ['string', '12345678901234567890.10', '12345678901234567890.10'],
    ['int', '" -2147483648 "', '-2147483648'],
    ['int', '3', '3'],
    ['long', '"9223372036854775807"', '9223372036854775807'],
    ['long', '9007199254740993', '9007199254740993'],
    ['long', '-9223372036854775808', '-9223372036854775808'],
    ['decimal', '"-1.5E8"', '-150000000'],
    ['decimal', '123456789012345678.90', '123456789012345678.90'],
    ['float', '1.1', '1.1'],
    ['double', '"-2.5e-3"', '-0.0025'],
    ['double', '"NaN"', 'NaN'],
    ['boolean', '"TRUE"', 'true'],
    ['boolean', 'false', 'false'],
    ['binary', '"AAEC\\r\\n/w=="', 'AAEC/w=='],
    ['jsonobject', '{"n":9007199254740993}', '{"n":9007199254740993}'],
    ['jsonarray', '"[1, 2.50]"', '[1, 2.50]'],
    ['date', '"2024/3/5"', '2024-03-05'],
    ['date', '"20240305"', '2024-03-05'],
    ['date', '"2024-03-05 23:00:00"', '2024-03-05'],
    ['date', '"0000-00-00"', null],
    ['datetime', '"0000-00-00 00:00:00.000000"', null],
    ['datetime', '"2024-03-05"', '2024-03-05 00:00:00.000000'],
    ['datetime', '"20240305 10"', '2024-03-05 10:00:00.000000'],
    ['datetime', '"2024/03/05 10:20"', '2024-03-05 10:20:00.000000'],
    ['datetime', '"2024-03-05 10:20:30.5"', '2024-03-05 10:20:30.500000'],
    ['datetime', '"2024-03-05 10:20:30:123"', '2024-03-05 10:20:30.123000'],
    ['datetime', '"2024-03-05T10:20:30.123456000Z"', '2024-03-05 10:20:30.123456'],
    ['datetime', '"2024-03-05T00:20:30+08:00"', '2024-03-04 16:20:30.000000'],
    ['datetime', '"20240305102030"', '2024-03-05 10:20:30.000000'],
    ['datetime', '"20240305102030123"', '2024-03-05 10:20:30.123000'],
    ['datetime', '"20240305102030123456"', '2024-03-05 10:20:30.123456'],
    ['long', 'null', null],
  ])('reads the %s %s', (type, json, expected) => {
    expect(readCell(type, json)).toBe(expected);
  });

  it.each([
    ['int', '"2147483648"', 'does not fit an int'],
    ['int', '1.5', 'not a whole number'],
    ['int', '"1.0"', 'without a point or an exponent'],
    ['long', '"1e3"', 'without a point or an exponent'],
    ['int', '"0x10"', 'not a whole number'],
    ['int', '""', 'is empty'],
    ['long', '"18446744073709551615"', 'Declare it as decimal'],
    ['long', '"_NULL_"', 'not a whole number'],
    ['decimal', '"1,50"', 'not a decimal'],
    ['float', '"1e39"', 'outside the range'],
    ['double', '1e999', 'outside the range'],
    ['boolean', '1', 'not true or false'],
    ['binary', '"not base64!"', 'not Base64'],
    ['jsonobject', '"[1]"', 'not a JSON object'],
    ['date', '"2023-02-30"', 'does not exist'],
    ['date', '"2024-02-00"', 'does not exist'],
    ['date', '"03/05/2024"', 'is not a date'],
    ['datetime', '"2024-03-05 24:00:00.000000"', 'does not exist'],
    ['datetime', '1700000000000', 'no epoch numbers'],
    ['datetime', '"2024-03-05 10:20:30.1234567"', 'subMicroseconds'],
  ])('refuses the %s %s by name', (type, json, reason) => {
    const { message } = readCell(type, json);
    expect(message).toContain(`Field "cell" (${type})`);
    expect(message).toContain(reason);
  });

  it("converts an offset to the source's zone, and leaves wall-clock time alone", () => {
    const shanghai = { timeZone: TimeZone.named('Asia/Shanghai'), subMicroseconds: 'truncate' };
    expect(readCell('datetime', '"2024-03-05T20:00:00.1234569Z"', shanghai)).toBe(
      '2024-03-06 04:00:00.123456',
    );
    expect(readCell('datetime', '"2024-03-05 20:00:00"', shanghai)).toBe('2024-03-05 20:00:00.000000');
  });
});

describe('messages', () => {
  it('lower-cases names, types and operations', () => {
    const { columns, rows } = decode(ums('Qty:INT', [['U', 1, 3]]).replace('ums_id_', 'UMS_ID_'));
    expect(columns.map(({ name }) => name)).toEqual(['ums_id_', 'ums_ts_', 'ums_op_', 'qty']);
    expect(rows[0].slice(2)).toEqual(['u', 3]);
  });

  it('keeps the neighbours of a bad tuple', () => {
    const { rows } = decode(
      ums('n:int', [
        ['i', 1, 1],
        ['i', 2],
        ['x', 3, 3],
        ['i', 4, 4, 4],
        ['i', 5, 5],
      ]),
    );
    expect(rows.map((row) => row.code ?? 'ok')).toEqual(['ok', 'BAD_TUPLE', 'BAD_VALUE', 'BAD_TUPLE', 'ok']);
  });

  it('takes a message without a payload as empty', () => {
    expect(decode(JSON.stringify({ ...JSON.parse(ums('n:int', [])), payload: undefined })).rows).toEqual([]);
  });

  it.each([
    ['{"op":', 'not valid JSON'],
    ['[1]', 'not a JSON object'],
    ['{"id":1}', 'no "schema.fields"'],
    [ums('n:uuid', []), 'unknown type "uuid"'],
    [ums('n:int, N:int', []), '"n" twice'],
    [ums('n:int', []).replace('ums_ts_', 'at'), 'lacks "ums_ts_"'],
    [Buffer.from([0x7b, 0xff, 0x7d]), 'not UTF-8'],
  ])('refuses %s', (text, reason) => {
    expect(() => decode(text)).toThrow(reason);
  });

  it('counts tuples without being fooled by their text', () => {
    expect(
      countTuples(
        Buffer.from(
          ums('tuple:string', [
            ['i', 1, '{"tuple":[]}'],
            ['i', 2, 'tuple'],
          ]),
        ),
      ),
    ).toBe(2);
  });

  it('reads back what it writes', () => {
    const cells = fc.tuple(
      fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n),
      fc.double(),
      fc.float(),
      fc.string({ unit: 'binary' }),
      fc.uint8Array(),
    );
    const { columns, rows } = decode(
      ums('a:long, b:double, c:float, d:string, e:binary', [['i', 1, 0, 0, 0, '', '']]),
    );
    const property = fc.property(cells, ([long, double, float, text, bytes]) => {
      const row = [...rows[0].slice(0, 3), long, double, float, text, Buffer.from(bytes)];
      expect(decode(JSON.stringify(encodeUms('a.b.c.d', columns, [row]))).rows).toEqual([row]);
    });
    fc.assert(property, { seed: 1, numRuns: 1000 });
  });
});
