import { MemoryTable } from '../../cli/testing/memory-table.ts';
import { defineFlows } from '../../shared/control/manifest/define-flows.ts';
import { manifestSchema } from '../../shared/control/manifest/schema.ts';
import { systemClock } from '../../shared/core/ports.ts';
import { memoryState } from '../../shared/stores/memory-state.ts';
import { newWriter } from './writer.ts';

/** One view whose state and sink are in memory, with a clock that the test sets. `parts` are the manifest's others. */
export function memoryView({ keys, ...settings }, parts = {}) {
  const [state, table, letters] = [memoryState(systemClock), new MemoryTable(), []];
  const tables = new Set();
  const noting = (access, work) =>
    state(access, (own) => work({ ...own, table: (layout) => tables.add(layout.name) && own.table(layout) }));
  const world = {
    state: () => noting,
    farSink: table,
    time: { nowMs: Date.UTC(2027, 0) },
    onDeadLetter: (letter) => letters.push(letter),
  };
  const definitionWith = (edit) => {
    // A sink in the state's database would have to be in its transaction.
    const flow = {
      name: 'view',
      kind: 'view',
      state: 'postgresql.dw.state',
      sink: { namespace: 'postgresql.dw.postgres.view', keys },
      ...settings,
      ...edit,
    };
    const instances = [{ system: 'postgresql', name: 'dw', url: 'postgres://postgres@127.0.0.1' }];
    return defineFlows(manifestSchema.parse({ project: 'shop', instances, ...parts, flows: [flow] }))[0];
  };
  return {
    time: world.time,
    letters,
    writer: (edit, crashesAt) => newWriter(definitionWith(edit), world, crashesAt),
    rows: (columns) => table.liveRows.map((cells) => columns.map((column) => cells.get(column).text)).sort(),
    /** In all of the state's tables. */
    storedRows: () =>
      state('read', async (transaction) => {
        const isCurrent = (name) =>
          !/^g\d/.test(name) || name.startsWith(JSON.parse(transaction.head).serving.prefix);
        const pages = await Promise.all(
          [...tables]
            .filter(isCurrent)
            .map((name) => transaction.table({ name }).scan('', Number.MAX_SAFE_INTEGER)),
        );
        return pages.flat().length;
      }),
    head: () => state('read', async ({ head }) => JSON.parse(head)),
  };
}
