tests:
  - name: three small charges and a large one are sent, although one came late
    input: feed.jsonl
    now: "2026-03-01 09:05:00"
    until: "2026-03-01 09:05:30"
    expect:
      rows: [{ card: visa-1, charge_id: 5, amount: 900.00, tries: 3 }]
  - name: nothing is sent before the delay is over
    input: feed.jsonl
    now: "2026-03-01 09:05:00"
    until: "2026-03-01 09:05:29"
    expect:
      rows: []
