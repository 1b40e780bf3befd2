tests:
  - name: a late order and a delete both amend their hour
    input: feed.jsonl
    expect:
      rows:
        - { hour: "2026-03-01 09:00:00", orders: 2, revenue: 120.00 }
        - { hour: "2026-03-01 10:00:00", orders: 1, revenue: 12.00 }
