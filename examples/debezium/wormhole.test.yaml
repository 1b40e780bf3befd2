tests:
  - name: The feed gives these rows
    input: feed.jsonl
    expect:
      rows:
        - { id: 1, amount: -19.99, paid_at: 2026-03-01 09:00:00.000001, memo: A long text }
      counts: { read: 4, written: 3, stale: 1 }
