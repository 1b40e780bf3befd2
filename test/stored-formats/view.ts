import { rememberViews } from '../../cli/local/kept-views.ts';
import { query } from '../support/database.ts';
import { changesOf, keyedInput, openView } from '../support/view.ts';
import { dumpItems, dumpObjects } from './fixtures.ts';

export const orders = changesOf('orders', 'id:int, customer:int, amount:decimal, size:double, tags:string');
export const customers = changesOf('customers', 'id:int, tier:string');

/** It has every kind of operator, and an outbox. */
const SQL = `
  select tier, count(distinct tag) as tags, sum(amount) as total, sum(size) as size, max(amount) as most, median(amount) as middle
  from (select *, row_number() over (partition by customer order by amount desc) as place from orders) o
  left join customers c on c.id = o.customer lateral view explode(split(tags, ',')) as tag
  where place <= 2 group by tier`;

/** Under one name each time, since its state goes by that. */
export async function openStoredView(name, url) {
  const view = await openView({
    name,
    inputs: { orders: keyedInput('orders'), customers: keyedInput('customers') },
    sql: SQL,
    keys: ['tier'],
    instances: [{ system: 'postgresql', name: 'far', url }],
    state: 'postgresql.dw.postgres',
    sink: { namespace: `postgresql.far.postgres.${name}` },
  });
  await query(`drop schema if exists ${view.schema} cascade; drop table if exists ${name}`);
  return view;
}

/** Has today's code keep a view's state, with an error row and a change that has not reached the sink. */
export async function writeView(url) {
  const { write, fillHistory, keepViews, local, objects, ports, schema, name } = await openStoredView(
    'stored_view',
    url,
  );
  await fillHistory();
  await write(
    orders(
      ['i', 1, 1, 1, '5.50', '0.1', 'a,b'],
      ['i', 1, 2, 1, '3', '0.2', 'a'],
      ['i', 1, 3, 1, '1', '1e16', 'c'],
      ['i', 1, 4, 9, '1', '1', 'a'],
      ['d', 9, 5, null, null, null, null],
    ),
    customers(['i', 1, 1, 'gold'], ['i', 1, 2, 'silver']),
  );
  await query(
    `alter table ${name} add blocked int not null default 0; alter table ${name} alter blocked drop default`,
  );
  await write(orders(['i', 1, 6, 2, '7', '1', 'a']));
  await keepViews();
  await rememberViews(ports, { project: 'shop', flows: [{ name, kind: 'view' }] });

  return {
    items: (await dumpItems(local)).filter(({ pk }) => pk.S.startsWith('views#')),
    objects: Object.fromEntries(
      Object.entries(await dumpObjects(objects)).filter(
        ([key]) => key.includes('/histories/') || key.includes('/views/'),
      ),
    ),
    view: await dumpState(schema),
  };
}

export async function dumpState(schema) {
  const tables = await query(`select tablename from pg_tables where schemaname = '${schema}' order by 1`);
  return Promise.all(tables.map(([table]) => dumpTable(schema, table)));
}

async function dumpTable(schema, table) {
  const columns = await query(
    `select attname from pg_attribute where attrelid = '${schema}.${table}'::regclass and attnum > 0 order by attnum`,
  );
  return { table, columns: columns.flat(), rows: await query(`select * from ${schema}.${table} order by 1`) };
}

export async function restoreView(schema, tables) {
  await query(`create schema ${schema}`);
  const literal = (cell) => (cell === null ? 'null' : `$cell$${cell}$cell$`);
  for (const { table, columns, rows } of tables) {
    await query(`create table ${schema}.${table} (${columns.map((column) => `${column} text collate "C"`)})`);
    for (const row of rows) await query(`insert into ${schema}.${table} values (${row.map(literal)})`);
  }
}
