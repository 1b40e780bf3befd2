project: shop
instances:
  - { system: postgresql, name: dw, url: "${env:WAREHOUSE_URL:-embedded}" }
sources:
  - { namespace: kafka.local.shop.*, topic: shop.public.*, format: debezium }
flows:
  - name: revenue
    kind: view
    inputs:
      orders: { source: kafka.local.shop.orders, keys: [id] }
      customers: { source: kafka.local.shop.customers, keys: [id], columns: { id: int, tier: string } }
    sql: |
      select c.tier, count(*) as orders, sum(o.amount) as revenue
      from orders o join customers c on c.id = o.customer_id
      where o.status <> 'cancelled'
      group by c.tier
    sink: { namespace: postgresql.dw.postgres.revenue, keys: [tier], createTable: true }
  - { name: backup, kind: backup, source: kafka.local.shop.* }
jobs:
  - { name: verify, flow: revenue, verify: true }
  - { name: rebuild, flow: revenue }
