import assert from 'node:assert/strict';
import { seededRandom } from '../support/random.ts';
import { jsonEvent, unscaledBytes } from './debezium.ts';
import { PARTITIONS } from './workload.ts';

/** Debezium's changes to orders and to their customers, on one topic, and the two views that are measured on them. */

const ORDERS_PER_CUSTOMER = 50;
export const FIRST_ORDER = 100_000_000;
const FIRST_LSN = 5_000_000_000;
const START_MS = Date.UTC(2026, 2, 1);
const TIERS = ['bronze', 'silver', 'gold', 'platinum'];

/** Each partition's last change is the only order of one of these customers. */
export const LAST_CUSTOMERS = PARTITIONS.map((partition) => FIRST_ORDER - PARTITIONS.length + partition);

export const VIEWS = {
  totals: {
    sql: 'select customer_id, count(*) as orders, sum(price) as total, max(price) as largest from orders group by customer_id',
    key: 'customer_id',
    columns: 'customer_id bigint primary key, orders bigint, total numeric(38, 2), largest numeric(12, 2)',
  },
  joined: {
    sql: 'select o.id, o.customer_id, o.price, o.qty, c.name, c.tier from orders o join customers c on c.id = o.customer_id',
    key: 'id',
    columns: 'id bigint primary key, customer_id bigint, price numeric(12, 2), qty int, name text, tier text',
  },
};

export function viewManifest(...names) {
  const source = (table) => `kafka.local.shop.${table}`;
  // Each run drops the state, whose history the view would otherwise wait for.
  const inputs = {
    orders: {
      source: source('orders'),
      startEmpty: true,
      keys: ['id'],
      columns: { id: 'long', customer_id: 'long', price: 'decimal(12,2)', qty: 'int' },
    },
    customers: {
      source: source('customers'),
      startEmpty: true,
      keys: ['id'],
      columns: { id: 'long', name: 'string', tier: 'string' },
    },
  };
  return {
    sources: [
      {
        namespace: source('orders'),
        topic: 'shop',
        format: 'debezium',
        columns: { price: 'base64-decimal(2)' },
      },
      { namespace: source('customers'), topic: 'shop', format: 'debezium' },
    ],
    flows: names.map((name) => ({
      name,
      kind: 'view',
      inputs: name === 'totals' ? { orders: inputs.orders } : inputs,
      sql: VIEWS[name].sql,
      sink: { namespace: `postgresql.dw.postgres.${name}`, keys: [VIEWS[name].key] },
    })),
  };
}

/** A row follows from its id and from how often it has changed, so a history need keep nothing else. */
function orderOf(id, revision, customers) {
  const cents = ((id * 7919 + revision * 104_729) % 99_999) + 1;
  const customer = LAST_CUSTOMERS.includes(id - FIRST_ORDER)
    ? id - FIRST_ORDER
    : ((id + (revision >> 6)) * 48_271) % customers;
  return { id, customer_id: customer, price: (cents / 100).toFixed(2), qty: (revision % 9) + 1 };
}

function customerOf(id, revision) {
  return { id, name: `Customer ${id}`, tier: TIERS[(id + revision) % TIERS.length] };
}

function jsonOf(row) {
  const others = row.price && {
    price: unscaledBytes(row.price).toString('base64'),
    ordered_on: 20_513,
    city: 'Oslo',
    note: 'Leave it at the side door',
  };
  return { json: JSON.stringify({ ...row, ...others }) };
}

/** One partition's rows. 1% of the changes are to customers, and a tenth of those to live orders are deletes. */
export class Shop {
  /** By id, each row's revision, which is negative once it is deleted. */
  #revisions = { orders: new Map(), customers: new Map() };
  #sequence = 0;

  constructor(partition, orderKeys) {
    Object.assign(this, {
      partition,
      orderKeys,
      customerKeys: orderKeys / ORDERS_PER_CUSTOMER,
      random: seededRandom(partition + 1),
    });
  }

  *load(table) {
    const count = table === 'orders' ? this.orderKeys : this.customerKeys;
    for (let key = this.partition; key < count; key += PARTITIONS.length) yield this.#change(table, key);
  }

