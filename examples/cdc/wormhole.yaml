project: shop
instances:
  - { system: kafka, name: local, url: "127.0.0.1:9092" }
  - { system: postgresql, name: dw, url: "postgres://postgres@127.0.0.1:5433" }
sources:
  - { namespace: kafka.local.shop.orders, topic: pg.public.orders, format: debezium }
flows:
  - name: orders
    source: kafka.local.shop.orders
    onSnapshot: replace
    onTruncate: delete
    sink: { namespace: postgresql.dw.postgres.orders, keys: [id], createTable: true, evolve: true }
  - { name: orders-backup, kind: backup, source: kafka.local.shop.orders }
jobs:
  - { name: rebuild-orders, flow: orders }
