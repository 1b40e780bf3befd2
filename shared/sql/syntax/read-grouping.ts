import { SqlError } from '../errors.ts';
import { LIMITS } from '../limits.ts';
import type { Node, Select } from './ast.ts';
import type { Tree, TreeReader } from './tree.ts';

/** Each grouping is a list of keys, which are positions in the select's `groupBy`. */
type Groupings = readonly (readonly number[])[];

/** Reads `group by`, and spells out `rollup` and `cube` as the grouping sets that they stand for. */
export function readGroupBy(
  reader: TreeReader,
  tree: Tree,
  read: (tree: Tree) => Node,
): Pick<Select, 'groupBy' | 'groupingSets'> {
  if (tree.All) return tree.All.length === 0 ? { groupBy: 'all' } : reader.refuse('group by all with', tree);
  const [keys, [modifier, another]] = tree.Expressions;
  if (another) reader.refuse('a second modifier of group by', keys);
  const items: Tree[] = modifier ? [withModifier(reader, keys, modifier)] : keys;
  if (!items.some((item) => item.Rollup ?? item.Cube ?? item.GroupingSets))
    return { groupBy: items.map(read) };

  // In `group by a, b grouping sets (...)`, the keys that come first give grouping_id its order.
  const groupBy: Node[] = modifier?.GroupingSets ? keys.map(read) : [];
  const positionOf = (key: Tree): number => {
    if (groupBy.length < LIMITS.groupingKeys) return groupBy.push(read(key)) - 1;
    throw new SqlError(`The groupings name more than ${LIMITS.groupingKeys} keys.`, reader.position(key));
  };
  const positions = (lists: Tree[][]): Groupings => lists.map((list) => list.map(positionOf));
  const factors = items.flatMap((item): Groupings[] => {
    if (item.Rollup) return [rollup(positions(item.Rollup))];
    if (item.Cube) return positions(item.Cube).map((list) => [list, []]);
    return [positions(item.GroupingSets ?? [[item]])];
  });
  if (factors.reduce((count, factor) => count * factor.length, 1) > LIMITS.groupingSets)
    throw new SqlError(`"group by" makes more than ${LIMITS.groupingSets} groupings.`, reader.position(keys));
  return { groupBy, groupingSets: factors.reduce(product) };
}

/** `group by a, b with rollup` is `group by rollup(a, b)`. */
function withModifier(reader: TreeReader, keys: readonly Tree[], modifier: Tree): Tree {
  if (modifier === 'Rollup' || modifier === 'Cube') return { [modifier]: keys.map((key) => [key]) };
  return modifier.GroupingSets ?? reader.refuse(`group by with ${reader.variant(modifier)[0]}`, keys);
}

function rollup(lists: Groupings): Groupings {
  return [...lists.map((_, dropped) => lists.slice(0, lists.length - dropped).flat()), []];
}

function product(left: Groupings, right: Groupings): Groupings {
  return left.flatMap((first) => right.map((second) => [...first, ...second]));
}
