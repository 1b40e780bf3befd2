import { describe, expect, test } from 'vitest';
import { json, postgresEvent, sourceOf } from '../support/changes.ts';
import { query } from '../support/database.ts';
import { decoderOf, inferFrom } from '../support/decode.ts';
import { openPlatform } from '../support/platform.ts';
import { allTypesSent } from '../support/registry.ts';

const open = (source, flow) => openPlatform({ sources: sourceOf('connect', source), ...flow });
const struct = (fields, payload) => json({ schema: { type: 'struct', fields }, payload });
const ID = { field: 'id', type: 'int64' };
const AMOUNT = {
  field: 'amount',
  type: 'bytes',
  name: 'org.apache.kafka.connect.data.Decimal',
  parameters: { scale: '2' },
};
const payment = (id, more) => ({ key: json({ id }), value: json({ id, amount: '#19.99', ...more }) });

describe('a tombstone', () => {
  test.each([
    ['JSON', { key: '{"id":1}' }],
    ['JSON with its schema', { key: struct([ID], { id: 1 }) }],
    ['a bare number', { key: '1' }],
    ['a bare number with its schema', { key: json({ schema: { type: 'int64' }, payload: 1 }) }],
    ['JSON, with the word null as its value', { key: '{"id":1}', value: 'null' }],
    ['JSON, with a wrapped null as its value', { key: '{"id":1}', value: '{"schema":null,"payload":null}' }],
  ])('deletes a key that is %s, and a Job agrees', async (_, tombstone) => {
    const { write, rows, runJob, name } = await open({ key: 'id' });
    await write(payment(1), payment(2));
    await write(tombstone);
    const expected = [
      ['1', '0'],
      ['2', '1'],
    ];
    expect(await rows('id, ums_active_')).toEqual(expected);
    expect((await runJob({ verify: true })).verification.examples).toEqual([]);
    await query(`truncate ${name}`);
    await runJob({});
    expect(await rows('id, ums_active_')).toEqual(expected);
  });

  test.each([
    ['has no key', {}, 'nothing says which row'],
    ['has the key of the string converter', { key: 'Struct{id=1}' }, 'nothing says which row'],
    ['has a bare key that the source does not name', { key: '1' }, 'in the source\'s "key"'],
  ])('that %s is a dead letter', async (_, tombstone, reason) => {
    const { write, deadLetters } = await open();
    expect(await write(tombstone)).toEqual({ deadLettered: 1 });
    expect(await deadLetters()).toMatchObject([{ reason: expect.stringContaining(reason) }]);
  });

  test.each(['1e3', '12e345', 'true', '007', '1.50'])('takes the bare key %s for text', async (id) => {
    const { write, rows } = await open({ key: 'id' });
    await write(...[id, '1000', '7', '1.5'].map((own) => payment(own)));
    await write({ key: id });
    expect((await rows('id, ums_active_')).filter(([, isActive]) => isActive === '0')).toEqual([[id, '0']]);
  });

  test("whose key is not the sink's is parked", async () => {
    const { write, parked } = await open();
    await write(payment(1));
    expect(await write({ key: '{"number":1}' })).toEqual({ parked: 1 });
    expect(await parked()).toMatchObject([{ reason: expect.stringContaining("the source's own key") }]);
  });

  test('passes a filter on columns that it lacks, and the row can come back', async () => {
    const { write, rows } = await open(
      {},
      { sql: 'select id, amount * 2 as twice from orders where amount > 0' },
    );
    await write(payment(1), payment(2));
    await write({ key: '{"id":1}' }, { key: '{"id":2}' });
    await write(payment(2, { amount: 1 }));
    expect(await rows('id, ums_active_')).toEqual([
      ['1', '0'],
      ['2', '1'],
    ]);
  });
});

