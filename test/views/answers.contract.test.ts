import { expect, it } from 'vitest';
import { UNAVAILABLE } from '../support/changes.ts';
import { query, SYSTEM_COLUMNS, uniqueName } from '../support/database.ts';
import { change, WIDE_SOURCE } from '../support/mirror.ts';
import { changesOf, keyedInput, openView, sourceOf } from '../support/view.ts';

const orders = changesOf('orders', 'id:int, customer:int, amount:decimal');
const customers = changesOf('customers', 'id:int, tier:string');
const TOTALS = 'select customer as id, sum(amount) as total from orders group by customer';
const REVENUE = {
  inputs: { orders: keyedInput('orders'), customers: keyedInput('customers') },
  sql: 'select tier, sum(amount) as total from orders o join customers c on c.id = o.customer group by tier',
  keys: ['tier'],
};

it('parks until each input has shown its columns, and says which it waits for', async () => {
  const { write, drain, rows, status } = await openView(REVENUE);
  expect(await write(orders(['i', 1, 1, 7, '2.50']))).toEqual({ orders: { parked: 1 } });
  expect(await status()).toMatchObject({
    health: 'failing',
    diagnosis: expect.stringContaining('a first message of "customers"'),
  });
  expect(await drain()).toEqual({});
  expect(await write(customers(['i', 1, 7, 'gold']))).toEqual({ customers: { written: 1 } });
  expect([await drain(), await rows('tier, total'), (await status()).health]).toEqual([
    { written: 1 },
    [['gold', '2.50']],
    'healthy',
  ]);
});

it('a sum does not depend on the rows that have come and gone', async () => {
  const values = changesOf('orders', 'id:int, size:double, amount:decimal');
  const { write, rows } = await openView({
    sql: 'select 1 as id, sum(size) as size, cast(sum(amount) as string) as amount, count(*) as count from orders',
  });
  await write(values(['i', 1, 1, '1e16', '0.0001'], ['i', 1, 2, '1', '2.5'], ['i', 1, 3, 'NaN', null]));
  await write(values(['d', 2, 1, null, null], ['d', 2, 3, null, null]));
  expect(await rows('size, amount, count')).toEqual([['1', '2.5', '1']]);
  await write(values(['d', 2, 2, null, null]));
  expect(await rows('size, amount, count')).toEqual([[null, null, '0']]);
});

it('a row that fails is an error row, and is out of the answer until its cause goes', async () => {
  const counts = changesOf('orders', 'id:int, customer:int, count:long');
  const { write, rows, status, errorRows } = await openView({
    sql: 'select customer as id, sum(count * 2) as total, count(*) as count from orders group by customer',
  });
  const large = String(2n ** 61n);
  await write(
    counts(['i', 1, 1, 1, '1'], ['i', 1, 2, 1, '2'], ['i', 1, 3, 2, large], ['i', 1, 4, null, '1']),
  );
  expect(await write(counts(['u', 2, 2, 1, String(2n ** 62n)], ['i', 1, 5, 2, large]))).toEqual({
    orders: { written: 1, deadLettered: 1 },
  });
  expect(await rows('id, total, count')).toEqual([['1', '2', '1']]);
  expect((await errorRows()).map(({ code }) => code).sort()).toEqual(['NULL_KEY', 'OVERFLOW', 'OVERFLOW']);
  expect(await status()).toMatchObject({ health: 'warning', view: { errorRows: 3 } });

  await write(counts(['u', 3, 2, 1, '3'], ['d', 2, 5, null, null], ['u', 2, 4, 1, '1']));
  expect(await rows('id, total')).toEqual([
    ['1', '10'],
    ['2', String(2n ** 62n)],
  ]);
  expect([await errorRows(), (await status()).health]).toEqual([[], 'healthy']);
});

