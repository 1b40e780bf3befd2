import { seededRandom } from '../../support/random.ts';
import { TABLES } from './tables.ts';

/** With this seed, no answer is empty and every stage changes each of them. */
const SEED = 6;

const numbersBelow = (count) => [...Array(count).keys()];

/** The load and then two rounds of changes. Each stage has its `changes` in order, and the `tables` that they leave. */
export function stages() {
  const random = seededRandom(SEED);
  const live = Object.fromEntries(Object.keys(TABLES).map((table) => [table, new Map()]));
  let version = 0;
  const stageOf = (numbersOf) => ({
    changes: Object.keys(TABLES).flatMap((table) =>
      numbersOf(TABLES[table]).map((number) => ({
        table,
        version: ++version,
        ...change(TABLES[table], live[table], number, random),
      })),
    ),
    tables: Object.fromEntries(Object.entries(live).map(([table, rows]) => [table, [...rows.values()]])),
  });
  // Numbers past the load's are new rows.
  const someNumbers = ({ rows, changes }) => numbersBelow(changes).map(() => random.below(rows * 1.1));
  return [({ rows }) => numbersBelow(rows), someNumbers, someNumbers].map(stageOf);
}

/** An update gives new values to about half of the columns, among them those that joins use. */
function change({ key, values }, rows, number, random) {
  const before = rows.get(number);
  if (before && random.chance(0.2)) {
    rows.delete(number);
    return { operation: 'd', row: before };
  }
  const changed = Object.entries(values(random, number)).filter(() => !before || random.chance(0.5));
  rows.set(number, { ...key(number), ...before, ...Object.fromEntries(changed) });
  return { operation: before ? 'u' : 'i', row: rows.get(number) };
}
