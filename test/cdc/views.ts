/** The rig's views. Each query is SQL that Postgres, MySQL and the product all take, so the source can answer it too. */

const VIEWS = {
  // The items are truncated, and Postgres leaves an unchanged description out of its messages.
  sales: {
    inputs: ['order_items', 'orders', 'products'],
    keys: ['order_id', 'line'],
    sql: `select i.order_id, i.line, o.status, o.placed_at, p.description, i.qty * p.price as amount
      from order_items i
      join orders o on o.id = i.order_id + ${2n ** 53n}
      join products p on p.id = i.product_id`,
  },
  // The sums have more digits than a double holds.
  revenue: {
    inputs: ['orders', 'customers'],
    keys: ['segment'],
    sql: `select coalesce(c.tier, 'none') as segment, count(*) as order_count, sum(o.total) as revenue
      from orders o join customers c on c.id = o.customer_id
      where o.status <> 'void'
      group by coalesce(c.tier, 'none')`,
  },
};

export function viewsOf(source) {
  return Object.entries(VIEWS).map(([name, view]) => ({ ...view, source, name: `${source.name}_${name}` }));
}

/** Its inputs have no `keys` and no `columns`, so it has to learn them from Debezium's messages. */
export function flowOfView({ source, name, inputs, keys, sql }, mirrored) {
  const database = source === mirrored ? 'shop' : source.name;
  return {
    name,
    kind: 'view',
    inputs: Object.fromEntries(
      inputs.map((table) => [table, { source: `kafka.local.${database}.${table}` }]),
    ),
    sql,
    onSnapshot: 'replace',
    onTruncate: 'delete',
    sink: { namespace: `postgresql.dw.postgres.${name}`, keys, createTable: true },
  };
}