describe("Debezium's added fields", () => {
  test.each([[{ __deleted: 'true' }], [{ __deleted: true }], [{ __op: 'd' }]])(
    '%j deletes',
    async (added) => {
      const { write, rows } = await open();
      await write(payment(1, { __deleted: 'false' }));
      await write(payment(1, { amount: 0, ...added }));
      expect(await rows('id, amount, ums_active_')).toEqual([['1', '19.99', '0']]);
    },
  );

  test('order the changes by the log, give the time, and are not columns', async () => {
    const { write, rows, name } = await open();
    const added = (__lsn) => ({
      __op: 'u',
      __deleted: 'false',
      __lsn,
      __source_ts_ms: 1_772_355_600_000,
      __own: 1,
    });
    await write(payment(1, { ...added(900), amount: 2 }));
    expect(await write(payment(1, added(800)))).toEqual({ stale: 1 });
    expect(await rows('amount, ums_ts_')).toEqual([['2', '2026-03-01 09:00:00']]);
    const columns = await query(
      `select column_name from information_schema.columns where table_name = '${name}' order by 1`,
    );
    expect(
      columns
        .flat()
        .filter((column) => !column.startsWith('ums_'))
        .sort(),
    ).toEqual(['__own', 'amount', 'id']);
  });

  test('with a tombstone after the rewritten delete, leave room for a new row', async () => {
    const { write, rows } = await open();
    const change = (__op, __lsn) => payment(1, { __op, __lsn, __deleted: String(__op === 'd') });
    const history = [change('c', 8e9), change('d', 8e9 + 8), { key: '{"id":1}' }];
    for (const record of history) await write(record);
    expect(await rows('ums_active_')).toEqual([['0']]);
    await write(change('c', 8e9 + 16));
    expect(await rows('ums_active_')).toEqual([['1']]);
  });

  test('draw a warning in format: json', async () => {
    const { send } = await openPlatform({ sources: sourceOf('json') });
    const { report } = await send(payment(1, { __deleted: 'true' }));
    expect(report.flows.flatMap(({ cautions = [] }) => cautions)).toEqual(['FLATTENED_AS_JSON']);
  });
});

test('a column is never taken for an added field, however short its name', () => {
  const row = Object.fromEntries(
    [...'abcdefghijklmnopqrstuvwxyz_', 'op', 'lsn', '_op'].map((name) => [name, name]),
  );
  expect(decoderOf({ format: 'connect' })(json(row))).toMatchObject([[row]]);
});

test("a row of the JDBC source has its schema's types", async () => {
  const { write, rows } = await open();
  const at = { field: 'at', type: 'int64', name: 'org.apache.kafka.connect.data.Timestamp' };
  const note = { field: 'note', type: 'string', optional: true, default: 'none' };
  await write(
    struct([ID, AMOUNT, at, note], { id: '#9007199254740993', amount: 'B88=', at: 1001, note: null }),
  );
  expect(await rows('id, amount, at, note')).toEqual([
    ['9007199254740993', '19.99', '1970-01-01 00:00:01.001', null],
  ]);
});

test.each([
  ['debezium', payment(1, { __deleted: 'false' }), 'format: connect'],
  ['debezium', struct([ID], { id: 1 }), 'format: connect'],
  ['connect', postgresEvent('c', 8, { id: 1 }), 'format: debezium'],
])('format: %s names the format that a message of the other has', async (format, message, advice) => {
  const { write, deadLetters } = await openPlatform({ sources: sourceOf(format) });
  await write(message);
  expect(await deadLetters()).toMatchObject([{ reason: expect.stringContaining(advice) }]);
});

test.each([
  ['connect', 'wrapped rows', allTypesSent('mysql', 'flat').records],
  ['connect', 'rows with __deleted', [payment(1, { __deleted: 'false' })]],
  ['connect', 'rows with __op', [payment(1, { __op: 'c' })]],
  ['connect', 'rows and a tombstone', [payment(1), { key: '{"id":1}' }]],
  ['debezium', 'events and tombstones', allTypesSent('mysql', 'plain').records],
  ['json', 'rows alone', [payment(1)]],
])('infer finds %s in %s', (format, _, records) => {
  expect(inferFrom(records).format).toBe(format);
});
