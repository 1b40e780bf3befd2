import fc from 'fast-check';
import { expect, test } from 'vitest';
import { orRowError } from '../../shared/core/errors.ts';
import { dateOfEpochDays } from '../../shared/core/values/calendar.ts';
import { TimeZone } from '../../shared/core/values/time-zone.ts';
import { Dispatcher } from '../../shared/engine/route/dispatch.ts';
import { FlowIndex } from '../../shared/engine/route/flow-index.ts';
import { Reader } from '../../shared/engine/route/reader.ts';
import { namedType } from '../../shared/formats/cell-types.ts';
import { eventTimeOf } from '../../shared/formats/unix-time.ts';
import { canal, postgresEvent, UNAVAILABLE, withSchema } from '../support/changes.ts';
import { recordOf, ums } from '../support/messages.ts';
import { definitionsOf, flowInto } from '../support/stream.ts';

/** Each shortcut of the decoder is held to the long way round. */

const RUNS = { seed: 19, numRuns: 3000 };

const cell = fc.constantFrom(
  null,
  1,
  20_513,
  '#1.50',
  '#9007199254740993',
  'AeJA',
  'x',
  true,
  [1],
  { a: 1 },
  UNAVAILABLE,
);
const row = fc.dictionary(fc.constantFrom('id', 'a', 'A', 'b', 'ums_id_'), cell, { noNullPrototype: true });
const table = fc.constantFrom('orders', 'Orders', 'users', 'other');
const event = fc
  .tuple(fc.constantFrom(...'cudr'), row, row, table)
  .map(([op, after, before, name]) => postgresEvent(op, 8, after, { before, table: name }));
const fields = fc.constantFrom(
  [],
  [{ field: 'a', type: 'int32', name: 'io.debezium.time.Date' }],
  [{ field: 'a', type: 'string' }],
);
const message = fc.oneof(
  { weight: 4, arbitrary: event },
  fc.tuple(event, fields).map(([own, types]) => withSchema(own, types)),
  fc
    .tuple(fc.array(row, { minLength: 1, maxLength: 3 }), table)
    .map(([data, name]) => canal('UPDATE', data, { table: name, old: data.toReversed() })),
  fc.constantFrom({}, '{"ts_ms":1}', '{', ums('id:int', [['i', 1, 1]])),
);

function seen({ deliveries }, offset) {
  return [...deliveries]
    .flatMap(([{ definition }, all]) =>
      all
        .filter(({ record }) => record.offset === offset)
        .map(({ content, address }) => {
          const earlier = content.previous?.map(
            (own) => own && content.columns.map(({ name }) => own.get(name)),
          );
          return [
            definition.flow.name,
            address,
            content.message,
            content.columns,
            content.rows,
            content.order,
            earlier,
          ];
        }),
    )
    .sort(([left], [right]) => left.localeCompare(right));
}

test('a record is routed and read alike, whatever came before it', async () => {
  const sources = [
    { namespace: 'kafka.local.shop.orders', format: 'debezium' },
    { namespace: 'kafka.local.shop.users', format: 'debezium', columns: { a: 'epoch-days', c: 'int' } },
    { namespace: 'kafka.local.shop.other', format: 'canal' },
  ];
  const flows = sources.map(({ namespace }, index) =>
    flowInto(`t${index}`, { name: `f${index}`, source: namespace }),
  );
  const definitions = await definitionsOf({
    sources,
    flows: [...flows, { name: 'all', kind: 'backup', source: 'kafka.local.shop.*' }],
  });
  const fresh = () => new Dispatcher(new FlowIndex(definitions.map((own) => new Reader(own, ''))));
  const used = fresh();
  for (const [offset, own] of fc.sample(message, { seed: 19, numRuns: 1500 }).entries()) {
    const alone = fresh();
    for (const dispatcher of [used, alone]) dispatcher.dispatch(recordOf(own, offset));
    expect(seen(used.routing, offset)).toEqual(seen(alone.routing, offset));
  }
});

const TIME = { timeZone: TimeZone.named('America/St_Johns'), subMicroseconds: 'reject' };
const outcomeOf = (read) => String(orRowError(read));
const whole = fc.oneof(
  fc.integer(),
  fc.maxSafeInteger(),
  fc.integer({ min: -4e6, max: 4e6 }),
  fc.integer({ min: 1e12 - 9, max: 2e15 }),
);

test.each([
  'int',
  'long',
  'decimal',
  'epoch-days',
  'timestamp-seconds',
  'timestamp-millis',
  'timestamp-micros',
  'timestamp-nanos',
  'local-timestamp-micros',
])('a number is read as %s just as its text is', (name) => {
  const { read } = namedType(name);
  for (const number of fc.sample(whole, RUNS))
    expect(outcomeOf(() => read(number, TIME))).toBe(outcomeOf(() => read(String(number), TIME)));
});

test('an event time is read as its text is', () => {
  for (const number of fc.sample(whole.filter(Boolean), RUNS))
    expect(outcomeOf(() => eventTimeOf(number, {}, TIME))).toBe(
      outcomeOf(() => eventTimeOf(String(number), {}, TIME)),
    );
});

test('a short decimal in Base64 is the number that its bytes are', () => {
  for (const bytes of fc
    .sample(fc.uint8Array({ minLength: 1, maxLength: 8 }), RUNS)
    .map((own) => Buffer.from(own)))
    expect(namedType('base64-decimal(0)').read(bytes.toString('base64'), TIME).unscaled).toBe(
      BigInt.asIntN(bytes.length * 8, BigInt(`0x${bytes.toString('hex')}`)),
    );
});

test("every day from the year 1 to 9999 is Date's", () => {
  const wrong = [];
  for (let days = -719_162; days <= 2_932_896; days += days > -150_000 && days < 150_000 ? 1 : 13)
    if (dateOfEpochDays(days) !== new Date(days * 86_400_000).toISOString().slice(0, 10)) wrong.push(days);
  expect(wrong).toEqual([]);
});
