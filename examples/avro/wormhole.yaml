project: shop
instances:
  - { system: registry, name: schemas, url: "http://127.0.0.1:8081" }
  - { system: postgresql, name: dw, url: embedded }
sources:
  - { namespace: kafka.local.payments.payments, format: connect, registry: schemas }
flows:
  - name: payments
    source: kafka.local.payments.payments
    sink:
      namespace: postgresql.dw.shop.payments
      keys: [id]
      createTable: true
      evolve: true
      nativeTypes: true
  - { name: payments-backup, kind: backup, source: kafka.local.payments.payments }
