import * as z from 'zod';

/** From each old name to the present one. Both are looked up in lower case. */
export type Renames = ReadonlyMap<string, string>;

const isOwnColumn = (name: string): boolean => !/(^|\.)ums_(id|ts|op|uid|active)_$/i.test(name);

export const renamesSchema = z
  .record(z.string().min(1), z.string().min(1))
  .refine((renames) => Object.entries(renames).flat().every(isOwnColumn), 'A system field cannot be renamed.')
  .refine(
    (renames) => Object.keys(renames).every((old) => !goesRound(renames, old)),
    'These renames lead back to a name that they began with. Map each old name to the present one, and leave that one out.',
  );

function goesRound(renames: Readonly<Record<string, string>>, old: string): boolean {
  const resolved = renamesOf(renames, old.includes('.') ? old.split('.')[0] : undefined);
  return [...resolved.values()].some((name) => resolved.has(name.toLowerCase()));
}

/** Those that hold for a table. A column that was renamed twice goes straight to its last name. */
export function renamesOf(declared: Readonly<Record<string, string>> = {}, table = ''): Renames {
  const prefix = `${table.toLowerCase()}.`;
  const entries = Object.entries(declared).map(([old, name]) => [old.toLowerCase(), name] as const);
  const own = entries.flatMap(([old, name]) =>
    old.startsWith(prefix) ? [[old.slice(prefix.length), name] as const] : [],
  );
  const steps = new Map([...entries.filter(([old]) => !old.includes('.')), ...own]);
  const last = (name: string, hops: number): string => {
    const next = steps.get(name.toLowerCase());
    return next === undefined || hops === 0 ? name : last(next, hops - 1);
  };
  return new Map([...steps.keys()].map((old) => [old, last(old, steps.size)]));
}

/** A list that has the new name already is from after the rename, so there the old name is another column's. */
export function renamedAmong(names: readonly string[], renames: Renames): string[] {
  const taken = new Set(names.map((name) => name.toLowerCase()));
  return names.map((name) => {
    const present = renames.get(name.toLowerCase());
    if (present === undefined || taken.has(present.toLowerCase())) return name;
    taken.add(present.toLowerCase());
    return present;
  });
}
