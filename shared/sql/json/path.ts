import { type Json, plainText, writeJson } from './tree.ts';

/** A key, an index, or `[*]`. */
export type PathStep = string | number | typeof EVERY;

const EVERY = Symbol('every element');

/** How a match is written: bare at the top, in quotes below a wildcard, or with its arrays opened up. */
type Style = 'bare' | 'quoted' | 'flat';

/** Undefined for a path that Spark does not read, which then gives null. */
export function readPath(path: string): PathStep[] | undefined {
  const pattern = /\[(\*)\]|\[(\d+)\]|\.([^.[]+)|\['([^']+)'\]/y;
  const steps: PathStep[] = [];
  pattern.lastIndex = 1;
  while (pattern.lastIndex < path.length) {
    const [whole, every, index, dotted, quoted] = pattern.exec(path) ?? [];
    if (whole === undefined || dotted === '*' || quoted === '*') return undefined;
    steps.push(every ? EVERY : index ? Number(index) : (dotted ?? quoted ?? '').trimStart());
  }
  return path.startsWith('$') ? steps : undefined;
}

export function followPath(json: Json, path: readonly PathStep[]): string | null {
  const { texts, isFound } = follow(json, path, 'bare');
  return isFound ? texts.join() : null;
}

interface Matches {
  readonly texts: readonly string[];
  readonly isFound: boolean;
}

const NONE: Matches = { texts: [], isFound: false };

function follow(json: Json, [step, ...rest]: readonly PathStep[], style: Style): Matches {
  if (step === undefined) {
    if (style === 'flat' && json.kind === 'array')
      return merge(json.items.map((item) => follow(item, [], style)));
    return { texts: [style === 'bare' ? plainText(json) : writeJson(json)], isFound: true };
  }
  if (typeof step === 'string') {
    const values =
      json.kind === 'object'
        ? json.entries.filter(([key, value]) => key === step && value.kind !== 'null')
        : [];
    return values.map(([, value]) => follow(value, rest, style)).find(({ isFound }) => isFound) ?? NONE;
  }
  if (json.kind !== 'array') return NONE;
  if (step === EVERY) return followEvery(json.items, rest, style);
  const item = json.items[step];
  return item ? follow(item, rest, rest[0] === EVERY ? 'quoted' : style) : NONE;
}

function followEvery(items: readonly Json[], rest: readonly PathStep[], style: Style): Matches {
  const isDouble = rest[0] === EVERY;
  const each = items.map((item) =>
    isDouble ? follow(item, rest.slice(1), 'flat') : follow(item, rest, style === 'flat' ? style : 'quoted'),
  );
  const merged = merge(each);
  const inBrackets = { texts: [`[${merged.texts.join()}]`], isFound: merged.isFound };
  if (isDouble || style === 'quoted') return inBrackets;
  // As in Hive, a wildcard that finds one match gives it without brackets.
  return each.filter(({ isFound }) => isFound).length > 1 ? inBrackets : merged.isFound ? merged : NONE;
}

function merge(all: readonly Matches[]): Matches {
  return { texts: all.flatMap(({ texts }) => texts), isFound: all.some(({ isFound }) => isFound) };
}
