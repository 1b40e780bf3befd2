const COLUMNS = {
  id: 'bigint',
  customer_id: 'bigint',
  amount: 'numeric(18,2)',
  order_year: 'integer',
  paid_at: 'timestamp(6)',
  name: 'text',
  city: 'text',
  note: 'text',
  ums_id_: 'bigint',
  ums_ts_: 'timestamp(6)',
  ums_active_: 'smallint',
};

export const NAMES = Object.keys(COLUMNS);

export const COLUMN_DEFINITIONS = NAMES.map((name) => `${name} ${COLUMNS[name]}`).join(', ');

/** The one statement by which Spark and the floor move a staged batch into the table. */
export const guardedMerge = (rows) =>
  `insert into orders as stored ${rows} on conflict (id) do update
   set ${NAMES.slice(1).map((name) => `${name} = excluded.${name}`)} where stored.ums_id_ < excluded.ums_id_`;

/** The checkpoint keeps one run's writes out of the next one's time. */
export async function emptyTable(client, moreColumns = []) {
  const columns = [COLUMN_DEFINITIONS, ...moreColumns, 'primary key (id)'];
  await client.query(`drop table if exists orders; create table orders (${columns})`);
  await client.query('checkpoint');
}

export async function emptyMysqlTable(mysql) {
  const columns = COLUMN_DEFINITIONS.replaceAll('timestamp', 'datetime');
  await mysql.query(`drop table if exists orders; create table orders (${columns}, primary key (id))`);
}

const hashOf = (cells, from) =>
  `select count(*) || ' rows, ' || encode(sha256(convert_to(string_agg(concat_ws('|', ${cells}), ',' order by id), 'UTF8')), 'hex') as text from ${from}`;

/** Every cell of every row, deleted ones too. */
export async function fingerprint(client) {
  return (await client.query(hashOf(NAMES, 'orders'))).rows[0].text;
}

/** The rows that exist, without the system columns, which is all that a peer keeps. */
export async function liveFingerprint(
  client,
  rows = 'select * from orders where ums_active_ is distinct from 0',
) {
  const cells = NAMES.filter((name) => !name.startsWith('ums_'));
  return (await client.query(hashOf(cells, `(${rows}) as live`))).rows[0].text;
}

/** The same text as `fingerprint`, from MySQL. */
export async function mysqlFingerprint(mysql) {
  const cell = (name) =>
    COLUMNS[name].startsWith('timestamp')
      ? `regexp_replace(cast(${name} as char), '[.]0+$|(?<=[1-9])0+$', '')`
      : name;
  await mysql.query('set group_concat_max_len = 1073741824');
  const [[text]] = await mysql.query(
    `select concat(count(*), ' rows, ', sha2(group_concat(concat_ws('|', ${NAMES.map(cell)}) order by id), 256)) from orders`,
  );
  return text;
}
