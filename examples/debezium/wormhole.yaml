project: shop
instances:
  - { system: postgresql, name: dw, url: embedded }
sources:
  - namespace: kafka.local.cdc.payments
    topic: shop.public.payments
    format: debezium
    # These messages have no schemas, so nothing else says what the two columns hold.
    columns: { amount: base64-decimal(2), paid_at: local-timestamp-micros }
flows:
  - name: payments
    source: kafka.local.cdc.payments
    sink: { namespace: postgresql.dw.shop.payments, keys: [id], createTable: true }
