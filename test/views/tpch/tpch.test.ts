import { expect, it } from 'vitest';
import { MemoryTable } from '../../../cli/testing/memory-table.ts';
import { systemClock } from '../../../shared/core/ports.ts';
import { memoryState } from '../../../shared/stores/memory-state.ts';
import { sparkAnswers } from './answers.ts';
import { QUERIES } from './queries.ts';
import { expectSparksAnswers } from './run-view.ts';

it('each of the 22 queries has an answer with rows and no null, which every stage changes', () => {
  expect(QUERIES).toHaveLength(22);
  for (const { name } of QUERIES) {
    const answers = sparkAnswers(name).map(({ rows }) => rows);
    expect(answers, name).not.toContainEqual([]);
    expect(answers.flat(2), name).not.toContain(null);
    expect(new Set(answers.map(String)).size, name).toBe(3);
  }
});

it.each(QUERIES)("$name as a view has Spark's answer after each stage", (query) => {
  const [table, state] = [new MemoryTable(), memoryState(systemClock)];
  return expectSparksAnswers(query, {
    name: query.name,
    // A sink in the state's database would have to be in its transaction.
    state: 'postgresql.dw.state',
    store: { viewState: () => state, sink: (target) => table.sink(target) },
    liveRows: (columns) => table.liveRows.map((cells) => columns.map((column) => cells.get(column).text)),
  });
});
