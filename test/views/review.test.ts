import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { reviewManifest } from '../../shared/control/manifest/review.ts';
import { manifestSchema } from '../../shared/control/manifest/schema.ts';
import { keyedInput, sourceOf } from '../support/view.ts';

const COLUMNS = {
  orders: { id: 'int', customer: 'int', amount: 'decimal(12,2)', tags: 'string' },
  customers: { id: 'int', tier: 'string' },
};
const JOINED = 'orders o join customers c on c.id = o.customer';

function review(...flows) {
  const instances = [{ system: 'postgresql', name: 'dw', url: 'embedded' }];
  return reviewManifest(manifestSchema.parse({ project: 'shop', instances, flows }));
}

async function problemOf(sql, keys = 'id', hasColumns = true) {
  const inputs = Object.entries(COLUMNS).map(([table, columns]) => [
    table,
    keyedInput(table, hasColumns && { columns }),
  ]);
  const { problems } = await review({
    name: 'view',
    kind: 'view',
    inputs: Object.fromEntries(inputs),
    sql,
    sink: { namespace: 'postgresql.dw.postgres.view', keys },
  });
  return problems[0]?.message;
}

it.each([
  ['select o.id, rand() from orders o', 'column 14: "rand" can give another result'],
  ['select o.id, current_date from orders o', 'column 14: A view can only compare the clock'],
  [
    'select o.id from orders o where hour(now()) < o.customer',
    'column 33: A view can only compare the clock',
  ],
  ['select o.id from orders o where now() - interval 1 day < now()', 'can only compare the clock'],
  ['select o.id from orders o where cast(now() as string) < o.tags', 'can only compare the clock'],
  [
    'select o.id from orders o where exists(array(1), x -> x < unix_timestamp())',
    'can only compare the clock',
  ],
  ['select o.id, max(date(o.tags)) over () < current_date from orders o', 'can only compare the clock'],
  [
    'select o.id from orders o left join customers c on c.id = o.id and date(c.tier) < current_date',
    'can only compare the clock',
  ],
  ["select o.id from orders o where cast(o.tags as date) < date 'today'", "'today' can give another result"],
  [
    'select o.id from orders o join customers c on c.id < o.customer',
    'Add an equality between the two sides',
  ],
  ['select o.id from orders o, customers c', 'Add an equality between the two sides'],
  ['select o.id from orders o where exists (select 1 from customers c where c.id > o.id)', 'Add an equality'],
  ['select o.id from orders o except all select c.id from customers c', 'Leave out "all"'],
  [
    'select o.id from orders o where (o.id, o.tags) not in (select c.id, c.tier from customers c)',
    'Use "exists" or "not exists"',
  ],
  [`select o.id from ${JOINED} and c.id in (select 1)`, 'Move it to "where"'],
  [
    'select o.id from orders o where exists (select 1 from (select c.id from customers c where c.id = o.id) own)',
    `Use it in the subquery's own "where"`,
  ],
  [
    'select 1 as id, collect_list(tier) from (select c.tier from customers c order by c.tier) sorted',
    'with sort_array',
  ],
])('%s is refused with its position, even before its columns are known', async (sql, advice) => {
  for (const hasColumns of [true, false]) {
    expect(await problemOf(sql, 'id', hasColumns)).toContain(advice);
    expect(await problemOf(sql, 'id', hasColumns)).toMatch(/^Line 1, column \d+/);
  }
});

