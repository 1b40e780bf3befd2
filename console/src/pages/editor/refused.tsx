import { Button } from '@mantine/core';
import type { ReactNode } from 'react';
import { ApiError, call, path } from '../../api/client.ts';
import { useAction, useMe } from '../../api/queries.ts';
import type { EntryView } from '../../api/types.ts';
import { Problem } from '../../components/states.tsx';

/** An error. If grants would mend it, an admin can give them on the spot. */
export function Refused({ project, error }: { project: string; error: Error | null | undefined }): ReactNode {
  const needs = error instanceof ApiError ? error.problems.flatMap((problem) => problem.needs ?? []) : [];
  const isAdmin = useMe().data?.role === 'admin';
  const grant = useAction(async () => {
    const route = path`/projects/${project}`;
    const { value, version } = await call<EntryView<'project'>>('GET', route);
    for (const { list, grant: pattern } of needs)
      value.grants[list] = [...(value.grants[list] ?? []), pattern];
    return call('PUT', route, { body: value, version });
  });
  return (
    <Problem error={error && { message: plainly((grant.error ?? error).message, isAdmin) }}>
      {isAdmin && needs.length > 0 && (
        <Button variant="default" loading={grant.isPending} onClick={() => grant.mutate()}>
          Grant it
        </Button>
      )}
    </Problem>
  );
}

/** The error stands beside its field here, so it needs no path. */
function plainly(message: string, isAdmin: boolean): string {
  const text = message.replace(/^(flow\.)?steps\[\d+\]\.(lookup\.)?/gm, '').replace(/^flow\./gm, '');
  return isAdmin ? text.replaceAll(' Ask an admin.', '') : text;
}
