import { InvalidExpression } from '../../core/errors.ts';

/** A run of one letter, such as `yyyy`; literal text; or a section in square brackets, which may be absent. */
export type PatternPart =
  | { readonly letter: string; readonly count: number }
  | { readonly text: string }
  | { readonly optional: readonly PatternPart[] };

/** How many times each supported letter may be repeated. */
const MAX_COUNTS = new Map(
  Object.entries({
    y: 6,
    M: 4,
    L: 4,
    d: 2,
    D: 3,
    E: 4,
    Q: 4,
    q: 4,
    a: 1,
    H: 2,
    h: 2,
    K: 2,
    k: 2,
    m: 2,
    s: 2,
    S: 9,
    G: 4,
    F: 1,
    X: 5,
    x: 5,
    Z: 5,
    O: 4,
    V: 2,
    z: 4,
  }),
);

const HINTS = new Map([
  ['Y', ' Write the year as yyyy.'],
  ['w', ' Use weekofyear.'],
  ['u', ' Use dayofweek, or E for the name.'],
]);

const MAX_PATTERN_LENGTH = 200;

/** Reads one of Spark's datetime patterns. */
export function readPattern(pattern: string): PatternPart[] {
  if (pattern.length > MAX_PATTERN_LENGTH)
    throw new InvalidExpression(`A date pattern has at most ${MAX_PATTERN_LENGTH} characters.`);
  const sections: PatternPart[][] = [[]];
  for (const [piece, letter] of pattern.matchAll(/([a-zA-Z])\1*|'(?:[^']|'')*'|./gsu)) {
    const current = sections.at(-1) as PatternPart[];
    if (piece === '[') {
      const optional: PatternPart[] = [];
      current.push({ optional });
      sections.push(optional);
    } else if (piece === ']' && sections.length > 1) {
      sections.pop();
    } else {
      current.push(letter ? field(letter, piece.length) : { text: literalText(piece) });
    }
  }
  return sections[0] as PatternPart[];
}

function field(letter: string, count: number): PatternPart {
  if (count <= (MAX_COUNTS.get(letter) ?? 0) && !['V', 'OO', 'OOO'].includes(letter.repeat(count)))
    return { letter, count };
  const hint = HINTS.get(letter) ?? " Put letters that stand for themselves in quotes, as in 'T'.";
  throw new InvalidExpression(`"${letter.repeat(count)}" is not supported in a date pattern.${hint}`);
}

function literalText(piece: string): string {
  if (/^['{}#\]]$/.test(piece))
    throw new InvalidExpression(`A date pattern cannot have a bare ${piece}. Put it in quotes.`);
  if (!piece.startsWith("'")) return piece;
  return piece === "''" ? "'" : piece.slice(1, -1).replaceAll("''", "'");
}
