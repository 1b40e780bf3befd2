import { expect, it, onTestFinished, vi } from 'vitest';
import { systemClock } from '../../shared/core/ports.ts';
import { PostgresStateTable } from '../../shared/stores/postgres/state-table.ts';
import { startReceiver } from '../services/http.ts';
import { query } from '../support/database.ts';
import { seededRandom } from '../support/random.ts';
import { changesOf, keyedInput, openView, sourceOf } from '../support/view.ts';

const orders = changesOf('orders', 'id:int, card:string, amount:int, at:datetime');
const payments = changesOf('payments', 'id:int, order_id:int, at:datetime');
const timeAt = (minute) => new Date(Date.UTC(2024, 2, 5, 10, minute)).toISOString();
const UNPAID = {
  inputs: {
    orders: keyedInput('orders'),
    payments: keyedInput('payments', { columns: { order_id: 'int' } }),
  },
  sql: 'select id, amount from orders o where at <= now() - interval 15 minutes and not exists (select 1 from payments p where p.order_id = o.id)',
};

async function openTimed(settings) {
  let nowMs = Date.parse(timeAt(0));
  const view = await openView({ ...settings, ports: { clock: { ...systemClock, now: () => nowMs } } });
  return {
    ...view,
    async tickAt(minute) {
      nowMs = Date.parse(timeAt(minute));
      await view.keepViews();
    },
  };
}

it('a deadline is met with no new message, and until then nothing connects', async () => {
  const { write, rows, status, tickAt, ports } = await openTimed(UNPAID);
  await write(orders(['i', 1, 1, 'x', 5, timeAt(-5)], ['i', 1, 2, 'x', 6, timeAt(0)]));
  await tickAt(0);
  expect((await status()).view.dueAt).toBe(timeAt(10));
  const use = vi.spyOn(ports.connections, 'use');
  await tickAt(9);
  expect([use.mock.calls.length, await rows('id')]).toEqual([0, []]);
  await tickAt(10);
  expect(await rows('id')).toEqual([['1']]);
  await tickAt(30);
  await write(payments(['i', 1, 1, 1, timeAt(30)]));
  expect([await rows('id'), (await status()).view.dueAt]).toEqual([[['2']], undefined]);
});

it('a deadline that no row has any more does not keep the writer for ever', async () => {
  const { write, status, tickAt, schema } = await openTimed(UNPAID);
  await write(orders(['i', 1, 1, 'x', 5, timeAt(0)]));
  await tickAt(0);
  const [[waiting]] = await query(
    `select tablename from pg_tables where schemaname = '${schema}' and tablename like '%deadline%'`,
  );
  await query(`truncate ${schema}.${waiting}`);
  await tickAt(20);
  expect((await status()).view.dueAt).toBeUndefined();
});

it('a clock that is set back holds up no alert', async () => {
  const { name, write, tickAt } = await openTimed({ ...UNPAID, alert: {} });
  await write(orders(['i', 1, 1, 'x', 5, timeAt(0)]));
  await tickAt(60);
  await tickAt(20);
  await write(orders(['i', 1, 2, 'x', 5, timeAt(30)]));
  await tickAt(21);
  expect(await query(`select id from ${name} order by 1`)).toEqual([['1'], ['2']]);
});

it('an alert reaches HTTP once, with one key for all its tries, while its neighbours fail or are refused', async () => {
  let isDown = true;
  const receiver = await startReceiver(({ body }) => [
    { 2: isDown ? 503 : 200, 3: 422 }[JSON.parse(body).id] ?? 200,
    {},
    '',
  ]);
  onTestFinished(receiver.stop);
  const { write, status, tickAt, errorRows } = await openTimed({
    ...UNPAID,
    alert: { after: '1 minute' },
    state: 'postgresql.dw.postgres',
    instances: [{ system: 'http', name: 'hooks', url: `http://127.0.0.1:${receiver.port}` }],
    sink: { namespace: 'http.hooks.api.unpaid', rejectStatuses: [422] },
  });
  await write(orders(...[1, 2, 3].map((id) => ['i', 1, id, 'x', 5, timeAt(0)])));
  await tickAt(16);
  expect(await status()).toMatchObject({ health: 'failing', diagnosis: expect.stringContaining('503') });
  isDown = false;
  for (const minute of [17, 18]) await tickAt(minute);
  const triesOf = (id) => receiver.requests.filter(({ body }) => JSON.parse(body).id === String(id));
  expect([1, 3].map((id) => triesOf(id).length)).toEqual([1, 1]);
  expect(triesOf(2).filter(({ status: own }) => own === 200)).toHaveLength(1);
  expect(
    new Set(
      triesOf(2).flatMap(({ headers, body }) => [headers['idempotency-key'], JSON.parse(body).ums_uid_]),
    ).size,
  ).toBe(1);
  expect((await errorRows()).map(({ code, row }) => [code, row.id])).toEqual([['REJECTED', '3']]);
});

