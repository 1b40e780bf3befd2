tests:
  - name: A known customer pays tax, in instalments that add up
    flow: payment-plans
    rows:
      - { id: 1, customer_id: 1, product: Crème Brûlée Set, price: 40.00, qty: 2, months: 3 }
      - { id: 2, customer_id: 9, product: Desk Lamp, price: 19.99, qty: 1, months: 1 }
      - { id: 3, customer_id: 1, product: Sample, price: 0.00, qty: 0, months: 1 }
    columns: { months: int }
    lookups:
      - from: postgresql.dw.postgres
        answers:
          - { key: 1, row: { tier: gold, tax_percent: 25.00 } }
    expect:
      rows:
        - {
            id: 1,
            tier: gold,
            months: 3,
            product: creme-brulee-set,
            total: "100.00",
            instalment: 1,
            due: 33.33,
          }
        - {
            id: 1,
            tier: gold,
            months: 3,
            product: creme-brulee-set,
            total: "100.00",
            instalment: 2,
            due: 33.33,
          }
        - {
            id: 1,
            tier: gold,
            months: 3,
            product: creme-brulee-set,
            total: "100.00",
            instalment: 3,
            due: 33.34,
          }
        - { id: 2, tier: null, months: 1, product: desk-lamp, total: 19.99, instalment: 1, due: 19.99 }
      counts: { read: 3, written: 2, filtered: 1 }