it('a row that the sink refuses leaves no earlier answer behind, and a Job tries it again', async () => {
  const name = uniqueName('v');
  await query(`create table ${name} (id int primary key, total numeric(3, 1), ${SYSTEM_COLUMNS})`);
  const { write, rows, errorRows, runJob } = await openView({
    name,
    sql: TOTALS,
    sink: { createTable: false },
  });
  await write(orders(['i', 1, 1, 1, '60'], ['i', 1, 2, 2, '1']));
  await write(orders(['i', 1, 3, 1, '60']));
  expect([await rows('id'), await errorRows()]).toMatchObject([
    [['2']],
    [{ row: { id: '1', total: '120' } }],
  ]);
  await query(`alter table ${name} alter total type numeric`);
  await runJob({});
  expect([await rows('id, total'), await errorRows()]).toEqual([
    [
      ['1', '120'],
      ['2', '1'],
    ],
    [],
  ]);
});

it('two rows that turn out to share a sink key are both kept out', async () => {
  const { write, rows, errorRows } = await openView({
    sql: 'select coalesce(customer, 0) as id, sum(amount) as total from orders group by customer',
  });
  await write(orders(['i', 1, 1, 0, '1']));
  await write(orders(['i', 1, 2, null, '2']));
  expect([await rows('id'), await errorRows()]).toMatchObject([[], [{ code: 'DUPLICATE_KEY' }]]);
  await write(orders(['d', 2, 1, null, null]));
  expect([await rows('id, total'), await errorRows()]).toEqual([[['0', '2']], []]);
});

it('an input without keys is events: each counts once, and an update is refused', async () => {
  const { write, rows, runJob, deadLetters } = await openView({
    inputs: { orders: { source: sourceOf('orders') } },
    sql: 'select customer as id, sum(amount) as total, last(amount) as latest from orders group by customer',
  });
  expect(
    await write(
      orders(['i', 1, 1, 1, '1'], ['i', 1, 1, 1, '1'], ['u', 2, 1, 1, '9']),
      orders(['i', 1, 1, 1, '3']),
    ),
  ).toEqual({ orders: { written: 3, deadLettered: 1 } });
  expect((await runJob({})).outcomes).toEqual({ stale: 3, deadLettered: 1 });
  expect([await rows('total, latest'), (await deadLetters())[0].code]).toEqual([[['5', '3']], 'NO_KEY']);
});

it("follows Debezium's keys, unchanged values and truncates", async () => {
  const { write, rows } = await openView({
    sources: [WIDE_SOURCE],
    onTruncate: 'delete',
    inputs: { orders: { source: sourceOf('orders') } },
    sql: 'select note, sum(amount) as total from orders group by note',
    keys: ['note'],
  });
  await write(
    change('orders', 'c', 1, { id: 1, amount: 1, note: 'long' }),
    change('orders', 'c', 2, { id: 2, amount: 2, note: 'long' }),
  );
  await write(change('orders', 'u', 3, { id: 1, amount: 5, note: UNAVAILABLE }));
  expect(await rows('note, total')).toEqual([['long', '7']]);
  expect(await write(change('orders', 'c', 4, { id: 3, amount: 1, note: 'x' }, { keys: null }))).toEqual({
    orders: { parked: 1 },
  });
  await write(
    change('orders', 't', 100, null),
    change('orders', 'c', 101, { id: 9, amount: 3, note: 'new' }),
  );
  await write(change('orders', 'c', 5, { id: 4, amount: 1, note: 'late' }));
  expect(await rows('note, total')).toEqual([['new', '3']]);
});

it("a verify says why it could not take an input's TRUNCATE", async () => {
  const { write, runJob } = await openView({
    sources: [WIDE_SOURCE],
    inputs: { orders: { source: sourceOf('orders') } },
    sql: 'select note, sum(amount) as total from orders group by note',
    keys: ['note'],
  });
  await write(change('orders', 'c', 1, { id: 1, amount: 1, note: 'a' }));
  await write(change('orders', 't', 100, null));
  expect((await runJob({ verify: true })).verification).toMatchObject({
    failedRows: 1,
    failureReasons: [expect.stringContaining('onTruncate')],
  });
});

