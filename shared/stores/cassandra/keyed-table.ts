import type { Shape } from '../../core/changes/change.ts';
import { isStale } from '../../core/changes/newest.ts';
import { clearsOthers, isPartialUpdate } from '../../core/changes/partial-rows.ts';
import { at } from '../../core/collections.ts';
import { RowError } from '../../core/errors.ts';
import { ACTIVE_FIELD, ID_FIELD } from '../../core/row.ts';
import { CONTENDED, type KeyedTable, type TableUse, type Verdict } from '../keyed/sink.ts';
import { ROW_ID_FIELD, rowIds } from '../row-ids.ts';
import type { SinkTarget } from '../sink.ts';
import { sameness } from './codecs.ts';
import type { CassandraConnection, Statement } from './connection.ts';
import { readyTable } from './evolve.ts';
import { keyFault } from './keys.ts';
import { layOut } from './layout.ts';
import { type Entry, type StoredRow, StoredRows } from './stored-rows.ts';
import { createStatement, requireNoExpiry } from './table.ts';
import { statementsFor, transact, type Write } from './writes.ts';

const KEY_COLLISION = new RowError(
  'KEY_COLLISION',
  `The table has another row with this primary key, and an append never overwrites. Make ${ROW_ID_FIELD} (text) a part of the key, or use mode: upsert.`,
);

export async function keyedTable(
  connection: CassandraConnection,
  target: SinkTarget,
  shape: Shape,
  use: TableUse,
): Promise<KeyedTable<Entry>> {
  const ready = await readyTable(connection, target, shape, use);
  if (use.written && isPartialUpdate(shape)) await requireNoExpiry(connection, ready.table);
  const layout = layOut(ready.table, shape, target);
  const rows = new StoredRows(connection, ready, layout, target.time);
  const statements = statementsFor(ready.table, layout);
  const isUpsert = target.mode === 'upsert';
  const ids = use.written && !isUpsert ? rowIds(use.written, target) : [];
  const guard = layout.others.filter(({ name }) => name === ID_FIELD || name === ACTIVE_FIELD);
  const volatile = shape.columns.filter(({ isVolatile }) => isVolatile).map(({ name }) => name);

  function upsert(entry: Entry, row: StoredRow): Statement | Verdict {
    if (isStale(rows.versionOf(row), entry.version, target.overwritesEqual)) return 'stale';
    return statements.update(rows.locate(entry, row), row, clearsOthers(shape) || !rows.isLive(row));
  }

  function append(entry: Entry, row: StoredRow): Verdict {
    const comparison = rows.compare(row, entry, {});
    const isRepeat =
      comparison.kind === 'stored' && comparison.differing.every((name) => volatile.includes(name));
    return isRepeat ? 'stale' : KEY_COLLISION;
  }

  function writeOf(statement: Statement, { key }: Entry): Write {
    const parts = layout.keys.map(({ column, type }, index) =>
      column.role === 'partition_key' ? sameness(key[index], type, target.time) : null,
    );
    return { ...statement, partition: JSON.stringify(parts) };
  }

  return {
    encode(change, index) {
      const rowId = ids[index] ?? ROW_ID_FIELD;
      const key = layout.keys.map(({ bind }) => bind(change, rowId));
      const fault = keyFault(layout.keys, key, target.time);
      if (fault) throw fault;
      return { version: change.version, key, others: layout.others.map(({ bind }) => bind(change, rowId)) };
    },

    async write(entries) {
      const stored = await rows.read(entries, isUpsert ? guard : layout.others);
      const taken = new Set<string>();
      const steps = entries.map((entry, index) => {
        const [row, place] = [stored[index], rows.placeOf(entry.key)];
        const step = row ? (isUpsert ? upsert : append)(entry, row) : statements.insert(entry);
        if (typeof step === 'string' || step instanceof Error) return step;
        // In one batch, two writes of a row would be mixed. The second waits for the next round.
        if (taken.has(place)) return 'overtaken';
        taken.add(place);
        return writeOf(step, entry);
      });
      const verdicts = await transact(connection, steps.filter(isWrite));
      return steps.map((step) => (isWrite(step) ? (verdicts.get(step) as Verdict) : step));
    },

    compare: async (entries, options) =>
      (await rows.read(entries, layout.others)).map((row, index) =>
        rows.compare(row, at(entries, index), options),
      ),

    check: async () => (ready.stored ? undefined : createStatement(ready.table)),

    ...(isUpsert && {
      scanning: { placeOf: ({ key }) => rows.placeOf(key), list: (after) => rows.list(after) },
      async remove(entries) {
        const removals = (await rows.read(entries, [])).flatMap((row, index) =>
          row ? writeOf(statements.remove(rows.locate(at(entries, index), row)), at(entries, index)) : [],
        );
        const verdicts = await transact(connection, removals);
        const failure = [...verdicts.values()].find((verdict) => verdict !== 'written');
        if (failure) throw failure instanceof Error ? failure : CONTENDED;
      },
    }),
  };
}

function isWrite(step: Write | Verdict): step is Write {
  return typeof step === 'object' && !(step instanceof Error);
}
