project: shop
instances:
  - { system: postgresql, name: dw, url: embedded }
sources:
  - namespace: kafka.local.shop.orders
    format: json
    schema:
      fields:
        - { name: seq, type: long, rename: ums_id_ }
        - { name: at, type: datetime, rename: ums_ts_ }
        - { name: op, type: string, rename: ums_op_ }
        - { name: id, type: long }
        - { name: qty, type: int }
        - { name: price, type: decimal }
flows:
  - name: totals
    source: kafka.local.shop.orders
    steps:
      - sql: select id, price * qty as total from orders
    sink: { namespace: postgresql.dw.shop.totals, keys: [id], createTable: true }
  - { name: history, kind: backup, source: kafka.local.shop.orders }
jobs:
  - { name: check, flow: totals, verify: true }
  - { name: mend, flow: totals, repair: true }
