import { expect, it } from 'vitest';
import { reviewManifest } from '../../shared/control/manifest/review.ts';
import { manifestSchema } from '../../shared/control/manifest/schema.ts';
import { ums } from '../support/messages.ts';
import { flowInto, openFlow } from '../support/stream.ts';

const orders = (...changes) => ums('id:int, city:string, qty:int', changes);
const TOTALS = 'select city, sum(qty * 2) as total from orders group by city';

async function warningsFor(sql, sink) {
  const instances = [{ system: 'postgresql', name: 'dw', url: 'postgres://localhost' }];
  const { warnings } = await reviewManifest(
    manifestSchema.parse({ project: 'p', instances, flows: [flowInto('t', { sql, sink })] }),
  );
  return warnings.map(({ message }) => message);
}

it('a row that overflows inside an aggregate is one dead letter, and no part of the total', async () => {
  const flow = await openFlow({ sql: TOTALS, sink: { mode: 'append', keys: [] } });
  const counts = await flow.write(
    orders(['i', 1, 1, 'Oslo', 1], ['i', 2, 2, 'Oslo', 2 ** 31 - 1], ['i', 3, 3, 'Oslo', 3]),
  );
  expect(counts).toEqual({ written: 2, deadLettered: 1 });
  expect(await flow.rows('city, total')).toEqual([['Oslo', '8']]);
});

it('an aggregate of one batch is upserted only if it selects the system fields', async () => {
  const sink = { keys: ['city'] };
  const bare = await openFlow({ sql: TOTALS, sink });
  const mended = await openFlow({
    sql: TOTALS.replace(' from', ", max(ums_id_) as ums_id_, max(ums_ts_) as ums_ts_, 'u' as ums_op_ from"),
    sink,
  });
  const message = orders(['i', 1, 1, 'Oslo', 1], ['i', 2, 2, 'Oslo', 3]);

  expect(await bare.write(message)).toEqual({ parked: 2 });
  expect(await mended.write(message)).toEqual({ written: 2 });
  expect(await mended.rows('total, ums_id_')).toEqual([['8', '2']]);
});

it.each([
  ['select id from orders union all select id from orders', []],
  ['select distinct city from orders limit 1', [/"limit" sees one batch/, /"distinct" sees one batch/]],
  ['select row_number() over (order by id) from orders', [/A window sees one batch/]],
  ['select uuid(), unix_timestamp(ums_ts_) from orders', [/"uuid" can give another result/]],
])('warns of %s', async (sql, expected) => {
  expect(await warningsFor(sql)).toEqual(expected.map((pattern) => expect.stringMatching(pattern)));
});

it.each([
  "select id, explode(split(city, ',')) as part from orders",
  "select id, part from orders lateral view explode(split(city, ',')) as part",
])('warns that an upsert keeps the surplus rows of %s', async (sql) => {
  expect(await warningsFor(sql)).toEqual([expect.stringMatching(/leaves the others live.*kind: view/)]);
  expect(await warningsFor(sql, { mode: 'append', keys: [] })).toEqual([]);
});

it('distinct rows carry the system fields of the newest, and union branches their own', async () => {
  const flow = await openFlow({
    sql: "select distinct city from orders union all select 'none' from orders where qty = 0",
    sink: { keys: ['city'] },
  });
  await flow.write(orders(['i', 5, 1, 'Oslo', 1], ['i', 9, 2, 'Oslo', 1], ['i', 7, 3, 'Oslo', 0]));
  expect(await flow.rows('city, ums_id_')).toEqual([
    ['Oslo', '9'],
    ['none', '7'],
  ]);
});

it('an exploded row counts once, and fails as a whole', async () => {
  const sql = [
    "select id, qty, explode(split(city, ',')) as part from orders",
    'select id, part, qty * length(part) as size from orders',
  ];
  const flow = await openFlow({ sql, sink: { keys: ['id', 'part'] } });
  expect(await flow.write(orders(['i', 1, 1, 'a,bb', 1], ['i', 2, 2, 'a,bb', 2 ** 31 - 1]))).toEqual({
    written: 1,
    deadLettered: 1,
  });
  expect(await flow.rows('id, part')).toEqual([
    ['1', 'a'],
    ['1', 'bb'],
  ]);
});

it('a joined row that fails is one dead letter, and changes no other row', async () => {
  const flow = await openFlow({
    sql: 'select a.id, b.qty * 2 as twice from orders a left join orders b on b.id = a.id + 1',
  });
  const counts = await flow.write(
    orders(['i', 1, 1, 'a', 1], ['i', 2, 2, 'a', 2], ['i', 3, 3, 'a', 2 ** 31 - 1]),
  );
  expect(counts).toEqual({ written: 2, deadLettered: 1 });
  expect(await flow.rows('id, twice')).toEqual([
    ['1', '4'],
    ['3', null],
  ]);
});
