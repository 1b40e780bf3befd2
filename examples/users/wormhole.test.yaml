tests:
  - name: An age is that at the time of the change
    columns: { birth_date: date }
    rows:
      - { id: 1, name: Ada, birth_date: 1990-02-28, ums_ts_: "2026-02-27 23:59:59" }
      - { id: 2, name: Bo, birth_date: 2000-02-29, ums_ts_: "2026-03-01 00:00:00" }
      - { id: 3, name: Chen, birth_date: 1985-07-15 }
      - { id: 3, ums_op_: d }
    expect:
      rows:
        - { id: 1, age: 35 }
        - { id: 2, age: 26 }
  - name: The feed's broken message is its only dead letter
    input: feed.jsonl
    expect:
      counts: { read: 10, written: 5 }
      deadLetters: [NOT_JSON]
