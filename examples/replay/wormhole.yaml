project: demo
instances:
  - { system: postgresql, name: dw, url: embedded }
flows:
  - { name: history, kind: backup, source: kafka.local.app.* }
  - name: names
    source: kafka.local.app.users
    steps:
      - sql: select id, upper(name) as name from users
    sink: { namespace: postgresql.dw.demo.names, keys: [id], createTable: true }
jobs:
  - { name: check, flow: names, verify: true }
  - { name: mend, flow: names, repair: true, from: 2026-03-01, to: 2026-03-31 }
  - name: births
    source: kafka.local.app.users
    snapshot: true
    steps:
      - sql: select id, year(birth_date) as born from increment
    sink: { namespace: postgresql.dw.demo.births, keys: [id], createTable: true }
  - name: nightly
    flow: names
    schedule: { expression: cron(0 3 * * ? *), timeZone: Europe/Oslo, window: yesterday }
