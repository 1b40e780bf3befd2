/** The source's tables, in SQL that Postgres and MySQL both take. */

export const TABLES = {
  customers: { keys: ['id'], rows: 200 },
  products: { keys: ['id'], rows: 200 },
  orders: { keys: ['id'], rows: 5000 },
  order_items: { keys: ['order_id', 'line'], rows: 1000 },
};

/** Past Postgres's 2 kB, so that an update which leaves it alone does not log it. */
export const largeText = (mark) => `${mark} `.padEnd(2600, `${mark}é`);

export function createStatements(system) {
  const datetime = system === 'postgres' ? 'timestamp(6)' : 'datetime(6)';
  const tables = [
    "customers (id int primary key, name varchar(40) not null, tier varchar(10) default 'basic', notes text)",
    'products (id int primary key, price decimal(12, 2) not null, stock int not null default 0, description text)',
    `orders (id bigint primary key, customer_id int not null, status varchar(10) not null default 'new',
      total decimal(24, 4), placed_at ${datetime})`,
    'order_items (order_id bigint, line int, product_id int not null, qty int not null, primary key (order_id, line))',
    'signals (id varchar(42) primary key, type varchar(32) not null, data varchar(2048))',
  ].map((table) => `create table ${table}`);
  const postgresOnly = [
    // Compressed, these texts would be small enough to stay in their rows.
    'alter table customers alter notes set storage external',
    'alter table products alter description set storage external',
    'alter table customers replica identity full',
  ];
  return system === 'postgres' ? [...tables, ...postgresOnly] : tables;
}

const money = (random) => `${random.below(1e9)}${random.below(1e9)}.${random.below(10_000)}`;
const pad = (number, width) => String(number).padStart(width, '0');

/** For each table, a row's key by its number, and SQL for new values of the other columns. */
export const ROWS = {
  customers: {
    key: (number) => ({ id: number }),
    small: (random) => ({
      name: `'客户 ${random.below(1000)}'`,
      tier: random.pick(["'basic'", "'gold'", 'null']),
    }),
    large: (random) => ({ notes: `'${largeText(random.below(1e6))}'` }),
  },
  products: {
    key: (number) => ({ id: number }),
    small: (random) => ({ price: `${random.below(1000)}.${random.below(100)}`, stock: random.below(50) }),
    large: (random) => ({ description: `'${largeText(random.below(1e6))}'` }),
  },
  orders: {
    key: (number) => ({ id: 2n ** 53n + BigInt(number) }),
    small: (random) => ({
      customer_id: random.below(200),
      status: random.pick(["'new'", "'paid'", "'void'"]),
      total: random.chance(0.1) ? 'null' : money(random),
      placed_at: `'2026-03-08 02:${pad(random.below(60), 2)}:00.${pad(random.below(1e6), 6)}'`,
    }),
    large: () => ({}),
  },
  order_items: {
    key: (number) => ({ order_id: Math.floor(number / 3), line: number % 3 }),
    small: (random) => ({ product_id: random.below(200), qty: random.below(9) }),
    large: () => ({}),
  },
};

export function insertStatement(table, numbers, random) {
  const { key, small, large } = ROWS[table];
  const rows = numbers.map((number) => ({ ...key(number), ...small(random), ...large(random) }));
  const tuples = rows.map((row) => `(${Object.values(row).join(', ')})`);
  return `insert into ${table} (${Object.keys(rows[0]).join(', ')}) values ${tuples.join(', ')}`;
}
