project: shop
instances:
  - { system: postgresql, name: dw, url: embedded }
sources:
  - namespace: kafka.local.shop.*
    topic: shop.public.*
    format: debezium
    renames: { orders.amt: total }
flows:
  - name: mirror
    source: kafka.local.shop.*
    onTruncate: delete
    sink: { namespace: postgresql.dw.postgres.*, createTable: true, evolve: true }
    tables:
      exclude: [signals, tmp_*]
      rename: { order_items: order_lines }
      keys: { rates: [day, currency] }
      append: [audit_log]
      steps:
        customers:
          - sql: select id, sha2(concat(secret('salt'), name), 256) as name from customers
  - { name: backup, kind: backup, source: kafka.local.shop.* }
