import oracledb from 'oracledb';
import { chunks } from '../../core/collections.ts';
import { Outage } from '../../core/errors.ts';
import { type BlockRow, type BlockTable, LEDGER_TABLE } from '../sql/hashed-ledger.ts';
import { LEDGER_FORMAT } from '../sql/position-ranges.ts';
import type { Table } from '../sql/table.ts';
import { type Client, textBinds } from './client.ts';
import { KEYS_PER_READ } from './compare.ts';
import { DUPLICATE } from './errors.ts';
import { createIfAbsent, findTable } from './table.ts';
import { MAX_TEXT_BYTES } from './types.ts';

const CREATE = `create table ${LEDGER_TABLE} (target varchar2(130 char), block_hash varchar2(64 char),
  format number(4) not null, ranges clob not null, primary key (target, block_hash))`;
const ONE_BLOCK = 'target = :target and block_hash = :block_hash';
const ADD = `merge into ${LEDGER_TABLE} using dual on (${ONE_BLOCK}) when not matched then
  insert (target, block_hash, format, ranges) values (:target, :block_hash, ${LEDGER_FORMAT}, '[]')`;
const UPDATE = `update ${LEDGER_TABLE} set ranges = :ranges where ${ONE_BLOCK}`;
const DELETE = `delete from ${LEDGER_TABLE} where ${ONE_BLOCK}`;

/** `wormhole_positions`, beside the sink's own table. */
export function blockTable(client: Client, { sqlName: target }: Table): BlockTable {
  return {
    async createIfAbsent() {
      if (!(await findTable(client, LEDGER_TABLE))) await createIfAbsent(client, CREATE);
    },
    isTargetEmpty: async () =>
      (await client.rows(`select 1 from ${target} fetch first 1 rows only`)).length === 0,
    read: (blocks) => readBlocks(client, target, blocks),
    async lock(blocks) {
      await runForEach(client, ADD, target, blocks);
      const rows = await readBlocks(client, target, blocks, 'for update');
      // Another writer has removed a block, which therefore is not locked.
      if (rows.length < blocks.length)
        throw new Outage('TABLE_BUSY', `Another writer has just changed ${LEDGER_TABLE}.`, {
          transient: true,
        });
      return rows;
    },
    async lockAll() {
      const statement = `select block_hash from ${LEDGER_TABLE} where target = :target for update`;
      return (await client.rows<[string]>(statement, textBinds({ target }))).flat();
    },
    async between(lowest, beyond, limit) {
      const statement = `select block_hash from ${LEDGER_TABLE} where target = :target and format = ${LEDGER_FORMAT}
        and block_hash >= :lowest and block_hash < :beyond fetch first ${limit} rows only`;
      return (await client.rows<[string]>(statement, textBinds({ target, lowest, beyond }))).flat();
    },
    update: (ranges) => runForEach(client, UPDATE, target, [...ranges.keys()], ranges),
    remove: (blocks) => runForEach(client, DELETE, target, blocks),
  };
}

async function readBlocks(
  client: Client,
  target: string,
  blocks: readonly string[],
  locking = '',
): Promise<BlockRow[]> {
  const rows: BlockRow[] = [];
  for (const chunk of chunks(blocks, KEYS_PER_READ)) {
    const named = Object.fromEntries(chunk.map((block, index) => [`b${index}`, block]));
    const list = Object.keys(named).map((name) => `:${name}`);
    const statement = `select block_hash, format, ranges from ${LEDGER_TABLE} where target = :target and block_hash in (${list}) ${locking}`;
    rows.push(...(await client.rows<BlockRow>(statement, textBinds({ target, ...named }))));
  }
  return rows;
}

/** A duplicate only means that another writer has added the block first. */
async function runForEach(
  client: Client,
  statement: string,
  target: string,
  blocks: readonly string[],
  ranges?: ReadonlyMap<string, string>,
): Promise<void> {
  const { DB_TYPE_VARCHAR: type, DB_TYPE_CLOB } = oracledb;
  for (const chunk of chunks(blocks, KEYS_PER_READ)) {
    const texts = chunk.map((block) => ranges?.get(block) ?? '');
    const isLong = texts.some(({ length }) => length > MAX_TEXT_BYTES);
    const outcomes = await client.runMany(statement, {
      target: { type, values: chunk.map(() => target) },
      block_hash: { type, values: chunk },
      ...(ranges && { ranges: { type: isLong ? DB_TYPE_CLOB : type, values: texts } }),
    });
    const error = outcomes.find((outcome) => typeof outcome !== 'number' && outcome.number !== DUPLICATE);
    if (error) throw error;
  }
}
