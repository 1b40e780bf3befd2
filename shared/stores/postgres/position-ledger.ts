import type pg from 'pg';
import { getOrCreate, groupBy } from '../../core/collections.ts';
import type { SourcePosition } from '../../core/row.ts';
import { requireFormat } from '../../storage/stored-format.ts';
import { type Block, blockOf, covers, including, type Ranges } from '../position-ranges.ts';
import type { Table } from '../sql/table.ts';
import { LOCK_FOR_CREATING } from './table.ts';

const FORMAT = 1;
const BLOCK = 'cluster, topic, partition, first_offset, hour';
const BLOCKS = `json_to_recordset($4) as block(
  cluster text, topic text, partition int, "firstOffset" bigint, hour bigint, ranges int[])`;

/**
 * The table `wormhole_positions`, beside the sink's own. `generation` is a `regclass`, so a table that
 * is dropped and made again starts with no positions, while one that is dumped and restored keeps them.
 */
export class PositionLedger {
  readonly #client: pg.ClientBase;
  readonly #table: Table;
  readonly #writer: string;
  readonly #name: string;
  readonly #ranges = new Map<string, Ranges>();
  readonly #keys = new Map<SourcePosition['record'], string>();

  constructor(client: pg.ClientBase, table: Table, writer: string) {
    this.#client = client;
    this.#table = table;
    this.#writer = writer;
    this.#name = `${table.sqlSchema}.wormhole_positions`;
  }

  /** Reads the blocks of these positions, and keeps other writers out of them until the commit. */
  async lock(positions: readonly SourcePosition[]): Promise<void> {
    await this.#create();
    await this.#forgetIfTruncated();
    const blocks = [...groupBy(positions, (position) => this.#keyOf(position)).keys()]
      .sort()
      .map((key) => JSON.parse(key) as Block);
    const { rows } = await this.#query(
      `insert into ${this.#name} as ledger (generation, flow, storage, ${BLOCK}, format, ranges)
       select $1::regclass, $2, $3::oid, cluster, topic, partition, "firstOffset", hour, ${FORMAT}, '{}' from ${BLOCKS}
       on conflict (generation, flow, ${BLOCK}) do update set storage = excluded.storage
       returning cluster, topic, partition, first_offset::float8 as "firstOffset", hour::float8, format, ranges`,
      blocks,
    );
    for (const { format, ranges, ...block } of rows) {
      requireFormat(format, FORMAT, `A row of ${this.#name}`);
      this.#ranges.set(JSON.stringify(block), ranges);
    }
  }

  has(position: SourcePosition): boolean {
    return covers(this.#ranges.get(this.#keyOf(position)) ?? [], position);
  }

  async record(positions: readonly SourcePosition[]): Promise<void> {
    if (positions.length === 0) return;
    const blocks = [...groupBy(positions, (position) => this.#keyOf(position))].map(([key, own]) => ({
      ...(JSON.parse(key) as Block),
      ranges: including(this.#ranges.get(key) ?? [], own),
    }));
    await this.#query(
      `update ${this.#name} as ledger set ranges = block.ranges, storage = $3::oid from ${BLOCKS}
       where (generation, flow, ledger.cluster, ledger.topic, ledger.partition, first_offset, ledger.hour)
         = ($1::regclass, $2, block.cluster, block.topic, block.partition, "firstOffset", block.hour)`,
      blocks,
    );
  }

  #keyOf(position: SourcePosition): string {
    return getOrCreate(this.#keys, position.record, () => JSON.stringify(blockOf(position)));
  }

  #query(statement: string, blocks: readonly Block[]): Promise<pg.QueryResult> {
    return this.#client.query(statement, [
      this.#table.sqlName,
      this.#writer,
      this.#table.storage,
      JSON.stringify(blocks),
    ]);
  }

  async #create(): Promise<void> {
    const { rows } = await this.#client.query('select to_regclass($1) is null as missing', [this.#name]);
    if (!rows[0].missing) return;
    await this.#client.query(`${LOCK_FOR_CREATING};
      create table if not exists ${this.#name} (
        generation regclass, flow text, cluster text, topic text, partition int, first_offset bigint, hour bigint,
        storage oid not null, format smallint not null, ranges int[] not null,
        primary key (generation, flow, ${BLOCK}))`);
  }

  /** A rewrite such as `vacuum full` changes the storage too, but only `truncate` also leaves it empty. */
  async #forgetIfTruncated(): Promise<void> {
    const parameters = [this.#table.sqlName, this.#table.storage];
    const any = `select storage <> $2::oid as moved from ${this.#name} where generation = $1::regclass limit 1`;
    if (!(await this.#client.query(any, parameters)).rows[0]?.moved) return;
    await this.#client.query(LOCK_FOR_CREATING);
    const { rowCount } = await this.#client.query(`select from ${this.#table.sqlName} limit 1`);
    const action = rowCount ? `update ${this.#name} set storage = $2::oid` : `delete from ${this.#name}`;
    await this.#client.query(`${action} where generation = $1::regclass and storage <> $2::oid`, parameters);
  }
}
