import { distance } from 'fastest-levenshtein';

/** A sentence to append to an error about an unknown name: the nearest valid one, if there is any. */
export function suggestion(name: string, validNames: Iterable<string>): string {
  let nearest: string | undefined;
  let nearestDistance = Number.POSITIVE_INFINITY;
  for (const candidate of validNames) {
    const candidateDistance = distance(name.toLowerCase(), candidate.toLowerCase());
    if (candidateDistance < nearestDistance) [nearest, nearestDistance] = [candidate, candidateDistance];
  }
  if (nearest === undefined) return '';
  const isLikelyTypo = nearestDistance <= Math.max(2, name.length / 2);
  return isLikelyTypo ? ` Did you mean "${nearest}"?` : ` The nearest valid name is "${nearest}".`;
}
