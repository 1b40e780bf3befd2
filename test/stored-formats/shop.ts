import { json, postgresEvent } from '../support/changes.ts';
import { ORDERS, recordOf, ums } from '../support/messages.ts';

/** The project that the fixtures are of, and its traffic. Fixtures depend on the records, so only add to them. */

const PRODUCTS = 'kafka.local.cdc.products';
const FIELDS = 'id:long, name:string, price:decimal, paid:datetime, customer:int';
const CLUSTER = 'arn:aws:kafka:us-east-1:111122223333:cluster/main/abc-1';

export const BIG_ID = '9007199254740993';
export const PRICE = '12345678901234567890.123456789';
export const PAID = '2024-02-29 23:59:59.999999';
export const PASSWORD = 'pässword';
export const NOT_TEXT = Buffer.from([0xff, 0xfe, 0x00]);
export const HEADERS = [
  { name: 'trace', value: Buffer.from([0xc3, 0x28]) },
  { name: '来源', value: Buffer.from('Tromsø') },
];

export const record = (message, offset) => ({
  ...recordOf(message, offset),
  cluster: CLUSTER,
  headers: HEADERS,
});

export const order = (operation, version, id, name, price = '1.5') => [
  operation,
  version,
  id,
  name,
  price,
  PAID,
  7,
];

export const orders = (...changes) => ums(FIELDS, changes);

export const product = (lsn, name, offset) =>
  record({ topic: 'cdc', value: postgresEvent('u', lsn, { id: 1, name }, { table: 'products' }) }, offset);

const onTwoDays = (message) => message.replace('2024-03-05 10:20:30.000000', '2024-03-04 23:59:59.000001');

const heartbeat = json({
  protocol: { type: 'data_increment_heartbeat' },
  schema: { namespace: ORDERS, fields: [{ name: 'ums_ts_', type: 'datetime' }] },
  payload: [{ tuple: [PAID] }],
});

export const FIRST_BATCH = [
  record(
    {
      key: `data_increment_data.${ORDERS}.*.*.*`,
      value: orders(
        order('i', '9223372036854775806', BIG_ID, 'Åse 订单 🚀', PRICE),
        order('i', 1, '2', 'refund', '-0.000000001'),
        order('i', 1, '3', 'old'),
        order('i', 1, '4', 'deleted'),
      ),
    },
    4_294_967_296,
  ),
  record({ value: NOT_TEXT }, 4_294_967_297),
  record(heartbeat, 4_294_967_298),
  record(ums('id:int', [['i', 1, 1]], { namespace: 'kafka.local.shop.ordres' }), 4_294_967_299),
  product(1000, 'Ski', 5),
];

export const SECOND_BATCH = [
  record(onTwoDays(orders(order('u', 2, '3', 'new'), order('d', 2, '4', 'deleted'))), 4_294_967_300),
];

export function manifestFor(schema, { isEdited }) {
  const sink = (table, more) => ({
    namespace: `postgresql.dw.postgres.${table}`,
    schema,
    keys: ['id'],
    createTable: true,
    ...more,
  });
  const lookup = {
    from: 'postgresql.dw.postgres',
    sql: `select id as cid, tier from ${schema}.customers where (id) in (\${customer})`,
  };
  const sql = `select id, ${isEdited ? 'greet(name)' : 'name'} as name, price, paid, tier from orders`;
  const flow = (name, more) => ({ name, source: ORDERS, ...more });
  const schedule = { expression: 'cron(0 3 * * ? *)', timeZone: 'Europe/Oslo', window: 'last 7 days' };
  return {
    project: 'shop',
    instances: [
      { system: 'postgresql', name: 'dw', url: 'postgres://app@dw.invalid', password: { secret: 'dw' } },
      { system: 'kafka', name: 'out', url: 'out.invalid:9092' },
    ],
    udfs: [{ name: 'greet', parameters: 'name string', returns: 'string', sql: "concat('¡', name)" }],
    sources: [
      { namespace: ORDERS, heartbeatSeconds: 60 },
      { namespace: PRODUCTS, format: 'debezium', epoch: 3 },
    ],
    flows: [
      flow('orders', { steps: [{ lookup }, { sql }], sink: sink('orders') }),
      flow('events', { sink: sink('events', { mode: 'append', keys: [] }) }),
      flow('延迟', { sink: sink('late', { createTable: false }) }),
      flow('products', { source: PRODUCTS, sink: sink('products') }),
      flow('backup', { kind: 'backup' }),
      flow('backup-products', { kind: 'backup', source: PRODUCTS }),
      flow('forward', { kind: 'routing', stopped: true, sink: { namespace: 'kafka.out.copy.*' } }),
      isEdited
        ? flow('history', { startFrom: '2024-01-01', sink: sink('history') })
        : flow('retired', { kind: 'backup', stopped: true }),
    ],
    jobs: [
      { name: 'replay', flow: 'orders' },
      { name: 'replay-products', flow: 'products' },
      { name: 'check', flow: 'orders', verify: true },
      { name: 'nightly', flow: 'history', schedule },
      { name: 'sorting', source: ORDERS, snapshot: true, sink: sink('sorted') },
      { name: 'merging', source: ORDERS, snapshot: true, sink: sink('merged') },
    ].filter(({ name }) => isEdited || name !== 'nightly'),
  };
}
