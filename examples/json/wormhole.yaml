project: shop
instances:
  - { system: postgresql, name: dw, url: embedded }
sources:
  - namespace: kafka.local.carts.carts
    format: json
    schema:
      fields:
        - { name: cart, type: long }
        - { name: at, type: long, rename: ums_ts_ }
        - { name: seq, type: long, rename: ums_id_ }
        - { name: act, type: string, rename: ums_op_, ums_sys_mapping: "i:add,u:edit,d:drop" }
        - {
            name: geo,
            type: tuple,
            tuple_sep: "|",
            sub_fields: [{ name: city, type: string }, { name: zip, type: int }],
          }
        - {
            name: items,
            type: jsonarray,
            sub_fields: [{ name: sku, type: string }, { name: price, type: decimal }],
          }
flows:
  - name: cart-lines
    source: kafka.local.carts.carts
    sink: { namespace: postgresql.dw.shop.cart_lines, keys: [cart, sku], createTable: true }
