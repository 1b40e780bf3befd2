tests:
  - name: The orders give these rows
    input: orders.jsonl
    expect:
      rows:
        - { id: 1, total: "99.50" }
        - { id: 2, total: "0.30" }
      counts: { read: 5, written: 3, stale: 2 }
