tests:
  - name: Each table ends as its source did
    input: feed.jsonl
    expect:
      tables:
        customers:
          - { id: 1, name: Ada, token: 8a6e0804-2bd0-4672-b79d-d97027f9071a }
          - { id: 2, name: Bo, token: 1f0e3dad-9990-4345-b743-9f8ffabdffc4 }
        orders:
          - { id: 7, customer_id: 2, total: "5.00" }
          - { id: "9007199254740993", customer_id: 1, total: "12.50" }
        order_items:
          - { order_id: "9007199254740993", line: 1, product: Tea }
      counts: { read: 9, written: 6, stale: 3 }
