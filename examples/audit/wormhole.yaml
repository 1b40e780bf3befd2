project: shop
instances:
  - { system: postgresql, name: oltp, url: "${env:SHOP_URL:-postgres://auditor@127.0.0.1:5432}" }
  - { system: postgresql, name: dw, url: "${env:WAREHOUSE_URL:-embedded}" }
sources:
  - namespace: kafka.local.shop.*
    topic: shop.public.*
    format: debezium
    origin: postgresql.oltp.${env:SHOP_DATABASE:-shop}.*
    originSchema: ${env:SHOP_SCHEMA:-public}
    mask: { drop: [customers.card], hash: [customers.email] }
flows:
  - {
      name: mirror,
      source: kafka.local.shop.*,
      sink: { namespace: postgresql.dw.postgres.*, createTable: true, evolve: true },
    }
  - { name: backup, kind: backup, source: kafka.local.shop.* }
jobs:
  - { name: load, flow: mirror, read: origin, rowsPerSecond: 20000 }
  - { name: audit, flow: mirror, read: origin, verify: true, schedule: { expression: "cron(0 3 * * ? *)" } }
  - { name: mend, flow: mirror, read: origin, repair: true }