  *changes(count) {
    const keyBelow = (limit) =>
      this.random.below(limit / PARTITIONS.length) * PARTITIONS.length + this.partition;
    for (let number = 0; number < count; number++)
      yield number % 100 === 99
        ? this.#change('customers', keyBelow(this.customerKeys))
        : this.#change('orders', keyBelow(this.orderKeys), this.random.chance(0.1));
  }

  *end() {
    for (const table of ['customers', 'orders']) yield this.#change(table, LAST_CUSTOMERS[this.partition]);
  }

  liveRows(table) {
    return [...this.#revisions[table]].flatMap(([id, revision]) =>
      revision > 0 ? this.#rowOf(table, id, revision) : [],
    );
  }

  #rowOf(table, id, revision) {
    return table === 'orders' ? orderOf(id, revision, this.customerKeys) : customerOf(id, revision);
  }

  #change(table, key, mayDelete = false) {
    const id = table === 'orders' ? FIRST_ORDER + key : key;
    const revision = this.#revisions[table].get(id) ?? 0;
    const [isDelete, next] = [mayDelete && revision > 0, Math.abs(revision) + 1];
    this.#revisions[table].set(id, isDelete ? -revision : next);
    const sequence = this.#sequence++ * PARTITIONS.length + this.partition;
    return {
      id,
      table,
      before: revision > 0 ? jsonOf(this.#rowOf(table, id, revision)) : null,
      after: isDelete ? null : jsonOf(this.#rowOf(table, id, next)),
      ums_op_: isDelete ? 'd' : revision > 0 ? 'u' : 'i',
      ums_id_: FIRST_LSN + sequence * 264,
      ums_ts_: `${new Date(START_MS + sequence).toISOString().slice(0, -1)}000`,
      txId: 1000 + sequence,
    };
  }
}

/** A change's record, and after a delete its tombstone. */
export function encode(change) {
  const record = { key: `{"id":${change.id}}`, value: jsonEvent(change) };
  return change.after ? [record] : [record, { ...record, value: null }];
}

const schemaPrefix = (name) => `wormhole_bench_${name}_`;

export async function dropState(client, name) {
  const { rows } = await client.query('select nspname from pg_namespace where starts_with(nspname, $1)', [
    schemaPrefix(name),
  ]);
  for (const { nspname } of rows) await client.query(`drop schema ${nspname} cascade`);
}

/** Of these views alone, since other measures leave their state behind. */
export async function stateMb(client, names) {
  const size = `select sum(pg_total_relation_size(oid))::float8 / 1e6 as mb from pg_class where relkind = 'r' and relnamespace::regnamespace::text ^@ any($1)`;
  return (await client.query(size, [names.map(schemaPrefix)])).rows[0].mb;
}

export async function emptyView(client, name) {
  await dropState(client, name);
  await client.query(
    `drop table if exists ${name}; create table ${name} (${VIEWS[name].columns}, ums_id_ bigint, ums_ts_ timestamp(6), ums_active_ smallint)`,
  );
  await client.query('checkpoint');
}

const hashOf = (rows) =>
  `select count(*) || ' ' || coalesce(sum(hashtextextended(own::text, 0)::numeric), 0) as hash from (${rows}) as own`;

/** Of the view's query as Postgres answers it on the rows that the shops now have. */
export async function expectedHash(client, name, shops) {
  const rows = ['orders', 'customers'].map((table) =>
    JSON.stringify(shops.flatMap((shop) => shop.liveRows(table))),
  );
  const tables = `orders as (select * from json_to_recordset($1) as own (id bigint, customer_id bigint, price numeric(12, 2), qty int)),
    customers as (select * from json_to_recordset($2) as own (id bigint, name text, tier text))`;
  return (await client.query(`with ${tables} ${hashOf(VIEWS[name].sql)}`, rows)).rows[0].hash;
}

export async function foundHash(client, name) {
  const columns = VIEWS[name].columns
    .replace(/\(.*?\)/g, '')
    .split(', ')
    .map((column) => column.split(' ')[0]);
  return (await client.query(hashOf(`select ${columns} from ${name} where ums_active_ is distinct from 0`)))
    .rows[0].hash;
}

export async function requireRight(client, name, shops) {
  assert.equal(
    await foundHash(client, name),
    await expectedHash(client, name, shops),
    'A contender left a wrong table.',
  );
}
