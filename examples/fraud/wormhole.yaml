project: cards
instances:
  - { system: postgresql, name: dw, url: "${env:WAREHOUSE_URL:-embedded}" }
sources:
  - { namespace: kafka.local.cards.charges, format: debezium }
flows:
  - name: card-testing
    kind: view
    inputs:
      charges:
        source: kafka.local.cards.charges
        keys: [id]
        columns: { id: long, card: string, amount: "decimal(12,2)", charged_at: datetime }
    sql: |
      select * from charges match_recognize (
        partition by card
        order by charged_at
        measures large.id as charge_id, large.amount as amount, large.charged_at as charged_at, count(small.id) as tries
        after match skip past last row
        pattern (small{3,} large) within interval '10' minute
        define small as small.amount < 2, large as large.amount >= 500
      )
    alert: { after: 30 seconds }
    retain: 7 days
    sink: { namespace: postgresql.dw.postgres.alerts, keys: [charge_id], createTable: true }
  - { name: backup, kind: backup, source: kafka.local.cards.charges }