it('alerts that a sink could not take go to the one that replaces it', async () => {
  const { name, write, edit, status, tickAt } = await openTimed({
    ...UNPAID,
    alert: {},
    sink: { createTable: false },
  });
  await write(orders(['i', 1, 1, 'x', 5, timeAt(0)], ['i', 1, 2, 'x', 5, timeAt(1)]));
  await tickAt(15);
  expect((await status()).health).toBe('failing');
  await edit({ sink: { namespace: `postgresql.dw.postgres.${name}_new`, keys: ['id'], createTable: true } });
  await tickAt(16);
  expect([await query(`select id from ${name}_new order by 1`), (await status()).health]).toEqual([
    [['1'], ['2']],
    'healthy',
  ]);
});

it('no alert is sent while rows are parked, and an overdue one fails the status', async () => {
  const { name, write, edit, drain, status, tickAt } = await openTimed({ ...UNPAID, alert: {} });
  await write(orders(['i', 1, 1, 'x', 5, timeAt(0)], ['i', 1, 2, 'x', 6, timeAt(0)]));
  await edit({ paused: true });
  await write(payments(['i', 1, 1, 1, timeAt(1)]));
  await edit();
  await tickAt(16);
  await tickAt(30);
  expect((await status()).view.dueAt).toBe(timeAt(16));
  await drain();
  await tickAt(31);
  expect(await query(`select id, length(ums_uid_) from ${name}`)).toEqual([['2', '32']]);
});

it.each(['a Job', 'the history of an edited input'])(
  'a parked row sends its alert although %s has replayed it, and an old row sends none',
  async (cause) => {
    const sql = 'select card as id, count(*) as n from orders group by card having count(*) > 1';
    const { name, write, edit, drain, runJob, fillHistory, keepViews } = await openView({ sql, alert: {} });
    const pair = (card, id) => orders(['i', 1, id, card, 5, null], ['i', 1, id + 1, card, 5, null]);
    const inputs = {
      orders: keyedInput('orders', cause === 'a Job' ? {} : { steps: [{ sql: 'select * from orders' }] }),
    };
    await edit({ stopped: true });
    await write(pair('old', 10));
    await edit();
    await write(pair('first', 20));
    await keepViews();
    await edit({ paused: true });
    await write(pair('parked', 30));
    await edit({ inputs });
    await keepViews();
    await write(pair('meanwhile', 40));
    await (cause === 'a Job' ? runJob({}) : fillHistory());
    await drain();
    await keepViews();
    expect((await query(`select id from ${name} order by 1`)).flat()).toEqual([
      'first',
      'meanwhile',
      'parked',
    ]);
  },
);

it('a late row is a dead letter once its window is frozen, and the total stays', async () => {
  const { write, rows, status, tickAt, schema } = await openTimed({
    sql: "select window.start as id, sum(amount) as total from orders group by window(at, '10 minutes')",
    retain: '10 minutes',
  });
  await tickAt(60);
  await write(orders(['i', 1, 1, 'x', 5, timeAt(1)], ['i', 1, 2, 'x', 6, timeAt(45)]));
  await tickAt(61);
  expect(await write(orders(['i', 1, 3, 'x', 7, timeAt(2)], ['i', 1, 4, 'x', 8, timeAt(30)]))).toEqual({
    orders: { written: 1, deadLettered: 1 },
  });
  expect([
    (await rows('id, total')).map(([, total]) => total),
    await query(`select count(*) from ${schema}.input1_rows`),
  ]).toEqual([['5', '8', '6'], [['2']]]);
  expect(await status()).toMatchObject({
    health: 'warning',
    view: { frozenBefore: '2024-03-05 10:30:00.000000' },
  });
});

it('a change to a range join, a session or a pattern reads what it can reach, and not its whole key', async () => {
  const self =
    'select a.id, count(*) as n from orders a join orders b on a.card = b.card and b.at between a.at and a.at + interval 2 minutes group by a.id';
  const sessions =
    "select session_window.start as id, count(*) as n from orders where card = 'x' group by card, session_window(at, '5 minutes')";
  const rises =
    'select id from orders match_recognize (partition by card order by at measures A.id as id after match skip past last row pattern (A B) define B as amount > A.amount)';
  for (const sql of [self, sessions, rises]) {
    const { write } = await openView({ sql });
    await write(orders(...Array.from({ length: 1500 }, (_, id) => ['i', 1, id, 'x', id % 3, timeAt(id)])));
    const ranked = vi.spyOn(PostgresStateTable.prototype, 'ranked');
    expect(
      await write(orders(['u', 2, 700, 'x', 9, timeAt(701)], ['i', 1, 1500, 'x', 1, timeAt(1500)])),
    ).toEqual({ orders: { written: 2 } });
    const read = (await Promise.all(ranked.mock.results.map(({ value }) => value))).flat().length;
    expect([read > 0, read < 60], `${read} rows for ${sql}`).toEqual([true, true]);
    ranked.mockRestore();
  }
});

