project: shop
instances:
  - { system: postgresql, name: dw, url: "postgres://postgres@localhost:5432" }
extensions:
  instalments: ./instalments.ts
  audit-log: ./audit-log.ts
udfs:
  - name: with_tax
    parameters: amount decimal, percent decimal
    returns: decimal
    sql: round(amount * (100 + coalesce(percent, 0)) / 100, 2)
  - name: slug
    parameters: text string
    returns: string
    javascript: return text?.normalize('NFD').replace(/\p{M}/gu, '').toLowerCase().replace(/\W+/g, '-');
flows:
  - name: payment-plans
    source: kafka.local.shop.orders
    steps:
      - sql: select id, customer_id, product, months, price * qty as net from orders where qty > 0
      - lookup:
          from: postgresql.dw.postgres
          join: left
          sql: select tier, tax_percent from customers where (id) in (${customer_id})
          cache: { ttlSeconds: 60 }
      - sql: select id, tier, months, slug(product) as product, with_tax(net, tax_percent) as total from orders
      - custom: instalments
        options: { maxMonths: 24 }
    sink: { namespace: postgresql.dw.postgres.payment_plans, keys: [id, instalment], createTable: true }
  - name: audit
    source: kafka.local.shop.orders
    resultFields: [id]
    sink: { namespace: custom.audit-log.shop.orders, mode: append, options: { folder: .wormhole/audit } }
