project: shop
instances:
  - { system: kafka, name: local, url: "${env:KAFKA_URL:-127.0.0.1:9092}" }
  - { system: postgresql, name: dw, url: "${env:WAREHOUSE_URL:-embedded}" }
sources:
  - { namespace: kafka.local.shop.*, topic: shop.public.*, format: debezium }
flows:
  - { name: mirror, source: kafka.local.shop.*, sink: { namespace: postgresql.dw.postgres.*, createTable: true, evolve: true } }
  - { name: backup, kind: backup, source: kafka.local.shop.* }
jobs: [{ name: verify, flow: mirror, verify: true }, { name: repair, flow: mirror, repair: true }]
