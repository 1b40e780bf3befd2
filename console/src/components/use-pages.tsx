import { Pagination } from '@mantine/core';
import { type ReactNode, useState } from 'react';

/** One page of the items, and the control that chooses it if there are several. */
export function usePages<Item>(
  items: readonly Item[],
  size: number,
): { shown: Item[]; pagination: ReactNode } {
  const [wanted, setPage] = useState(1);
  const pages = Math.ceil(items.length / size);
  const page = Math.min(wanted, pages);
  return {
    shown: items.slice((page - 1) * size, page * size),
    pagination: pages > 1 && (
      <Pagination total={pages} value={page} onChange={setPage} withControls={false} />
    ),
  };
}
