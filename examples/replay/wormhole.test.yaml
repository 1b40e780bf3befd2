tests:
  - name: A name is written in capitals
    rows:
      - { id: 1, name: Ada }
      - { id: 1, name: Ada King, ums_op_: u }
    expect:
      rows:
        - { id: 1, name: ADA KING }
