import { expect, test } from 'vitest';
import { orRowError } from '../../shared/core/errors.ts';
import { TimeZone } from '../../shared/core/values/time-zone.ts';
import { UMS_TYPES } from '../../shared/formats/cells.ts';
import { parseJsonMessage } from '../../shared/formats/json-message.ts';
import { decodeCompactUms } from '../../shared/formats/ums/compact.ts';
import { decodeUms } from '../../shared/formats/ums/message.ts';
import { TIME, ums } from '../support/messages.ts';
import { seededRandom } from '../support/random.ts';

const SETTINGS = { timeZone: TimeZone.named('Asia/Shanghai'), subMicroseconds: 'reject' };

const GOOD_CELLS = {
  string: [
    '',
    'a',
    'a plain text of some length',
    '北京',
    'é😀',
    'a"b\\',
    '\n\0\x7f',
    '\ud800',
    '\uFEFFa',
    'null',
  ],
  int: ['0', '007', '999999999', '2147483647', '-2147483648', '+1', ' 1 '],
  long: [
    '0',
    '999999999',
    '1000000000',
    '9007199254740993',
    '999999999999999999',
    '9223372036854775807',
    '-1',
  ],
  float: ['1.1', 'NaN'],
  double: ['-0', '1e300'],
  decimal: ['0.00', '.5', '5.', '12', '123456789.123456789', '1234567890.123456789', '-1.50', '1e3'],
  boolean: ['true', 'FALSE'],
  binary: ['', 'AAEC'],
  date: ['2024-03-05', '2024-02-29', '0000-00-00', '20240305', TIME],
  datetime: [TIME, '2024-02-29 23:59:59.999999', '2024-03-05 10:20:30', '2024-03-05T10:20:30.12345Z'],
  jsonobject: ['{"payload":[1]}'],
  jsonarray: ['["]},{"]'],
};
const BAD_CELLS = [
  '.',
  '1.2.3',
  '2147483648',
  '9223372036854775808',
  '2023-02-29',
  '2024-13-05',
  1,
  true,
  {},
];
const STRAY_BYTES = [...Buffer.from('"\\,.:[]{}09 nu\n\0é')];

function messageOf(random, cellOf) {
  const types = random.shuffle(UMS_TYPES).slice(0, 1 + random.below(4));
  const changes = Array.from({ length: 1 + random.below(3) }, (_, version) => [
    random.pick(['i', 'U', 'd', null]),
    version,
    ...types.map(cellOf),
  ]);
  return Buffer.from(ums(types.map((type) => `a_${type}:${type}`).join(), changes));
}

const goodCell = (random) => (type) => random.pick([null, ...GOOD_CELLS[type]]);

function contentOf({ columns, rows, oldestTime, timeOf }) {
  return { columns, rows, oldestTime, times: rows?.map((_, position) => timeOf(position)) };
}

const compactly = (bytes) =>
  decodeCompactUms(
    bytes,
    orRowError(() => parseJsonMessage(bytes, true)),
    SETTINGS,
  );
const generally = (bytes) => contentOf(orRowError(() => decodeUms(parseJsonMessage(bytes), SETTINGS)));

test('reads every good cell as the general decoder does', () => {
  const random = seededRandom(1);
  for (let run = 0; run < 3000; run++) {
    const bytes = messageOf(random, goodCell(random));
    expect(contentOf(compactly(bytes))).toEqual(generally(bytes));
  }
});

test.each([
  [
    'cells that may not fit',
    (random) => messageOf(random, () => random.pick([...BAD_CELLS, ...Object.values(GOOD_CELLS).flat()])),
  ],
  [
    'a byte added, lost or changed',
    (random) => {
      const bytes = [...messageOf(random, goodCell(random))];
      const stray = random.chance(0.7) ? [random.pick(STRAY_BYTES)] : [];
      return Buffer.from(bytes.toSpliced(bytes.length - random.below(150), random.below(2), ...stray));
    },
  ],
])('with %s, it agrees with the general decoder or leaves the message to it', (_, bytesOf) => {
  const random = seededRandom(2);
  const messages = Array.from({ length: 20_000 }, () => bytesOf(random));
  const taken = messages.filter((bytes) => compactly(bytes));
  for (const bytes of taken) expect(contentOf(compactly(bytes))).toEqual(generally(bytes));
  expect(taken.length).toBeGreaterThan(500);
  expect(taken.length).toBeLessThan(messages.length / 2);
});

test.each([
  ['a row without its time', (text) => text.replace(`"${TIME}"`, 'null')],
  ['a member after the payload', (text) => `${text.slice(0, -1)},"payload":[]}`],
  ['a second message', (text) => text + text],
])('leaves %s to the general decoder', (_, change) => {
  const text = ums('id:int', [['i', 1, '1']]);
  expect(compactly(Buffer.from(text)).rows).toEqual([[1n, TIME, 'i', 1]]);
  expect(decodeCompactUms(Buffer.from(change(text)), SETTINGS)).toBeUndefined();
});

test('takes and refuses the same days and times as the general decoder', () => {
  const two = (number) => String(number).padStart(2, '0');
  const days = ['0000', '0001', '1900', '2000', '2023', '2024', '9999'].flatMap((year) =>
    Array.from(
      { length: 14 * 33 },
      (_, index) => `${year}-${two(index % 14)}-${two(Math.floor(index / 14))}`,
    ),
  );
  const times = ['23:59:59', '24:00:00', '00:60:00', '00:00:60'].map((time) => `2024-03-05 ${time}.000000`);
  for (const [type, cell] of [
    ...days.map((day) => ['date', day]),
    ...[...days.map((day) => `${day} 00:00:00.000000`), ...times].map((time) => ['datetime', time]),
  ]) {
    const bytes = Buffer.from(ums(`at:${type}`, [['i', 1, cell]]));
    const { rows } = generally(bytes);
    expect(compactly(bytes)?.rows).toEqual(rows[0] instanceof Error ? undefined : rows);
  }
});
