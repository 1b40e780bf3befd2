project: shop
instances:
  - { system: postgresql, name: dw, url: "${env:WAREHOUSE_URL:-embedded}" }
sources:
  - { namespace: kafka.local.shop.orders, format: debezium, timeZone: Europe/Oslo }
flows:
  - name: hourly
    kind: view
    inputs:
      orders:
        source: kafka.local.shop.orders
        keys: [id]
        columns: { id: long, amount: "decimal(12,2)", ordered_at: datetime }
    sql: |
      select window.start as hour, count(*) as orders, sum(amount) as revenue
      from orders
      group by window(ordered_at, '1 hour')
    retain: 30 days
    sink: { namespace: postgresql.dw.postgres.hourly, keys: [hour], createTable: true }
  - { name: backup, kind: backup, source: kafka.local.shop.orders }
