import type pg from 'pg';
import { requireFormat } from '../../storage/stored-format.ts';
import { LEDGER_FORMAT, type RangeStore } from '../sql/position-ranges.ts';
import type { Block, Ranges } from '../sql/position-summary.ts';
import type { Table } from '../sql/table.ts';
import { LOCK_FOR_CREATING } from './table.ts';

const BLOCK = 'cluster, topic, partition, first_offset, hour';
const BLOCKS = `json_to_recordset($3) as block(
  cluster text, topic text, partition int, "firstOffset" bigint, hour bigint, ranges int[])`;
const MATCHES = `(generation, flow, ledger.cluster, ledger.topic, ledger.partition, first_offset, ledger.hour)
  = ($1::regclass, $2, block.cluster, block.topic, block.partition, "firstOffset", block.hour)`;
const ENTRY = `ledger.cluster, ledger.topic, ledger.partition, first_offset::float8 as "firstOffset",
  ledger.hour::float8, format, ledger.ranges`;

/**
 * The table `wormhole_positions`, beside the sink's own. `generation` is a `regclass`, so a table that
 * is dropped and made again starts with no positions, while one that is dumped and restored keeps them.
 */
export function positionStore(client: pg.ClientBase, table: Table, writer: string): RangeStore {
  const name = `${table.sqlSchema}.wormhole_positions`;
  const query = async (
    statement: string,
    blocks: readonly object[],
    ...more: string[]
  ): Promise<[string, Ranges][]> => {
    const { rows } = await client.query(statement, [table.sqlName, writer, JSON.stringify(blocks), ...more]);
    return rows.map(({ format, ranges, ...block }) => {
      requireFormat(format, LEDGER_FORMAT, `A row of ${name}`);
      return [JSON.stringify(block), ranges];
    });
  };
  const blockOf = (key: string): Block => JSON.parse(key);
  return {
    keyOf: (block) => JSON.stringify(block),
    prepare: () => createIfAbsent(client, name).then(() => forgetIfTruncated(client, name, table)),
    read: (keys) =>
      query(`select ${ENTRY} from ${name} as ledger, ${BLOCKS} where ${MATCHES}`, keys.map(blockOf)),
    lock: (keys) =>
      query(
        `insert into ${name} as ledger (generation, flow, storage, ${BLOCK}, format, ranges)
       select $1::regclass, $2, $4::oid, cluster, topic, partition, "firstOffset", hour, ${LEDGER_FORMAT}, '{}' from ${BLOCKS}
       on conflict (generation, flow, ${BLOCK}) do update set storage = excluded.storage returning ${ENTRY}`,
        keys.map(blockOf),
        table.storage,
      ),
    async update(entries) {
      const blocks = entries.map(([key, ranges]) => ({ ...blockOf(key), ranges }));
      await query(
        `update ${name} as ledger set ranges = block.ranges from ${BLOCKS} where ${MATCHES}`,
        blocks,
      );
    },
    async remove(keys) {
      await query(`delete from ${name} as ledger using ${BLOCKS} where ${MATCHES}`, keys.map(blockOf));
    },
    async removeBefore(hour, limit) {
      const { rowCount } = await client.query(
        `delete from ${name} where ctid = any(array(
          select ctid from ${name} where generation = $1::regclass and flow = $2 and hour < $3 limit $4))`,
        [table.sqlName, writer, hour, limit],
      );
      return rowCount ?? 0;
    },
  };
}

async function createIfAbsent(client: pg.ClientBase, name: string): Promise<void> {
  const { rows } = await client.query('select to_regclass($1) is null as missing', [name]);
  if (!rows[0].missing) return;
  await client.query(`${LOCK_FOR_CREATING};
      create table if not exists ${name} (
        generation regclass, flow text, cluster text, topic text, partition int, first_offset bigint, hour bigint,
        storage oid not null, format smallint not null, ranges int[] not null,
        primary key (generation, flow, ${BLOCK}))`);
}

/** A rewrite such as `vacuum full` changes the storage too, but only `truncate` also leaves it empty. */
async function forgetIfTruncated(client: pg.ClientBase, name: string, table: Table): Promise<void> {
  const parameters = [table.sqlName, table.storage];
  const any = `select storage <> $2::oid as moved from ${name} where generation = $1::regclass limit 1`;
  if (!(await client.query(any, parameters)).rows[0]?.moved) return;
  await client.query(LOCK_FOR_CREATING);
  const { rowCount } = await client.query(`select from ${table.sqlName} limit 1`);
  const action = rowCount ? `update ${name} set storage = $2::oid` : `delete from ${name}`;
  await client.query(`${action} where generation = $1::regclass and storage <> $2::oid`, parameters);
}
