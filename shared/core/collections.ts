/** The item at an index that the caller knows to exist. A miss is a broken invariant. */
export function at<Item>(items: ArrayLike<Item>, index: number): Item {
  const item = items[index];
  if (item === undefined) throw new RangeError(`No item at index ${index} of ${items.length}.`);
  return item;
}

export function getOrCreate<Key, Item>(
  map: { get(key: Key): NoInfer<Item> | undefined; set(key: Key, item: NoInfer<Item>): unknown },
  key: Key,
  create: () => Item,
): Item {
  let item = map.get(key);
  if (item === undefined) {
    item = create();
    map.set(key, item);
  }
  return item;
}

/** Groups in order of first appearance. `Map.groupBy` needs Node 21. */
export function groupBy<Item, Key>(items: Iterable<Item>, keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  let lastKey: Key | undefined;
  let group: Item[] | undefined;
  for (const item of items) {
    const key = keyOf(item);
    // Neighbours mostly share their key.
    if (!group || key !== lastKey) group = getOrCreate(groups, key, (): Item[] => []);
    group.push(item);
    lastKey = key;
  }
  return groups;
}

/** Of the items that share a key, the last stands in the place of the first. */
export function distinctBy<Item>(items: readonly Item[], keyOf: (item: Item) => unknown): Item[] {
  return [...new Map(items.map((item) => [keyOf(item), item])).values()];
}

export function chunks<Item>(items: readonly Item[], size: number): Item[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, index) =>
    items.slice(index * size, (index + 1) * size),
  );
}

/** `flat` and `flatMap` are many times slower than this for long lists. */
export function concatenated<Item>(lists: readonly (readonly Item[])[]): readonly Item[] {
  const filled = lists.filter((list) => list.length > 0);
  if (filled.length === 1) return at(filled, 0);
  const items: Item[] = [];
  for (const list of filled) for (const item of list) items.push(item);
  return items;
}

/** `filter` for a long list that mostly passes whole, and is then not copied. */
export function kept<Item>(items: readonly Item[], passes: (item: Item) => boolean): readonly Item[] {
  return items.every(passes) ? items : items.filter(passes);
}

/** The same function, which answers at once if it is asked the same again. Records mostly come in runs that are alike. */
export function lastResult<Given, Result>(compute: (given: Given) => Result): (given: Given) => Result {
  let last: { readonly given: Given; readonly result: Result } | undefined;
  return (given) => {
    if (!last || last.given !== given) last = { given, result: compute(given) };
    return last.result;
  };
}

/** The first index below `length` that passes a test, which all later ones pass too. `length` if none does. */
export function firstIndex(length: number, passes: (index: number) => boolean): number {
  let [low, high] = [0, length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (passes(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}
