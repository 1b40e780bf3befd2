import { expect, it } from 'vitest';
import { query } from '../support/database.ts';
import { timed, ums } from '../support/messages.ts';
import { change, openMirror } from '../support/mirror.ts';
import { openAudited } from '../support/origin.ts';
import { openPlatform } from '../support/platform.ts';
import { traceOn } from '../support/rows.ts';
import { changesOf, openView } from '../support/view.ts';

const priced = (...changes) => ums('id:int, price:int', changes);
const verdictOf = async (shop, id = '1') => (await traceOn(shop, { id })).verdict;

it("tells each of the key's changes, what the steps make of it, and what the sink has", async () => {
  const shop = await openPlatform({ sql: 'select id, price * 2 as doubled from orders where price > 0' });
  await shop.send(priced(['i', 10, 2, 1], ['i', 11, 1, 5]));
  await shop.send(priced(['u', 13, 1, 7]), priced(['u', 12, 1, 0]));

  const { changes, flows, origin, verdict } = await traceOn(shop, { ID: '1' });
  expect(changes.map(({ offset, position, version, row }) => [offset, position, version, row.price])).toEqual(
    [
      [0, 1, '11', '5'],
      [2, 0, '12', '0'],
      [1, 0, '13', '7'],
    ],
  );
  expect(changes[0]).toMatchObject({
    topic: 'shop',
    partition: 0,
    time: '2024-03-05 10:20:30.000000',
    isInBackup: true,
  });
  expect(flows[0].results.map(({ outcome, rows }) => [outcome, rows[0]?.doubled])).toEqual([
    ['passed', '10'],
    ['filtered', undefined],
    ['passed', '14'],
  ]);
  expect(flows[0].sink).toMatchObject({ state: 'live', rows: [{ id: '1', doubled: '14', ums_id_: '13' }] });
  expect([origin.state, verdict]).toEqual(['unknown', 'The sink has the last change.']);
});

it.each([
  [
    'update SINK set price = 0',
    'differs from the last change in price, because the row was edited in the sink',
  ],
  ['delete from SINK', 'lacks the row of the last change, because the change is still on its way'],
  ['update SINK set price = 0, ums_id_ = 99', 'a greater id than any of these changes'],
  ['update SINK set ums_active_ = 0', 'lacks the row'],
])('says why the sink differs after: %s', async (tampering, verdict) => {
  const shop = await openPlatform();
  await shop.send(priced(['i', 1, 1, 5]));
  await query(tampering.replace('SINK', shop.name));
  expect(await verdictOf(shop)).toContain(verdict);
});

