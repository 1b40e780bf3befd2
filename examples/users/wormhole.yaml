project: demo
instances:
  - { system: postgresql, name: dw, url: embedded }
flows:
  - name: user-ages
    source: kafka.local.app.users
    steps:
      # The age when the change happened. Unlike current_date, that is the same on a replay.
      - sql: select id, name, timestampdiff(year, birth_date, ums_ts_) as age from users
    sink: { namespace: postgresql.dw.demo.user_ages, mode: upsert, keys: [id], createTable: true }
  - { name: history, kind: backup, source: kafka.local.app.users }
