import * as z from 'zod';
import { settings } from '../spec/fields.ts';

export const pageQuery = settings({
  limit: z.coerce.number().int().min(1).max(200).default(50).describe('The most items to return.'),
  after: z.string().optional().describe('The "next" of the page before.'),
});

type PageQuery = z.output<typeof pageQuery>;

export interface Page<Item> {
  readonly items: Item[];
  readonly next?: string;
}

export function pageSchema(item: z.ZodType): z.ZodObject {
  return z.object({ items: z.array(item), next: z.string().optional().describe('Absent on the last page.') });
}

/** The cursor is a name, not a position, so items that come and go meanwhile shift nothing. */
export function pageOf<Item extends { readonly name: string }>(
  items: readonly Item[],
  { limit, after }: PageQuery,
  order: 'ascending' | 'descending' = 'ascending',
): Page<Item> {
  const follows = (name: string, other: string): boolean =>
    order === 'ascending' ? name > other : name < other;
  const rest = items
    .filter(({ name }) => after === undefined || follows(name, after))
    .sort((left, right) => (follows(left.name, right.name) ? 1 : -1));
  return { items: rest.slice(0, limit), next: rest.length > limit ? rest[limit - 1]?.name : undefined };
}