it('a column that was always null, or that widens, is followed, and one that the query does not use changes nothing', async () => {
  const { write, rows, name } = await openView({
    sources: [WIDE_SOURCE],
    sql: 'select id, amount - coalesce(discount, 0) as net from orders',
  });
  const versions = () => query(`select ums_id_ from ${name} where id = 1`);
  await write(change('orders', 'c', 1, { id: 1, amount: 10, discount: null }));
  expect(await write(change('orders', 'c', 2, { id: 2, amount: 10, discount: '#0.25' }))).toEqual({
    orders: { written: 1 },
  });
  const before = await versions();
  await write(change('orders', 'c', 3, { extra: 'x', id: 3, amount: 1, discount: null }));
  expect([await rows('id, net'), await versions()]).toEqual([
    [
      ['1', '10'],
      ['2', '9.75'],
      ['3', '1'],
    ],
    before,
  ]);
});

it("an input's steps run before its rows are stored, and a UDF may stand in the query", async () => {
  const { write, rows, schema } = await openView({
    udfs: [
      {
        name: 'shout',
        parameters: 'text string',
        returns: 'string',
        javascript: "if (text === 'bad') throw new Error('no'); return text + '!';",
      },
    ],
    inputs: {
      customers: keyedInput('customers', {
        steps: [{ sql: "select id, left(tier, 3) as tier from customers where tier <> 'hidden'" }],
      }),
    },
    sql: 'select id, shout(tier) as tier from customers',
  });
  await write(customers(['i', 1, 1, 'golden'], ['i', 1, 2, 'silver'], ['i', 1, 3, 'bad']));
  await write(customers(['u', 2, 2, 'hidden']));
  expect(await rows('id, tier')).toEqual([['1', 'gol!']]);
  expect(String(await query(`select payload from ${schema}.input1_rows`))).not.toContain('golden');
});

it('any text can be a key, and long values are still put in order', async () => {
  const notes = changesOf('orders', 'id:string, kind:string, note:string');
  const { write, rows } = await openView({
    sql: 'select md5(kind) as id, right(max(note), 1) as greatest from orders group by md5(kind)',
  });
  const [kind, long] = [`a\t\n\0'😀${'k'.repeat(5000)}`, 'n'.repeat(9000)];
  await write(notes(...['b', 'c', 'a'].map((end) => ['i', 1, kind + end, kind, long + end])));
  await write(notes(['d', 2, `${kind}c`, null, null]));
  expect(await rows('greatest')).toEqual([['b']]);
});

it('one change may reach more rows than a page holds', { timeout: 120_000 }, async () => {
  const { write, rows } = await openView(REVENUE);
  await write(
    customers(['i', 1, 7, 'gold']),
    orders(...Array.from({ length: 10_500 }, (_, id) => ['i', 1, id, 7, '1'])),
  );
  await write(customers(['u', 2, 7, 'silver']));
  expect(await rows('tier, total')).toEqual([['silver', '10500']]);
});

it('warns when the source drops a column that the query reads, and not of any other gap', async () => {
  const { write, status } = await openView({ sql: TOTALS });
  const withNote = changesOf('orders', 'id:int, customer:int, amount:decimal, note:string');
  const withoutAmount = changesOf('orders', 'id:int, customer:int');
  await write(withNote(['i', 5, 1, 7, '2.50', 'a']));
  await write(orders(['u', 6, 1, 7, '3.50']), withoutAmount(['i', 1, 1, 7], ['i', 1, 2, 7]));
  expect((await status()).health).toBe('healthy');
  await write(withoutAmount(['u', 7, 1, 7]));
  expect(await status()).toMatchObject({
    health: 'warning',
    diagnosis: expect.stringContaining(`"amount" is read by the view's query`),
  });
});

it("warns of an input's key that Postgres may change without a word", async () => {
  const diagnosisAfter = async (keys, more) => {
    const { write, status } = await openView({
      sources: [WIDE_SOURCE],
      inputs: { orders: keyedInput('orders', { keys }) },
      sql: 'select 1 as id, count(*) as n from orders',
    });
    await write(change('orders', 'u', 2, { id: 1, ref: 'b' }, more));
    return (await status()).diagnosis;
  };
  expect(await diagnosisAfter(['ref'])).toContain('REPLICA IDENTITY FULL');
  expect(await diagnosisAfter(['ref'], { before: { id: 1, ref: 'a' } })).not.toContain('REPLICA');
  expect(await diagnosisAfter(['id'])).not.toContain('REPLICA');
});
