/** Names of topics and tables in which `*` stands for any text. They match ignoring case. */

export function isPattern(text: string | undefined): text is `${string}*${string}` {
  return text?.includes('*') ?? false;
}

/** A star in the text is matched only by one in the pattern, so this also says whether one pattern covers another. */
export function matchesPattern(pattern: string, text: string): boolean {
  const [first = '', ...rest] = pattern.toLowerCase().split('*');
  const [last, lower] = [rest.pop(), text.toLowerCase()];
  if (last === undefined) return lower === first;
  let position = first.length;
  for (const piece of rest) {
    const found = lower.indexOf(piece, position);
    if (found < 0) return false;
    position = found + piece.length;
  }
  return lower.startsWith(first) && lower.endsWith(last) && position <= lower.length - last.length;
}

/** Whether some name matches both. */
export function mayOverlap(left: string, right: string): boolean {
  if (!isPattern(left)) return matchesPattern(right, left);
  if (!isPattern(right)) return matchesPattern(left, right);
  const [own = [], other = []] = [left, right].map((pattern) => pattern.toLowerCase().split('*'));
  const [start = '', otherStart = '', end = '', otherEnd = ''] = [own[0], other[0], own.at(-1), other.at(-1)];
  return (
    (start.startsWith(otherStart) || otherStart.startsWith(start)) &&
    (end.endsWith(otherEnd) || otherEnd.endsWith(end))
  );
}

/** `pattern` is `table`, `database.table` or `database.schema.table`. `path` goes from the database down to the table. */
export function matchesTable(pattern: string, path: readonly string[]): boolean {
  const parts = pattern.split('.');
  const fits = (index: number, name: string | undefined): boolean =>
    name !== undefined && matchesPattern(parts.at(index) ?? '', name);
  if (!fits(-1, path.at(-1))) return false;
  // Of two parts, the first may be the database or the schema.
  if (parts.length === 2) return path.slice(0, -1).some((name) => fits(0, name));
  return parts.length === 1 || parts.every((_, index) => fits(index, path[index]));
}
