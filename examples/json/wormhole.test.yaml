tests:
  - name: The feed gives these rows
    input: feed.jsonl
    expect:
      rows:
        - { cart: 7, city: Oslo, zip: 150, sku: tea, price: "4.50" }
      counts: { read: 3, written: 2, stale: 1 }
