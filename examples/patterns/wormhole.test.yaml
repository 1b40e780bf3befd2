tests:
  - name: B comes straight after A
    flow: next
    inputs:
      events:
        - { id: 1, user: ada, kind: a, at: "2026-03-01 09:00:00" }
        - { id: 2, user: ada, kind: b, at: "2026-03-01 09:01:00" }
        - { id: 3, user: ada, kind: a, at: "2026-03-01 09:02:00" }
        - { id: 4, user: ada, kind: c, at: "2026-03-01 09:03:00" }
        - { id: 5, user: ada, kind: b, at: "2026-03-01 09:04:00" }
    expect:
      rows: [{ first_id: 1, last_id: 2 }]
  - name: B comes at some time after A
    flow: followed-by
    inputs:
      events:
        - { id: 1, user: ada, kind: a, at: "2026-03-01 09:00:00" }
        - { id: 2, user: ada, kind: c, at: "2026-03-01 09:01:00" }
        - { id: 3, user: ada, kind: b, at: "2026-03-01 09:02:00" }
    expect:
      rows: [{ first_id: 1, last_id: 3 }]
  - name: the row after A is no c, and B comes then or later
    flow: not-next
    inputs:
      events:
        - { id: 1, user: ada, kind: a, at: "2026-03-01 09:00:00" }
        - { id: 2, user: ada, kind: c, at: "2026-03-01 09:01:00" }
        - { id: 3, user: ada, kind: b, at: "2026-03-01 09:02:00" }
        - { id: 4, user: ada, kind: a, at: "2026-03-01 09:03:00" }
        - { id: 5, user: ada, kind: d, at: "2026-03-01 09:04:00" }
        - { id: 6, user: ada, kind: b, at: "2026-03-01 09:05:00" }
        - { id: 7, user: ada, kind: a, at: "2026-03-01 09:06:00" }
        - { id: 8, user: ada, kind: b, at: "2026-03-01 09:07:00" }
    expect:
      rows: [{ first_id: 4, last_id: 6 }, { first_id: 7, last_id: 8 }]
  - name: no c comes between A and B
    flow: not-followed-by
    inputs:
      events:
        - { id: 1, user: ada, kind: a, at: "2026-03-01 09:00:00" }
        - { id: 2, user: ada, kind: d, at: "2026-03-01 09:01:00" }
        - { id: 3, user: ada, kind: c, at: "2026-03-01 09:02:00" }
        - { id: 4, user: ada, kind: b, at: "2026-03-01 09:03:00" }
        - { id: 5, user: ada, kind: a, at: "2026-03-01 09:04:00" }
        - { id: 6, user: ada, kind: d, at: "2026-03-01 09:05:00" }
        - { id: 7, user: ada, kind: d, at: "2026-03-01 09:06:00" }
        - { id: 8, user: ada, kind: b, at: "2026-03-01 09:07:00" }
    expect:
      rows: [{ first_id: 5, last_id: 8 }]
  - name: exactly three of A, with any rows between them
    flow: times
    inputs:
      events:
        - { id: 1, user: ada, kind: a, at: "2026-03-01 09:00:00" }
        - { id: 2, user: ada, kind: c, at: "2026-03-01 09:01:00" }
        - { id: 3, user: ada, kind: a, at: "2026-03-01 09:02:00" }
        - { id: 4, user: ada, kind: c, at: "2026-03-01 09:03:00" }
        - { id: 5, user: ada, kind: a, at: "2026-03-01 09:04:00" }
        - { id: 6, user: ada, kind: a, at: "2026-03-01 09:05:00" }
    expect:
      rows: [{ first_id: 1, last_id: 5 }]
  - name: two or more of A, with any rows between them, and then B
    flow: times-or-more
    inputs:
      events:
        - { id: 1, user: ada, kind: a, at: "2026-03-01 09:00:00" }
        - { id: 2, user: ada, kind: c, at: "2026-03-01 09:01:00" }
        - { id: 3, user: ada, kind: a, at: "2026-03-01 09:02:00" }
        - { id: 4, user: ada, kind: a, at: "2026-03-01 09:03:00" }
        - { id: 5, user: ada, kind: b, at: "2026-03-01 09:04:00" }
    expect:
      rows: [{ first_id: 1, last_id: 5 }]
  - name: B comes less than three minutes after A
    flow: time-limit
    inputs:
      events:
        - { id: 1, user: ada, kind: a, at: "2026-03-01 09:00:00" }
        - { id: 2, user: ada, kind: c, at: "2026-03-01 09:01:00" }
        - { id: 3, user: ada, kind: c, at: "2026-03-01 09:02:00" }
        - { id: 4, user: ada, kind: b, at: "2026-03-01 09:03:00" }
        - { id: 5, user: ada, kind: a, at: "2026-03-01 09:04:00" }
        - { id: 6, user: ada, kind: c, at: "2026-03-01 09:05:00" }
        - { id: 7, user: ada, kind: b, at: "2026-03-01 09:06:00" }
    expect:
      rows: [{ first_id: 5, last_id: 7 }]
  - name: matches may overlap
    flow: no-skip
    inputs:
      events:
        - { id: 1, user: ada, kind: a, at: "2026-03-01 09:00:00" }
        - { id: 2, user: ada, kind: a, at: "2026-03-01 09:01:00" }
        - { id: 3, user: ada, kind: a, at: "2026-03-01 09:02:00" }
    expect:
      rows: [{ first_id: 1, last_id: 2 }, { first_id: 2, last_id: 3 }]
  - name: each row of a match is a row of the answer
    flow: every-event
    inputs:
      events:
        - { id: 1, user: ada, kind: c, at: "2026-03-01 09:00:00" }
        - { id: 2, user: ada, kind: a, at: "2026-03-01 09:01:00" }
        - { id: 3, user: ada, kind: a, at: "2026-03-01 09:02:00" }
        - { id: 4, user: ada, kind: b, at: "2026-03-01 09:03:00" }
    expect:
      rows: [{ id: 2, variable: A }, { id: 3, variable: A }, { id: 4, variable: B }]
  - name: a match gives chosen values and aggregates
    flow: one-row
    inputs:
      events:
        - { id: 1, user: ada, kind: c, at: "2026-03-01 09:00:00" }
        - { id: 2, user: ada, kind: a, at: "2026-03-01 09:01:00" }
        - { id: 3, user: ada, kind: a, at: "2026-03-01 09:02:00" }
        - { id: 4, user: ada, kind: b, at: "2026-03-01 09:03:00" }
    expect:
      rows: [{ last_id: 4, latest: "2026-03-01 09:02:00", tries: 2 }]
