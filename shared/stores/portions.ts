export interface Room<Item> {
  readonly maxItems?: number;
  readonly maxSize: number;
  sizeOf(item: Item): number;
}

/** Cuts items, in their order, into portions that each fit one request. One that is too large goes alone. */
export function inPortions<Item>(
  items: readonly Item[],
  { maxItems = Number.POSITIVE_INFINITY, maxSize, sizeOf }: Room<Item>,
): Item[][] {
  const portions: Item[][] = [];
  let filled = 0;
  for (const item of items) {
    const [last, size] = [portions.at(-1), sizeOf(item)];
    const fits = last && last.length < maxItems && filled + size <= maxSize;
    if (fits) last.push(item);
    else portions.push([item]);
    filled = fits ? filled + size : size;
  }
  return portions;
}
