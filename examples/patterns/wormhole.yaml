# Each form of the original Wormhole's CEP, as a pattern. The tests give an example of each.
project: patterns
instances:
  - { system: postgresql, name: dw, url: "${env:WAREHOUSE_URL:-embedded}" }
flows:
  - name: next
    inputs:
      {
        events:
          &events {
            source: kafka.local.site.events,
            keys: [id],
            columns: { id: int, user: string, kind: string, at: datetime },
          },
      }
    sql: |
      select * from events match_recognize (
        partition by user order by at measures first(id) as first_id, last(id) as last_id
        after match skip past last row pattern (A B) define A as kind = 'a', B as kind = 'b')
    sink: { namespace: postgresql.dw.postgres.next, keys: [first_id], createTable: true }
  - name: followed-by
    inputs: { events: *events }
    sql: |
      select * from events match_recognize (
        partition by user order by at measures first(id) as first_id, last(id) as last_id
        after match skip past last row pattern (A X*? B) define A as kind = 'a', B as kind = 'b')
    sink: { namespace: postgresql.dw.postgres.followed_by, keys: [first_id], createTable: true }
  - name: not-next
    inputs: { events: *events }
    sql: |
      select * from events match_recognize (
        partition by user order by at measures first(id) as first_id, last(id) as last_id
        after match skip past last row pattern (A (B | N X*? B)) define A as kind = 'a', B as kind = 'b', N as kind <> 'c')
    sink: { namespace: postgresql.dw.postgres.not_next, keys: [first_id], createTable: true }
  - name: not-followed-by
    inputs: { events: *events }
    sql: |
      select * from events match_recognize (
        partition by user order by at measures first(id) as first_id, last(id) as last_id
        after match skip past last row pattern (A N*? B) define A as kind = 'a', B as kind = 'b', N as kind <> 'c')
    sink: { namespace: postgresql.dw.postgres.not_followed_by, keys: [first_id], createTable: true }
  - name: times
    inputs: { events: *events }
    sql: |
      select * from events match_recognize (
        partition by user order by at measures first(id) as first_id, last(id) as last_id
        after match skip past last row pattern (A (X*? A){2}) define A as kind = 'a')
    sink: { namespace: postgresql.dw.postgres.times, keys: [first_id], createTable: true }
  - name: times-or-more
    inputs: { events: *events }
    sql: |
      select * from events match_recognize (
        partition by user order by at measures first(id) as first_id, last(id) as last_id
        after match skip past last row pattern (A (Y*? A)+? Y*? B) define A as kind = 'a', B as kind = 'b', Y as kind <> 'a')
    sink: { namespace: postgresql.dw.postgres.times_or_more, keys: [first_id], createTable: true }
  - name: time-limit
    inputs: { events: *events }
    sql: |
      select * from events match_recognize (
        partition by user order by at measures first(id) as first_id, last(id) as last_id
        after match skip past last row pattern (A X*? B) within interval '3' minute define A as kind = 'a', B as kind = 'b')
    sink: { namespace: postgresql.dw.postgres.time_limit, keys: [first_id], createTable: true }
  - name: no-skip
    inputs: { events: *events }
    sql: |
      select * from events match_recognize (
        partition by user order by at measures first(id) as first_id, last(id) as last_id
        after match skip to next row pattern (A{2}) define A as kind = 'a')
    sink: { namespace: postgresql.dw.postgres.no_skip, keys: [first_id], createTable: true }
  - name: every-event
    inputs: { events: *events }
    sql: |
      select id, variable from events match_recognize (
        partition by user order by at measures classifier() as variable
        all rows per match after match skip past last row pattern (A+ B) define A as kind = 'a', B as kind = 'b')
    sink: { namespace: postgresql.dw.postgres.every_event, keys: [id], createTable: true }
  - name: one-row
    inputs: { events: *events }
    sql: |
      select * from events match_recognize (
        partition by user order by at measures B.id as last_id, max_by(A.at, A.id) as latest, count(A.id) as tries
        after match skip past last row pattern (A+ B) define A as kind = 'a', B as kind = 'b')
    sink: { namespace: postgresql.dw.postgres.one_row, keys: [last_id], createTable: true }
