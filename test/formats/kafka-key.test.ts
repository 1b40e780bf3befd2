import { expect, it } from 'vitest';
import { parseKafkaKey } from '../../shared/core/address.ts';
import { formatNamespace, matchesNamespace, namespaceOf } from '../../shared/core/namespace.ts';

it.each([
  ['data_increment_data.kafka.k1.shop.orders.*.*.*...x7', 'data_increment_data kafka.k1.shop.orders.*.*.*'],
  [
    'data_initial_data.oracle.crm.SALES.ORDERS.4.0.0.1700000000000|crm.wh_placeholder',
    'data_initial_data oracle.crm.sales.orders.4.0.0',
  ],
  [
    'DATA_INCREMENT_HEARTBEAT.mysql.crm!a.shop.orders.4.0.*.17|17|ok.wh',
    'data_increment_heartbeat mysql.crm!a.shop.orders.4.0.*',
  ],
  ['data_batch_data.kafka.k1.shop.orders', 'data_batch_data kafka.k1.shop.orders.*.*.*'],
])('reads the key %s', (key, expected) => {
  const { protocol, namespace } = parseKafkaKey(key);
  expect(`${protocol} ${formatNamespace(namespace)}`).toBe(expected);
});

it.each(['', '  ', '42', '{"id":1}', 'data_increment_data.kafka.k1', 'www.example.co.uk.a.b.c.d'])(
  'leaves the key "%s" to the body',
  (key) => expect(parseKafkaKey(key)).toBeUndefined(),
);

it.each([
  ['mysql.crm.shop.orders', 'mysql.crm.shop.orders.4.0.0', true],
  ['MySQL.crm.Shop.*', 'mysql.crm.shop.orders.4.0.0', true],
  ['mysql.crm.shop.orders.4.*.*', 'mysql.crm.shop.orders.4.0.0', true],
  ['mysql.crm.shop.orders.4.*.*', 'mysql.crm.shop.orders.5.0.0', false],
  ['mysql.crm.shop.order*', 'mysql.crm.shop.orders', false],
  ['mysql.crm.shop.orders', 'mysql.crm.shop.*', false],
])('%s matches %s: %s', (pattern, namespace, expected) => {
  expect(matchesNamespace(namespaceOf(pattern), namespaceOf(namespace))).toBe(expected);
});
