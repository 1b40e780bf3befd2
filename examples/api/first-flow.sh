#!/bin/sh
# From an empty platform to a filled table. Start "npx wormhole dev --empty" first.
set -e
api() { npx wormhole api "$@"; }

# An admin registers a database, and grants a project what it may use.
api POST /instances --body '{system: postgresql, name: dw, url: embedded}'
api POST /projects --body '{name: demo, grants: {namespaces: ["kafka.local.app.*", "postgresql.dw.demo.*"]}}'
api POST /projects/demo/members --body '{name: local}'

# A member does the rest.
api POST /projects/demo/flows --body '
name: names
source: kafka.local.app.users
steps: [{sql: "select id, upper(name) as name from users"}]
sink: {namespace: postgresql.dw.demo.names, keys: [id], createTable: true}'

api POST /local/messages --body '
topic: app
messages:
  - >-
    {"protocol": {"type": "data_increment_data"},
     "schema": {"namespace": "kafka.local.app.users", "fields": [
       {"name": "ums_id_", "type": "long"}, {"name": "ums_ts_", "type": "datetime"},
       {"name": "ums_op_", "type": "string"}, {"name": "id", "type": "long"}, {"name": "name", "type": "string"}]},
     "payload": [{"tuple": ["1", "2026-03-01 09:00:00", "i", "1", "Ada"]}]}'
npx wormhole status demo
