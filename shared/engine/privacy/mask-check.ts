import { distance } from 'fastest-levenshtein';
import type { Caution } from '../../core/changes/cautions.ts';
import { namesOneTable, namespaceOf } from '../../core/namespace.ts';
import { renamesOf } from '../../spec/renames.ts';
import type { Source } from '../../spec/source.ts';

/** A new row, as its producer sent it. */
export interface NewRow {
  /** In lower case, as the columns are. */
  readonly table: string;
  readonly columns: readonly string[];
  /** It may leave out its nulls. */
  readonly isSparse: boolean;
}

/** A misspelt name masks nothing. One that is for many tables is missing from most, so only a near miss tells. */
export function misspeltIn(
  { mask, renames, namespace }: Source,
  { table, columns, isSparse }: NewRow,
): Caution[] {
  const listed = [...(mask?.drop ?? []), ...(mask?.hash ?? [])].map((name) => name.toLowerCase());
  const renamed = [...renamesOf(renames, table)].flat().map((name) => name.toLowerCase());
  const spellingsOf = (column: string): string[] => [column, `${table}.${column}`];
  const known = new Set([...columns, ...renamed].flatMap(spellingsOf));
  const unmasked = columns
    .map(spellingsOf)
    .filter((names) => !names.some((name) => listed.includes(name)))
    .flat();
  const mustBeHere = (name: string): boolean =>
    !isSparse && (name.startsWith(`${table}.`) || namesOneTable(namespaceOf(namespace)));
  const isNearMiss = (name: string): boolean =>
    unmasked.some((other) => distance(name, other) <= Math.min(Math.floor(name.length / 4), 2));
  return listed
    .filter((name) => !known.has(name) && (mustBeHere(name) || isNearMiss(name)))
    .map((name): Caution => `NOT_MASKED:${name}`);
}
