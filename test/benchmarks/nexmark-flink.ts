import { NEXMARK } from '../views/nexmark.ts';

/** The example's queries in Flink SQL, each in the form that Flink runs best. */

export const SETTINGS = {
  'parallelism.default': 2,
  'pipeline.object-reuse': true,
  'state.backend.type': 'rocksdb',
  'taskmanager.memory.managed.size': '512m',
  'execution.checkpointing.interval': '10s',
  'execution.checkpointing.incremental': true,
  'table.exec.mini-batch.enabled': true,
  'table.exec.mini-batch.allow-latency': '1s',
  'table.exec.mini-batch.size': 20_000,
  'table.exec.sink.upsert-materialize': 'none',
  'table.local-time-zone': 'UTC',
};

const TYPES = { long: 'bigint', string: 'string', datetime: 'timestamp(3)' };
const TEN = "interval '10' second";
const tumble = (table, time = 'date_time') => `table(tumble(table ${table}, descriptor(${time}), ${TEN}))`;

const OWN = {
  q5: `select start_time, auction, num from (
      select auction, count(*) as num, window_start as start_time, window_end as end_time
      from table(hop(table bid, descriptor(date_time), interval '2' second, ${TEN})) group by auction, window_start, window_end) counts
    join (
      select max(num) as most, window_start, window_end from (
        select count(*) as num, window_start, window_end
        from table(hop(table bid, descriptor(date_time), interval '2' second, ${TEN})) group by auction, window_start, window_end)
      group by window_start, window_end) top_counts
    on start_time = window_start and end_time = window_end and num >= most`,
  // Flink cannot compute a frame over rows that change.
  q6: null,
  q7: `select b.id, b.auction, b.price, b.bidder, b.date_time, b.extra, m.end_time from bid b
    join (select max(price) as top_price, window_end as end_time from ${tumble('bid')} group by window_start, window_end) m
    on b.price = m.top_price and b.date_time between m.end_time - ${TEN} and m.end_time`,
  q8: `select p.id, p.name, p.window_start
    from (select id, name, window_start, window_end from ${tumble('person')} group by id, name, window_start, window_end) p
    join (select seller, window_start, window_end from ${tumble('auction')} group by seller, window_start, window_end) a
    on p.id = a.seller and p.window_start = a.window_start and p.window_end = a.window_end`,
  q11: `select bidder, count(*), session_start(date_time, ${TEN}), session_end(date_time, ${TEN}) from bid group by bidder, session(date_time, ${TEN})`,
  q12: `select bidder, count(*), window_start, window_end from ${tumble('bid')} group by bidder, window_start, window_end`,
  q22: "select id, auction, bidder, price, channel, split_index(url, '/', 3), split_index(url, '/', 4), split_index(url, '/', 5) from bid",
};

/** Null if Flink cannot run it. */
export function flinkQuery({ name, sql }) {
  return name in OWN ? OWN[name] : sql;
}

/** One source has all the tables, as one topic has. Its watermark lets one file be read long before the other. */
export function sourceStatements(folder) {
  const fields = Object.entries(Object.assign({}, ...Object.values(NEXMARK.columns))).map(
    ([name, type]) => `\`${name}\` ${TYPES[type]}`,
  );
  const views = Object.entries(NEXMARK.columns).flatMap(([table, columns]) => [
    `drop view if exists ${table}`,
    `create view ${table} as select ${Object.keys(columns).map((name) => (name === 'date_time' ? name : `data.\`${name}\``))} from events where \`table\` = '${table}'`,
  ]);
  return [
    'drop table if exists events',
    `create table events (\`table\` string, data row<${fields}>, date_time as coalesce(data.date_time, timestamp '2026-01-01 00:00:00'),
      watermark for date_time as date_time - interval '1' hour) with ('connector' = 'filesystem', 'path' = '${folder}', 'format' = 'json')`,
    ...views,
  ];
}

/** `columns` are those of Wormhole's table, as Postgres names their types. */
export function sinkStatement(table, columns, keys, url) {
  const typeOf = (type) =>
    /int/.test(type)
      ? 'bigint'
      : type.startsWith('timestamp')
        ? 'timestamp(3)'
        : type === 'text'
          ? 'string'
          : type;
  return `create table if not exists ${table} (${columns.map(({ name, type }) => `\`${name}\` ${typeOf(type)}`)}, primary key (${keys}) not enforced)
    with ('connector' = 'jdbc', 'url' = '${url}', 'table-name' = '${table}', 'sink.buffer-flush.max-rows' = '10000', 'sink.buffer-flush.interval' = '1s')`;
}
