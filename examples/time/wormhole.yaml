project: shop
instances:
  - { system: postgresql, name: dw, url: "${env:WAREHOUSE_URL:-embedded}" }
udfs:
  - name: longest_run
    aggregate: true
    parameters: day int
    returns: int
    javascript: |
      const days = [...new Set(day)].sort((one, other) => one - other);
      let [longest, run] = [0, 0];
      days.forEach((own, index) => {
        run = own === days[index - 1] + 1 ? run + 1 : 1;
        longest = Math.max(longest, run);
      });
      return longest;
flows:
  - name: visits
    inputs:
      orders: &orders
        source: kafka.local.shop.orders
        keys: [id]
        columns: { id: long, customer: string, product: long, at: datetime }
    sql: |
      select customer, session_window.start, session_window.end, count(*) as orders
      from orders
      group by customer, session_window(at, '5 minutes')
    sink: { namespace: postgresql.dw.postgres.visits, keys: [customer, start], createTable: true }
  - name: unpaid
    inputs:
      orders: *orders
      payments: { source: kafka.local.shop.payments, keys: [id], columns: { id: long, order_id: long } }
    sql: |
      select id, at from orders o
      where at <= current_timestamp - interval 15 minutes
        and not exists (select 1 from payments p where p.order_id = o.id)
    sink: { namespace: postgresql.dw.postgres.unpaid, keys: [id], createTable: true }
  - name: recent
    inputs: { orders: *orders }
    sql: |
      select 'all' as id, count(*) as orders from orders
      where at > current_timestamp - interval 24 hours
    sink: { namespace: postgresql.dw.postgres.recent, keys: [id], createTable: true }
  - name: price-history
    inputs:
      prices: &prices
        source: kafka.local.shop.prices
        keys: [id]
        history: true
        columns: { id: long, price: "decimal(12,2)" }
    sql: select id, version_id, price, valid_from, valid_to from prices
    sink: { namespace: postgresql.dw.postgres.price_history, keys: [id, version_id], createTable: true }
  - name: priced-orders
    inputs: { orders: *orders, prices: *prices }
    sql: |
      select o.id, p.price
      from orders o left join prices p
        on p.id = o.product and o.at >= p.valid_from and (o.at < p.valid_to or p.valid_to is null)
    sink: { namespace: postgresql.dw.postgres.priced_orders, keys: [id], createTable: true }
  - name: streaks
    inputs: { orders: *orders }
    sql: select customer, longest_run(unix_date(date(at))) as days from orders group by customer
    sink: { namespace: postgresql.dw.postgres.streaks, keys: [customer], createTable: true }
