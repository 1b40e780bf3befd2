tests:
  - name: A TRUNCATE deletes the rows before it, and no later one
    messages:
      - { op: c, after: { id: 1 }, source: { table: orders, lsn: 10, ts_ms: 1772355600000 } }
      - { op: t, source: { table: orders, lsn: 20, ts_ms: 1772355601000 } }
      - { op: c, after: { id: 2 }, source: { table: orders, lsn: 30, ts_ms: 1772355602000 } }
    expect:
      rows:
        - { id: 2 }