it('a pattern that explodes is an error row that names its key, and the other keys go on', async () => {
  const { write, rows, errorRows } = await openView({
    sql: `select id from orders match_recognize (partition by card order by at measures C.id as id after match skip past last row
      pattern ((A | B)+ C) define A as amount >= first(amount), B as amount >= first(amount), C as amount = 9)`,
  });
  const flat = Array.from({ length: 40 }, (_, id) => ['i', 1, id, 'busy', 1, timeAt(id)]);
  await write(orders(...flat, ['i', 1, 50, 'calm', 1, timeAt(0)], ['i', 1, 51, 'calm', 9, timeAt(1)]));
  expect([await rows('id'), (await errorRows()).map(({ code, row }) => [code, row.card])]).toEqual([
    [['51']],
    [['PATTERN_TOO_COSTLY', 'busy']],
  ]);
});

it('an aggregate UDF follows updates and deletes, and a group for which it throws is an error row', async () => {
  const javascript =
    "if (amount.includes(13)) throw new Error('unlucky'); return Math.max(...amount) - Math.min(...amount)";
  const { write, rows, errorRows } = await openView({
    sql: 'select card as id, spread(amount) as spread from orders group by card',
    udfs: [{ name: 'spread', parameters: 'amount int', returns: 'int', aggregate: true, javascript }],
  });
  await write(
    orders(...[1, 5, 9].map((amount) => ['i', 1, amount, 'x', amount, null]), ['i', 1, 2, 'y', 13, null]),
  );
  expect([await rows('id, spread'), (await errorRows()).map(({ code }) => code)]).toEqual([
    [['x', '8']],
    ['UDF_FAILED'],
  ]);
  await write(orders(['d', 2, 9, null, null, null], ['u', 2, 2, 'y', 12, null]));
  expect([await rows('id, spread'), await errorRows()]).toEqual([
    [
      ['x', '4'],
      ['y', '0'],
    ],
    [],
  ]);
});

/** Debezium's change to a price, in Postgres's way: a delete has only its key. */
function priceChange([operation, lsn, minute, id, price]) {
  const source = {
    connector: 'postgresql',
    db: 'shop',
    schema: 'public',
    table: 'prices',
    lsn,
    ts_ms: Date.parse(timeAt(minute)),
  };
  const value = {
    op: operation,
    source,
    before: operation === 'd' ? { id } : null,
    after: operation === 'd' ? null : { id, price },
  };
  return { key: JSON.stringify({ id }), value: JSON.stringify(value) };
}

it.each([1, 2, 3])(
  'a history has each version with its times, in any order of arrival (seed %i)',
  async (seed) => {
    const { shuffle, split } = seededRandom(seed);
    const changes = [
      ['c', 10, 0, 1, 5],
      ['u', 20, 10, 1, 6],
      ['u', 30, 10, 1, 7],
      ['d', 40, 20, 1],
      ['c', 50, 30, 1, 8],
      ['c', 60, 5, 2, 1],
      ['u', 70, 4, 2, 2],
    ];
    const common = { sources: [{ namespace: sourceOf('prices'), format: 'debezium' }] };
    const prices = { source: sourceOf('prices'), history: true, columns: { id: 'int', price: 'int' } };
    const history = await openView({
      ...common,
      inputs: { prices },
      sql: 'select * from prices',
      keys: ['id', 'version_id'],
    });
    const asOf = await openView({
      ...common,
      inputs: { prices: { ...prices, keys: ['id'] }, orders: keyedInput('orders') },
      sql: `select o.id, p.price from orders o left join prices p
      on p.id = o.amount and o.at >= p.valid_from and (o.at < p.valid_to or p.valid_to is null)`,
    });
    await asOf.write(
      orders(...[-1, 9, 10, 25, 99].map((minute, id) => ['i', 1, id, 'x', 1, timeAt(minute)])),
    );
    // The delete comes before any message has shown the columns.
    for (const batch of [[changes[3]], ...split(shuffle([...changes, ...changes]), 3)])
      for (const view of [history, asOf]) await view.write(...batch.map(priceChange));
    expect(
      (await history.rows("version_id, id, price, to_char(valid_from, 'MI'), to_char(valid_to, 'MI')")).map(
        (row) => row.slice(1),
      ),
    ).toEqual([
      ['1', '5', '00', '10'],
      ['1', '6', '10', '10'],
      ['1', '7', '10', '20'],
      ['1', '8', '30', null],
      ['2', '1', '05', '05'],
      ['2', '2', '05', null],
    ]);
    expect((await asOf.rows('id, price')).map(([, price]) => price)).toEqual([null, '5', '7', null, '8']);
  },
);
