import { Stack, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import type { PreviewTable } from '../../api/types.ts';
import { RowsTable } from '../../components/tables.tsx';

export function Tables({
  tables = [],
  label,
  empty,
}: {
  tables?: readonly PreviewTable[];
  label: string;
  empty: string;
}): ReactNode {
  if (tables.length === 0)
    return (
      <Text c="dimmed" size="xs" p="xs">
        {empty}
      </Text>
    );
  return (
    <Stack gap="xs">
      {[...tables.entries()].map(([index, table]) => (
        <RowsTable key={index} table={table} label={label} />
      ))}
    </Stack>
  );
}
