import { RowError } from '../../core/errors.ts';
import { LIMITS } from '../limits.ts';

export function editDistance(left: string, right: string): number {
  const [first, second] = [codePoints(left), codePoints(right)];
  if (first.length * second.length > LIMITS.characterPairs)
    throw new RowError(
      'TOO_LONG',
      `levenshtein would compare over ${LIMITS.characterPairs} pairs of characters. Shorten the texts with left().`,
    );
  // One row of the table of distances, which is overwritten from the left.
  const distances = second.map((_, column) => column + 1);
  let last = second.length;
  for (let row = 0; row < first.length; row++) {
    let diagonal = row;
    last = row + 1;
    for (let column = 0; column < second.length; column++) {
      const above = distances[column] as number;
      last = Math.min(diagonal + Number(first[row] !== second[column]), above + 1, last + 1);
      distances[column] = last;
      diagonal = above;
    }
  }
  return last;
}

function codePoints(text: string): Int32Array {
  return Int32Array.from([...text], (character) => character.codePointAt(0) as number);
}
