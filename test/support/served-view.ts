import { inject } from 'vitest';
import { openApi } from './api.ts';
import { uniqueName } from './database.ts';
import { ums } from './messages.ts';

/** The project "shop" with a view of two inputs, whose query fails for order 2. */
export async function serveView() {
  const api = await openApi();
  const [name, table] = [uniqueName(), uniqueName()];
  const view = {
    name,
    kind: 'view',
    inputs: {
      orders: { source: 'kafka.local.shop.orders', keys: ['id'] },
      customers: { source: 'kafka.local.shop.customers', keys: ['id'] },
    },
    sql: "select o.id, c.tier, if(o.qty = 'many', raise_error('No number'), o.qty) as qty from orders o join customers c on c.id = o.customer",
    sink: { namespace: `postgresql.dw.postgres.${table}`, keys: ['id'], createTable: true },
  };
  await api.admin.post('/apply', {
    project: 'shop',
    instances: [{ system: 'postgresql', name: 'dw', url: inject('postgresUrl') }],
    flows: [view],
  });
  await api.send(
    ums('id:int, tier:string', [['i', 1, 1, 'gold']], { namespace: 'kafka.local.shop.customers' }),
    ums('id:int, customer:int, qty:string', [
      ['i', 2, 1, 1, '3'],
      ['i', 3, 2, 1, 'many'],
    ]),
  );
  return { ...api, view };
}
