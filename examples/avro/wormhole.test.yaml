tests:
  - name: A tombstone deletes its key
    messages:
      - { key: { id: 1 }, value: { id: 1, amount: 19.99 } }
      - { key: { id: 2 }, value: { id: 2, amount: 5.00 } }
      - { key: { id: 1 }, value: null }
    expect:
      rows:
        - { id: 2, amount: 5.00 }
