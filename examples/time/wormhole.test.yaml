tests:
  - name: an order between two visits joins them
    flow: visits
    inputs:
      orders:
        - { id: 1, customer: ada, at: "2026-03-01 09:00:00" }
        - { id: 2, customer: ada, at: "2026-03-01 09:08:00" }
        - { id: 3, customer: ada, at: "2026-03-01 09:04:00" }
    expect:
      rows: [{ start: "2026-03-01 09:00:00", end: "2026-03-01 09:13:00", orders: 3 }]
  - name: an order is unpaid once its time is up
    flow: unpaid
    now: "2026-03-01 09:10:00"
    until: "2026-03-01 09:15:00"
    inputs:
      orders:
        - { id: 1, at: "2026-03-01 09:00:00" }
        - { id: 2, at: "2026-03-01 09:00:00" }
        - { id: 3, at: "2026-03-01 09:01:00" }
      payments: [{ id: 1, order_id: 2 }]
    expect:
      rows: [{ id: 1 }]
  - name: an order leaves the total after a day
    flow: recent
    now: "2026-03-01 12:00:00"
    until: "2026-03-02 10:00:00"
    inputs:
      orders: [{ id: 1, at: "2026-03-01 09:00:00" }, { id: 2, at: "2026-03-01 11:00:00" }]
    expect:
      rows: [{ orders: 1 }]
  - name: each price holds until the next
    flow: price-history
    inputs:
      prices: &prices
        - { id: 7, price: 5.00, ums_ts_: "2026-03-01 00:00:00" }
        - { id: 7, price: 6.00, ums_ts_: "2026-03-02 00:00:00", ums_op_: u }
    expect:
      rows:
        - { price: 5.00, valid_from: "2026-03-01 00:00:00", valid_to: "2026-03-02 00:00:00" }
        - { price: 6.00, valid_from: "2026-03-02 00:00:00", valid_to: null }
  - name: an order has the price of its own time
    flow: priced-orders
    inputs:
      prices: *prices
      orders:
        [{ id: 1, product: 7, at: "2026-03-01 09:00:00" }, { id: 2, product: 7, at: "2026-03-05 09:00:00" }]
    expect:
      rows: [{ id: 1, price: 5.00 }, { id: 2, price: 6.00 }]
  - name: a streak is of days in a row
    flow: streaks
    inputs:
      orders:
        - { id: 1, customer: ada, at: "2026-03-01 09:00:00" }
        - { id: 2, customer: ada, at: "2026-03-02 09:00:00" }
        - { id: 3, customer: ada, at: "2026-03-04 09:00:00" }
    expect:
      rows: [{ customer: ada, days: 2 }]
