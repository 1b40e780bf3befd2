import * as z from 'zod';
import { list, settings } from './fields.ts';

const columns = list(
  z
    .string()
    .min(1)
    .refine((name) => !/(^|\.)ums_(id|ts|op)_$/i.test(name), 'A system field cannot be masked.'),
).optional();

const salt = z.string().min(16, 'Use at least 16 random characters.');

export const maskSchema = settings({
  drop: columns.describe('Columns to leave out, each as column or as table.column.'),
  hash: columns.describe('Columns whose values are replaced by their hashes, named in the same way.'),
  salt: salt
    .optional()
    .describe('The key of the hashes. Without one, whoever guesses a value can confirm it.'),
  earlierSalts: list(salt)
    .optional()
    .describe(
      'The salts that it has had before, so that a trace or an erasure finds what was hashed with them.',
    ),
}).refine(
  ({ drop = [], hash = [] }) => drop.length + hash.length > 0,
  'List some columns in "drop" or "hash".',
);

export type MaskSettings = z.output<typeof maskSchema>;

/** Each salt with which a value may have been hashed, beginning with the present one. */
export function saltsOf({ salt, earlierSalts = [] }: MaskSettings): (string | undefined)[] {
  return [...new Set([salt, ...earlierSalts, undefined])];
}

/** What the mask may have been before: with any of its salts, and keeping or hashing the columns that it drops now. */
export function earlierMasks(mask: MaskSettings): MaskSettings[] {
  const { hash = [], drop = [] } = mask;
  const lists = [hash, drop.length > 0 ? [...hash, ...drop] : []].filter((names) => names.length > 0);
  return lists.flatMap((names) => saltsOf(mask).map((salt) => ({ hash: names, salt })));
}
