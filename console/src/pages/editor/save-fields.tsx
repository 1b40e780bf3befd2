import { Button, NativeSelect, TextInput } from '@mantine/core';
import type { ReactNode } from 'react';
import { ApiError } from '../../api/client.ts';
import { useList } from '../../api/queries.ts';
import type { Preview } from '../../api/types.ts';
import { Problem } from '../../components/states.tsx';
import type { Draft } from './draft.ts';
import { Refused } from './refused.tsx';
import type { Insistence } from './save.ts';

/** What belongs to no one step. */
export function Faults({ preview }: { preview: Preview | undefined }): ReactNode {
  const messages = [
    ...(preview?.errors.flatMap(({ step, message }) => (step ? [] : message)) ?? []),
    ...(preview?.deadLetters.map(
      ({ message, reason }) => `Message ${message + 1} would be a dead letter. ${reason}`,
    ) ?? []),
    ...(preview?.cautions.map(({ reason }) => reason) ?? []),
  ];
  return [...new Set(messages)].slice(0, 5).map((message) => <Problem key={message} error={{ message }} />);
}

export function SaveError({
  project,
  error,
  insist,
}: {
  project: string;
  error: Error | null;
  insist: (how: Insistence) => void;
}): ReactNode {
  const isStale = error instanceof ApiError && error.code === 'STALE_VERSION';
  const canForce = error instanceof ApiError && error.problems.some((problem) => problem.canForce);
  if (!isStale && !canForce) return <Refused project={project} error={error} />;
  return (
    <Problem error={error}>
      <Button variant="default" onClick={() => insist(isStale ? { overwrite: true } : { force: true })}>
        {isStale ? 'Save mine over theirs' : 'Save all the same'}
      </Button>
    </Problem>
  );
}

export function Placement({
  flow,
  isNew,
  onChange,
}: {
  flow: Draft['flow'];
  isNew: boolean;
  onChange: (flow: Draft['flow']) => void;
}): ReactNode {
  const stream = String(flow.stream ?? 'main');
  const streams = [
    ...new Set([stream, ...(useList<{ name: string }>('/streams').data?.map(({ name }) => name) ?? [])]),
  ];
  const filtered = [
    { value: 'drop', label: 'Are dropped' },
    { value: 'delete', label: 'Are deleted from the sink' },
  ];
  return (
    <>
      <TextInput
        label="Name"
        disabled={!isNew}
        value={flow.name}
        onChange={({ target }) => onChange({ ...flow, name: target.value.trim() })}
      />
      <NativeSelect
        label="Stream"
        data={streams}
        value={stream}
        onChange={({ target }) => onChange({ ...flow, stream: target.value })}
      />
      <NativeSelect
        label="Filtered rows"
        data={filtered}
        value={String(flow.onFiltered ?? 'drop')}
        onChange={({ target }) => onChange({ ...flow, onFiltered: target.value })}
      />
    </>
  );
}