it.each([
  [`select o.id, tier from ${JOINED}`, 'id'],
  ['select o.id, tier from customers c right join orders o on c.id = o.customer', 'id'],
  [`select c.id, tier, count(*) from ${JOINED} group by c.id, tier`, 'id'],
  ['select customer % 2 as odd, count(*) from orders group by customer % 2', 'odd'],
  ["select 'all' as id, sum(amount) from orders", 'id'],
  ['select * from orders full join customers using (id)', 'id'],
  [
    "select 'o' as kind, id from orders union all select 'c', id from customers union all select 'd', id from customers",
    'kind, id',
  ],
  ['select id from orders union select id from customers', 'id'],
  ["select id, pos, tag from orders lateral view posexplode(split(tags, ',')) as pos, tag", 'id, pos'],
  [
    'select customer, id from (select *, row_number() over (partition by customer order by amount) as place from orders) o where place = 1',
    'customer',
  ],
  [
    'select customer, row_number() over (partition by customer order by amount) as place from orders',
    'customer, place',
  ],
  ["select coalesce(tags, 'all') as id, count(*) from orders group by rollup(tags)", 'id'],
  ['select id, amount / (select sum(amount) from orders) from orders', 'id'],
  ['select distinct customer from orders order by customer limit 3', 'customer'],
])('%s has the keys %s', async (sql, keys) => {
  expect(await problemOf(sql, keys)).toBeUndefined();
});

it.each([
  [`select o.id, tier from ${JOINED}`, 'tier', 'Use keys: [id].'],
  [
    'select o.id as own, c.id from customers c left join orders o on c.id = o.customer',
    'id',
    'Use keys: [own, id].',
  ],
  [
    'select customer, tags, count(*) from orders group by customer, tags',
    'customer',
    'Use keys: [customer, tags].',
  ],
  ['select id from orders union all select id from customers', 'id', 'No set of its columns'],
  ["select id, explode(split(tags, ',')) as tag from orders", 'id, tag', 'a position from posexplode'],
  [
    'select customer, id from (select *, rank() over (partition by customer order by amount) as place from orders) o where place = 1',
    'customer',
    'Use keys: [id].',
  ],
  ['select id from orders', 'di', `The sink's key "di" is not among`],
])('%s cannot have the keys %s', async (sql, keys, advice) => {
  expect(await problemOf(sql, keys)).toContain(advice);
});

it('a Flow that aggregates one batch is given the view to use in its place', async () => {
  const sink = { namespace: 'postgresql.dw.postgres.totals', keys: ['customer'], createTable: true };
  const steps = [
    { sql: 'select * from orders where amount > 0' },
    { sql: "select customer, sum(amount) as total -- of 'all'\nfrom orders group by customer" },
  ];
  const { warnings } = await review({ name: 'totals', source: sourceOf('orders'), steps, sink });
  expect(warnings).toHaveLength(1);
  const [view] = parse(warnings[0].message.slice(warnings[0].message.indexOf('\n  - name')));
  expect(view).toMatchObject({
    kind: 'view',
    sql: `${steps[1].sql}\n`,
    inputs: { orders: { steps: [steps[0]] } },
    sink,
  });
  expect(await review(view)).toEqual({ problems: [], warnings: [] });
});

it.each([
  ['select k, count(*) as n from events group by k', 'No column of the answer says which old rows'],
  ['select k, max(at) as at from events group by k', 'No column'],
  ["select k, session_window.start from events group by k, session_window(at, '1 hour')", 'No column'],
  [
    'select a.k, a.at, count(*) as n from events a join events b on a.k = b.k group by a.k, a.at',
    'No column',
  ],
  ['select k, at, row_number() over (partition by k order by at) as n from events', 'No column'],
  [
    'select * from events match_recognize (partition by k order by at measures A.at as at pattern (A B))',
    'No column',
  ],
])('retain is refused where a row can depend on rows of any age: %s', async (sql, reason) => {
  const events = keyedInput('events', { columns: { id: 'int', k: 'int', at: 'datetime' } });
  const keys = [
    'k',
    ...(/\.start/.test(sql) ? ['start'] : /row_number/.test(sql) ? ['n'] : /a\.at/i.test(sql) ? ['at'] : []),
  ];
  const { problems } = await review({
    name: 'view',
    inputs: { events },
    sql,
    retain: '1 day',
    sink: { namespace: 'postgresql.dw.postgres.view', keys },
  });
  expect(problems).toEqual([{ path: ['flows', 0, 'retain'], message: expect.stringContaining(reason) }]);
});
