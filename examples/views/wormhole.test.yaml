tests:
  - name: a customer's orders follow the customer to a new tier
    input: feed.jsonl
    expect:
      rows:
        - { tier: gold, orders: 1, revenue: 250.00 }
        - { tier: silver, orders: 2, revenue: 25.00 }
  - name: a deleted order no longer counts
    inputs:
      customers: [{ id: 1, tier: gold }]
      orders:
        - { id: 1, customer_id: 1, amount: 10.50, status: paid }
        - { id: 2, customer_id: 1, amount: 4.00, status: paid }
        - { id: 2, ums_op_: d }
    expect:
      rows: [{ tier: gold, orders: 1, revenue: 10.50 }]
