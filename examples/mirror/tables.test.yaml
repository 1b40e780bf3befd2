tests:
  - name: A customer's name is masked
    table: customers
    keys: [id]
    secrets: { salt: pepper }
    rows:
      - { id: 1, name: Ada }
    expect:
      rows:
        - { id: 1, name: a361fc0516894a29805742d18c2062065108996bdee21d8eecda9c133147d723 }
  - name: An old message has the column's new name
    table: orders
    keys: [id]
    rows:
      - { id: 1, amt: 9.50 }
    expect:
      rows:
        - { id: 1, total: 9.50 }
  - name: A temporary table is left out
    table: tmp_import
    rows:
      - { id: 1 }
    expect:
      counts: { filtered: 1 }
