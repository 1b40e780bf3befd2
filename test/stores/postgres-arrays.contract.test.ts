import fc from 'fast-check';
import { expect, it } from 'vitest';
import { ums } from '../support/messages.ts';
import { openFlow } from '../support/stream.ts';

const moment = fc
  .tuple(
    fc.date({ min: new Date('0001-01-01T00:00Z'), max: new Date('9999-12-31T23:59Z'), noInvalidDate: true }),
    fc.integer({ min: 100, max: 999 }),
  )
  .map(([date, micros]) => date.toISOString().replace('T', ' ').replace('Z', micros));
const text = fc.oneof(
  fc.string({ maxLength: 40, size: 'max' }),
  fc.string({ unit: 'grapheme', maxLength: 200, size: 'max' }).filter((own) => !own.includes('\0')),
);
const MOMENT_FORMAT = "'YYYY-MM-DD HH24:MI:SS.US'";

/** A UMS type, its values, the column's type, and how to read the column back. */
const COLUMNS = [
  ['int', fc.integer({ min: -32_768, max: 32_767 }), 'smallint'],
  ['int', fc.integer(), 'integer'],
  ['int', fc.integer(), 'bigint'],
  ['long', fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n), 'bigint'],
  ['decimal', fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n), 'bigint'],
  ['date', moment.map((own) => own.slice(0, 10)), 'date'],
  ['datetime', moment, 'timestamp', (name) => `to_char(${name}, ${MOMENT_FORMAT})`],
  ['datetime', moment, 'timestamptz', (name) => `to_char(${name} at time zone 'UTC', ${MOMENT_FORMAT})`],
  ['string', text, 'text'],
];

it('writes random values of every binary type exactly, around rows that are refused', async () => {
  const cells = COLUMNS.map(([, values]) => fc.option(values.map(String)));
  const rows = fc.sample(fc.tuple(...cells), { seed: 1, numRuns: 1000 });
  const isRefused = (id) => id % 100 === 0;
  const flow = await openFlow({
    columns: `id int primary key check (id <> 51), ${COLUMNS.map(([, , type], index) => `c${index} ${type}`)}`,
  });
  const changes = rows.map((row, id) => ['i', id + 1, id, ...(isRefused(id) ? row.with(-1, 'a\0') : row)]);
  await flow.write(ums(`id:int, ${COLUMNS.map(([type], index) => `c${index}:${type}`).join(', ')}`, changes));

  const stored = await flow.rows(`id, ${COLUMNS.map(([, , , read = String], index) => read(`c${index}`))}`);
  expect(stored.sort(([left], [right]) => left - right)).toEqual(
    rows.map((row, id) => [String(id), ...row]).filter((_, id) => !isRefused(id) && id !== 51),
  );
});
