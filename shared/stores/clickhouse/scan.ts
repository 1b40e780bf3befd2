import { setTimeout } from 'node:timers/promises';
import type { Change, Shape } from '../../core/changes/change.ts';
import { keyShape } from '../../core/changes/key-shape.ts';
import { at, chunks } from '../../core/collections.ts';
import { Outage } from '../../core/errors.ts';
import type { TimeSettings } from '../../core/values/datetime.ts';
import { listedRow } from '../documents/listed.ts';
import { encodeEach } from '../row-errors.ts';
import { LISTED_ROWS, type Listing } from '../sink.ts';
import { cellsOf, type FilledColumn, filledColumns } from './layout.ts';
import { quotedName } from './quoting.ts';
import { readSettings } from './replicas.ts';
import { readRows } from './row-binary.ts';
import type { ClickHouseSinkSettings } from './settings.ts';
import { inKeyOrder, keyTuple } from './stored-rows.ts';
import type { Execute, Table } from './table.ts';

const KEYS_PER_STATEMENT = 500;
const [POLL_MS, MAX_POLLS] = [200, 75];

export async function listRows(
  execute: Execute,
  table: Table,
  { keys, after }: { readonly keys: readonly string[]; readonly after: string | undefined },
  settings: ClickHouseSinkSettings,
  time: TimeSettings,
): Promise<Listing> {
  const filled = filledColumns(
    table,
    keyShape(keys.map((name) => ({ name, type: { kind: 'string' } }))),
    settings,
  );
  const names = keyNames(filled);
  const found = readRows(
    filled,
    await execute(
      `select ${filled.map(({ name }) => quotedName(name))} from ${quotedName(table.name)} final
       ${after === undefined ? '' : `where (${names}) > ${after}`} order by ${names} limit ${LISTED_ROWS}
       ${readSettings(table)} format RowBinary`,
    ),
  );
  const rows = found.flatMap((cells) => {
    const texts = new Map(
      filled.map(({ source, codec }, index) => [
        source.name,
        cells[index] ? codec.text(cells[index], source.type) : null,
      ]),
    );
    const key = keys.map((name) => texts.get(name.toLowerCase()) ?? '');
    return listedRow(
      keyTuple(filled, cells),
      key,
      (field) => texts.get(field)?.replace(/^false$/, '0'),
      time,
    );
  });
  return {
    rows,
    next: found.length === LISTED_ROWS ? keyTuple(filled, at(found, LISTED_ROWS - 1)) : undefined,
  };
}

/** A mutation rewrites the table's parts without the rows, where a lightweight delete would only hide them. */
export async function eraseRows(
  execute: Execute,
  table: Table,
  { shape, changes }: { readonly shape: Shape; readonly changes: readonly Change[] },
  settings: ClickHouseSinkSettings,
  isDryRun: boolean,
): Promise<number> {
  const keys = filledColumns(table, shape, settings).filter(({ isKey }) => isKey);
  const { encoded } = encodeEach(changes, (change) => keyTuple(keys, cellsOf(keys, change, settings)));
  let total = 0;
  for (const some of chunks(encoded, KEYS_PER_STATEMENT)) {
    const condition = `where (${keyNames(keys)}) in (${some})`;
    const count = await countRows(
      execute,
      table,
      `${/Replacing/.test(table.engine) ? 'final' : ''} ${condition}`,
    );
    if (count > 0 && !isDryRun) await mutate(execute, table, condition);
    total += count;
  }
  return total;
}

/** Older servers have no setting by which the statement itself waits. */
async function mutate(execute: Execute, table: Table, condition: string): Promise<void> {
  const name = quotedName(table.name);
  await execute(`alter table ${name} delete ${condition}`);
  for (let polls = 0; (await countRows(execute, table, condition)) > 0; polls++) {
    if (polls === MAX_POLLS)
      throw new Outage('STILL_DELETING', `ClickHouse is still rewriting the table ${name}.`);
    await setTimeout(POLL_MS);
  }
}

async function countRows(execute: Execute, table: Table, clauses: string): Promise<number> {
  return Number(
    String(await execute(`select count() from ${quotedName(table.name)} ${clauses} ${readSettings(table)}`)),
  );
}

function keyNames(columns: readonly FilledColumn[]): string {
  return inKeyOrder(columns)
    .map(([, { name }]) => quotedName(name))
    .join();
}
