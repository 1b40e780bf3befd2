import { expect, test } from 'vitest';
import { postgresEvent, sourceOf, withSchema } from '../support/changes.ts';
import { query, uniqueName } from '../support/database.ts';
import { openPlatform } from '../support/platform.ts';

/** Writes one value that Debezium sent without a schema. Gives what is stored, the caution, or why it was refused. */
async function outcomeOf(sent, type, { pin, sql } = {}) {
  const { send, rows, deadLetters } = await openPlatform({
    columns: `id int primary key, v ${type}`,
    sources: sourceOf('debezium', pin && { columns: { v: pin } }),
    sql,
  });
  const { report } = await send(postgresEvent('c', 8, { id: 1, v: 'SENT' }).replace('"SENT"', sent));
  const [caution] = report.flows.flatMap(({ cautions = [] }) => cautions);
  return { stored: (await rows('v::text'))[0]?.[0], caution, refusal: (await deadLetters())[0]?.reason };
}

test.each([
  ['"/wDk"', 'bytea', '\\xff00e4'],
  ['"AgE="', 'bit(16)', '0000000100000010'],
  ['10', 'varbit', '1010'],
  ['20513', 'date', '2026-03-01'],
  ['1772355600123', 'timestamp(3)', '2026-03-01 09:00:00.123'],
  ['1772355600123456', 'timestamp', '2026-03-01 09:00:00.123456'],
  ['90000000', 'interval', '00:01:30'],
  ['"19.99"', 'numeric(9, 2)', '19.99'],
  ['"Oslo"', 'text', 'Oslo'],
  ['NaN', 'double precision', 'NaN'],
  ['-Infinity', 'numeric', '-Infinity'],
  ['4.9E-324', 'double precision', '5e-324'],
])('%s is settled by a column of %s', async (sent, type, stored) => {
  expect(await outcomeOf(sent, type)).toEqual({ stored });
});

test.each([
  ['"AItn"', 'numeric(9, 4)', 'GUESSED_DECIMAL', 'base64-decimal(2)', '356.8700'],
  ['"AItn"', 'text', 'MAYBE_BASE64', 'base64-decimal(2)', '356.87'],
  ['1772355600123', 'timestamp', 'GUESSED_UNIT', 'local-timestamp-millis', '2026-03-01 09:00:00.123'],
  ['1772355600', 'timestamp(0)', 'GUESSED_UNIT', 'timestamp-seconds', '2026-03-01 09:00:00'],
  ['45000000', 'time', 'GUESSED_UNIT', 'time-millis', '12:30:00'],
  ['["B88=",null]', 'numeric(9, 4)[]', 'GUESSED_DECIMAL', 'base64-decimal(2)', '{19.9900,NULL}'],
])('%s in a column of %s draws %s, and %s mends it', async (sent, type, code, pin, stored) => {
  const guessed = await outcomeOf(sent, type);
  expect(guessed.caution ?? guessed.refusal).toMatch(new RegExp(code));
  expect(await outcomeOf(sent, type, { pin })).toEqual({ stored });
});

test.each([
  ['"AItn"', 'numeric', undefined, 'base64-decimal'],
  ['"AItn"', 'numeric', 'select id, v * 2 as v from orders', 'base64-decimal'],
  ['"AItn"', 'numeric', 'select id, cast(v as decimal(9, 2)) as v from orders', 'base64-decimal'],
  ['"AItn"', 'numeric', 'select id, 1 as v from orders where v > 100', 'base64-decimal'],
  ['"AItn"', 'numeric', 'select id, round(v, 1) as v from orders', 'base64-decimal'],
  ['"1234"', 'numeric(9, 2)', undefined, 'both a number and a decimal in Base64'],
  ['"00501"', 'integer', undefined, 'would drop the zeros'],
  ['"not Base64"', 'bytea', undefined, 'not Base64'],
  ['NaN', 'integer', undefined, 'needs a number'],
])('%s is refused for a column of %s, after the step %s', async (sent, type, sql, advice) => {
  expect(await outcomeOf(sent, type, { sql })).toEqual({ refusal: expect.stringContaining(advice) });
});

async function typed(field, sent, type, { source, sink } = {}) {
  const platform = await openPlatform({
    columns: `id int primary key, v ${type}`,
    sources: sourceOf('debezium', source),
    sink,
  });
  const event = withSchema(postgresEvent('c', 8, { id: 1, v: sent }), [{ field: 'v', ...field }]);
  const { report } = await platform.send(event);
  const [caution] = report.flows.flatMap(({ cautions = [] }) => cautions);
  return {
    stored: (await platform.rows('v::text'))[0]?.[0],
    caution,
    refusal: (await platform.deadLetters())[0]?.reason,
  };
}

test('bytes are the text of a type that Debezium does not know, and are never a number', async () => {
  const bytesIn = (type) => typed({ type: 'bytes' }, type === 'numeric' ? '1234' : 'SGVsbG8=', type);
  expect(await bytesIn('tsvector')).toEqual({ stored: "'Hello'" });
  expect(await bytesIn('text')).toEqual({ stored: 'SGVsbG8=', caution: 'BYTES_AS_BASE64:v' });
  expect(await bytesIn('numeric')).toEqual({ refusal: expect.stringContaining('given bytes') });
});

test("an instant in the hour that the source's zone repeats draws a caution", async () => {
  const cautionAt = async (instant) =>
    (
      await typed({ type: 'string', name: 'io.debezium.time.ZonedTimestamp' }, instant, 'timestamptz', {
        source: { timeZone: 'Europe/Oslo' },
      })
    ).caution;
  expect(await cautionAt('2025-10-26T01:30:00Z')).toBe('REPEATED_HOUR:v');
  expect(await cautionAt('2025-10-26T02:00:00Z')).toBeUndefined();
});

test('evolve widens a column of floats for a double', async () => {
  const outcome = await typed({ type: 'double' }, '#0.123456789012345', 'real', { sink: { evolve: true } });
  expect(outcome).toEqual({ stored: '0.123456789012345' });
});

test("an array's elements are checked against their domain", async () => {
  const [money, day] = [uniqueName(), uniqueName()];
  await query(`create domain ${money} as numeric(10, 2); create domain ${day} as date`);
  expect(await outcomeOf('[1.234]', `${money}[]`)).toEqual({
    refusal: expect.stringContaining('would round'),
  });
  expect(await outcomeOf('[20513]', `${day}[]`)).toEqual({ stored: '{2026-03-01}' });
});

test('a bare NaN or Infinity is a number in SQL', async () => {
  const sql = 'select id, v from orders where v > 9';
  for (const sent of ['NaN', 'Infinity'])
    expect(await outcomeOf(sent, 'real', { sql })).toEqual({ stored: sent });
});
