import alasql from 'alasql';
import { at } from '../../core/collections.ts';

/**
 * The only place that talks to alasql. It filters, joins and groups, and every statement that it sees is
 * a constant in this file: names, literals and expressions reach it only as our own typed functions and
 * canonical keys. That matters, because alasql's own SQL rounds numbers, runs JavaScript and reads files.
 */

type Statement = (parameters: unknown[]) => unknown;
type Callback = (...args: unknown[]) => unknown;

// Its published types leave out `compile`.
const engine = alasql as unknown as { compile(sql: string): Statement; fn: Record<string, unknown> };

engine.fn.wormhole_apply = (callback: Callback, first: unknown, second: unknown) => callback(first, second);

/** A compiled statement holds its state while it runs, and a subquery runs inside another's filter. */
function statement<Result>(sql: string): (...parameters: unknown[]) => Result {
  const idle: Statement[] = [];
  return (...parameters) => {
    const compiled = idle.pop() ?? engine.compile(sql);
    const result = compiled(parameters) as Result;
    // It keeps its last input and result, and a batch that outlives itself doubles the garbage collector's work.
    compiled(parameters.map((parameter) => (Array.isArray(parameter) ? [] : undefined)));
    idle.push(compiled);
    return result;
  };
}

const filter = statement<unknown[]>('SELECT COLUMN _ FROM $0 WHERE wormhole_apply($1, _)');

const join = statement<{ l: number; r: number }[]>(
  'SELECT l.i AS l, r.i AS r FROM $0 AS l JOIN $1 AS r ON l.k = r.k WHERE wormhole_apply($2, l.i, r.i)',
);

const group = statement<number[][]>('SELECT COLUMN ARRAY(i) FROM $0 GROUP BY k');

export function filterRows<Row extends object>(rows: readonly Row[], passes: (row: Row) => boolean): Row[] {
  return filter(rows, passes) as Row[];
}

/** The pairs of positions whose keys are equal and that pass a further test. A null key meets nothing. */
export function joinKeys(
  left: readonly (string | null)[],
  right: readonly (string | null)[],
  passes: (leftIndex: number, rightIndex: number) => boolean,
): { readonly l: number; readonly r: number }[] {
  const [leftTable, rightTable] = [keyTable(left), keyTable(right)];
  return leftTable.length > 0 && rightTable.length > 0 ? join(leftTable, rightTable, passes) : [];
}

/** Groups items whose keys are equal, in order of first appearance. An item with a null key is left out. */
export function groupByKey<Item>(items: readonly Item[], keyOf: (item: Item) => string | null): Item[][] {
  const table = keyTable(items.map(keyOf));
  return table.length > 0 ? group(table).map((indexes) => indexes.map((index) => at(items, index))) : [];
}

function keyTable(keys: readonly (string | null)[]): { i: number; k: string }[] {
  // alasql indexes keys in plain objects, where the prefix keeps them clear of names like __proto__.
  return keys.flatMap((key, i) => (key === null ? [] : { i, k: `#${key}` }));
}
