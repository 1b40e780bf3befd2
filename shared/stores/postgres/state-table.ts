import { at } from '../../core/collections.ts';
import type { RankedRow, RowChange, StateTable, StoredRow, Stretch, TableLayout } from '../view-state.ts';
import { binaryArray, type Cell, TEXT } from './arrays.ts';
import type { WriteBehind } from './write-behind.ts';

const NAME = 'text collate "C"';
const COLUMNS = 'ctid, id, key, payload';
/** The driver takes far longer over many rows than over one long value. */
const AS_ONE_VALUE = `string_agg(concat(ctid, E'\\t', id, E'\\t', key, E'\\t', payload), E'\\n') as rows`;

function rankColumns({ ranks = 0 }: TableLayout): string[] {
  return Array.from({ length: ranks }, (_, rank) => `rank${rank}`);
}

/** The room that is left in each page lets an update stay there, and leave the indexes alone. */
export function createStatements(schema: string, layout: TableLayout): string[] {
  const [table, ranks] = [`${schema}.${layout.name}`, rankColumns(layout)];
  const columns = [
    `id ${NAME} primary key`,
    `key ${NAME}`,
    ...ranks.map((rank) => `${rank} ${NAME}`),
    'payload text not null',
  ];
  return [
    `create table ${table} (${columns.join(', ')}) with (fillfactor = 70)`,
    ...(layout.isKeyed ? [`create index on ${table} (key, id)`] : []),
    ...ranks.map((rank) => `create index on ${table} (key, ${rank}) where ${rank} is not null`),
  ];
}

export class PostgresStateTable implements StateTable {
  readonly #client: WriteBehind;
  readonly #name: string;
  readonly #ranks: readonly string[];

  constructor(client: WriteBehind, schema: string, layout: TableLayout) {
    this.#client = client;
    this.#name = `${schema}.${layout.name}`;
    this.#ranks = rankColumns(layout);
  }

  /** The planner does not see into a subquery, and so spends no time on each id. */
  async get(ids: readonly string[]): Promise<Map<string, StoredRow>> {
    const found = new Map<string, StoredRow>();
    if (ids.length === 0) return found;
    for (const row of await this.#read(
      `select ${COLUMNS} from ${this.#name} where id = any((select $1::text[])::text[])`,
      [array(ids)],
    ))
      found.set(row.id, row);
    return found;
  }

  /** In one statement. An address is a new row's id, or a stored row's place. */
  async put(changes: readonly RowChange[]): Promise<void> {
    const [updated, inserted, removed]: [RowChange[], RowChange[], RowChange[]] = [[], [], []];
    for (const change of changes)
      if (change.before || change.after)
        (change.before ? (change.after ? updated : removed) : inserted).push(change);
    if (updated.length + inserted.length + removed.length === 0) return;
    const columns = ['key', 'payload', ...this.#ranks];
    const given = (first: number): string =>
      `unnest(${['', ...columns].map((_, index) => `$${first + index}::text[]`).join(', ')}) as given (address, ${columns.join(', ')})`;
    await this.#client.send(
      `with removed as (delete from ${this.#name} where ctid = any((select $1::text[])::tid[])),
        updated as (update ${this.#name} as stored set ${columns.map((column) => `${column} = given.${column}`).join(', ')}
          from ${given(2)} where stored.ctid = address::tid)
      insert into ${this.#name} (id, ${columns.join(', ')}) select * from ${given(3 + columns.length)}`,
      [addresses(removed), ...this.#arraysOf(updated), ...this.#arraysOf(inserted)],
    );
  }

  scan(afterId: string, limit: number): Promise<StoredRow[]> {
    return this.#read(`select ${COLUMNS} from ${this.#name} where id > $1 order by id limit ${limit}`, [
      afterId,
    ]);
  }

  withKeys(keys: readonly string[], afterId: string, limit: number): Promise<StoredRow[]> {
    return this.#read(
      `select found.* from unnest($1::text[]) with ordinality as wanted (key, place), lateral (
        select ${COLUMNS} from ${this.#name} as stored
        where stored.key = wanted.key and id > case when place = 1 then $2 else '' end order by id limit ${limit}) as found
      limit ${limit}`,
      [array(keys), afterId],
    );
  }

  async first(counts: ReadonlyMap<string, number>, rank?: number): Promise<StoredRow[]> {
    if (counts.size === 0) return [];
    const order = rank === undefined ? 'id' : `rank${rank}`;
    return this.#read(
      `select found.* from unnest($1::text[], $2::text[]) as wanted (key, count), lateral (
        select ${COLUMNS} from ${this.#name} as stored where stored.key = wanted.key and ${order} is not null
        order by ${order} fetch first (count::bigint) rows with ties) as found`,
      [array([...counts.keys()]), array([...counts.values()])],
    );
  }

  /** What else a row has to tell travels in the place of its key, which is known. */
  async ranked(
    stretches: readonly Stretch[],
    direction: 'asc' | 'desc',
    limit?: number,
  ): Promise<RankedRow[]> {
    if (stretches.length === 0) return [];
    const rows = await this.#read(
      `select found.* from unnest($1::text[], $2::text[], $3::text[], $4::text[]) with ordinality as wanted (key, low, high, count, place), lateral (
        select ctid, id, concat(place - 1, ' ', rank0) as key, payload from ${this.#name} as stored
        where stored.key = wanted.key and rank0 >= low and rank0 < high order by rank0 ${direction} limit count::bigint) as found
      limit ${limit ?? 'all'}`,
      (['key', 'from', 'to', 'limit'] as const).map((part) =>
        array(stretches.map((stretch) => stretch[part])),
      ),
    );
    return rows.map(({ place, id, key, payload }) => {
      const stretch = Number.parseInt(key as string, 10);
      return {
        place,
        id,
        key: at(stretches, stretch).key,
        payload,
        stretch,
        rank: (key as string).slice(String(stretch).length + 1),
      };
    });
  }

  async #read(select: string, parameters: unknown[]): Promise<StoredRow[]> {
    const [answer] = await this.#client.query<{ rows: string | null }>(
      `select ${AS_ONE_VALUE} from (${select}) as found`,
      parameters,
    );
    return answer?.rows?.split('\n').map(rowOf) ?? [];
  }

  #arraysOf(changes: readonly RowChange[]): Buffer[] {
    return [
      addresses(changes),
      array(changes.map(({ after }) => after?.key ?? null)),
      array(changes.map(({ after }) => after?.payload ?? null)),
      ...this.#ranks.map((_, rank) => array(changes.map(({ after }) => after?.ranks?.[rank] ?? null))),
    ];
  }
}

function addresses(changes: readonly RowChange[]): Buffer {
  return array(changes.map(({ id, before }) => before?.place ?? id));
}

function array(cells: readonly Cell[]): Buffer {
  return binaryArray(cells, TEXT);
}

function rowOf(line: string): StoredRow {
  const id = line.indexOf('\t') + 1;
  const key = line.indexOf('\t', id) + 1;
  const payload = line.indexOf('\t', key) + 1;
  return {
    place: line.slice(0, id - 1),
    id: line.slice(id, key - 1),
    key: line.slice(key, payload - 1) || null,
    payload: line.slice(payload),
  };
}