it('blames the table for a row that does not fit it, and not the connector or a change on its way', async () => {
  const shop = await openPlatform();
  await shop.send(priced(['i', 1, 1, 100_000]));
  await query(`alter table ${shop.name} alter price type smallint using 0`);
  expect(await verdictOf(shop)).toMatch(/because the table cannot take it: column "price"/);

  const audited = await openAudited({ columns: 'id int primary key, name varchar(2), total int' });
  await audited.load();
  await audited.origin.run("update orders set name = 'too long' where id = 1");
  expect(await verdictOf(audited)).toMatch(/^The table cannot take the origin's row: column "name"/);
});

it('finds a change among the dead letters and the parked rows, and a row that no message has', async () => {
  const shop = await openPlatform({ columns: 'id int primary key, price int check (price > 0)' });
  await shop.send(priced(['i', 1, 1, 5], ['u', 2, 1, -1], ['i', 3, 2, 'five']));
  expect(await verdictOf(shop)).toMatch(/in price, because the last change is a dead letter: .*constraint/i);
  expect(await verdictOf(shop, '2')).toContain('dead letter: field "price"');
  await query(`insert into ${shop.name} values (9, 1, 1, now(), 1)`);
  expect(await traceOn(shop, { id: '9' })).toMatchObject({
    changes: [],
    flows: [{ isEqual: false, sink: { rows: [{ price: '1' }] } }],
    verdict: expect.stringContaining('no message in the backup has this key'),
  });
  await shop.edit({ paused: true });
  await shop.send(priced(['u', 4, 1, 6]));
  expect(await verdictOf(shop)).toContain('is parked: the Flow is paused.');
});

it('takes a range, and refuses a column or a source that there is not', async () => {
  const shop = await openPlatform();
  await shop.send(
    timed([1, '2026-03-01 10:00:00']),
    timed([1, '2026-03-02 10:00:00']),
    timed([1, '2026-03-09 10:00:00']),
  );
  const { changes } = await traceOn(shop, { id: '1' }, { from: '2026-03-02', to: '2026-03-02' });
  expect(changes.map(({ offset }) => offset)).toEqual([1]);
  await expect(traceOn(shop, { di: '1' })).rejects.toThrow('has no column "di"');
  await expect(traceOn(shop, { id: '1' }, { source: 'kafka.local.shop.ordres' })).rejects.toThrow(
    'Did you mean',
  );
});

it('tells a change that Kafka never had from one that the sink never got', async () => {
  const shop = await openAudited();
  await shop.send(await shop.change('u', 'update orders set total = 11 where id = 1'));
  expect(await traceOn(shop, { id: '1' })).toMatchObject({
    origin: { state: 'live', rows: [{ id: '1', name: 'n1', total: '11' }] },
    verdict: 'The sink has what the origin has.',
  });
  await shop.change('u', 'update orders set total = 12 where id = 1');
  expect(await verdictOf(shop)).toContain(
    "in total, because the origin's last change has not come through Kafka",
  );
  expect(await verdictOf(shop, '2')).toContain('a Job with read: origin loads it');
  await shop.mend();
  const { changes, flows } = await traceOn(shop, { id: '1' });
  expect([changes.map(({ from }) => from), flows[0].isEqual]).toEqual([['kafka', 'origin'], true]);
  await shop.change('d', 'delete from orders where id = 1');
  expect(await verdictOf(shop)).toContain('The sink has a row that the origin lacks');
});

it("follows a row of a mirror through a change of its key, and a row into a view's input", async () => {
  const mirror = await openMirror();
  await mirror.write(
    change('orders', 'c', 8, { id: 1, name: 'a' }),
    change('customers', 'c', 16, { id: 1, name: 'b' }),
  );
  await mirror.write(change('orders', 'u', 24, { id: 2, name: 'a' }, { before: { id: 1, name: 'a' } }));
  const { changes, flows } = await traceOn(mirror, { id: '1' });
  expect(changes.map(({ row }) => row.id)).toEqual(['1', '2']);
  expect(flows).toMatchObject([{ table: 'orders', isEqual: true }]);

  const view = await openView({ sql: 'select id, price from orders' });
  await view.write(changesOf('orders', 'id:int, price:int')(['i', 1, 1, 5]));
  expect((await traceOn(view, { id: '1' })).flows).toMatchObject([
    { table: 'orders', sink: { rows: [{ price: '5' }] }, isEqual: true },
  ]);
});

it.each([
  [
    'delete',
    'passed',
    true,
    'The table was truncated after the last change, so the sink rightly lacks the row.',
  ],
  ['ignore', 'skipped', true, 'The sink has the last change.'],
  ['deadLetter', 'failed', false, 'the last change is a dead letter: the source table was truncated'],
])(
  'shows the TRUNCATE that follows a change, with onTruncate: %s',
  async (onTruncate, outcome, isEqual, verdict) => {
    const mirror = await openMirror({ onTruncate });
    await mirror.write(change('orders', 't', 1), change('orders', 'c', 8, { id: 1 }));
    await mirror.write(change('orders', 't', 16), change('customers', 't', 17));
    await mirror.write(change('orders', 't', 24), change('orders', 'c', 32, { id: 2 }));

    const story = await traceOn(mirror, { id: '1' });
    expect(story.changes.map(({ operation }) => operation)).toEqual(['i', 'truncate']);
    expect(story.flows).toMatchObject([{ isEqual, results: [{ outcome: 'passed' }, { outcome }] }]);
    expect(story.verdict).toContain(verdict);
    expect((await traceOn(mirror, { id: '2' })).changes).toHaveLength(1);
  },
);

it('finds a row that has outlived its TRUNCATE', async () => {
  const mirror = await openMirror({ onTruncate: 'delete' });
  await mirror.write(change('orders', 'c', 8, { id: 1 }));
  await mirror.write(change('orders', 't', 16));
  await query(`update ${mirror.schema}.orders set ums_active_ = 1`);
  expect(await verdictOf(mirror)).toMatch(
    /^The sink has a row that the last change does not leave.*a replay/,
  );
});
