import { Button, Checkbox, Group, NativeSelect, TextInput } from '@mantine/core';
import type { ReactNode } from 'react';
import { useLocation } from 'wouter';
import { change, type Insistence } from '../../api/changes.ts';
import { path } from '../../api/client.ts';
import { useAction, useList } from '../../api/queries.ts';
import type { Manifest, Preview } from '../../api/types.ts';
import { Panel } from '../../components/layout.tsx';
import { Refused } from '../../components/refused.tsx';
import { Problem } from '../../components/states.tsx';
import { type Edits, hasSink, hasSource, lackingBackup, missingOfSink } from './draft.ts';
import type { Sample } from './samples.ts';
import type { Work } from './use-work.ts';

interface Saving {
  readonly manifest: Manifest;
  readonly work: Work;
  readonly edits: Edits;
  readonly samples?: readonly Sample[];
}

/** Gives the function that saves and then goes to `page`, and the API's refusal to show. */
export function useSave(
  { manifest: { project }, work, edits, samples }: Saving,
  page: string,
): { save(): void; isPending: boolean; refusal: ReactNode } {
  const [, navigate] = useLocation();
  const action = useAction(({ how, sent }: { how: Insistence; sent: Edits }) =>
    change('POST', path`/projects/${project}/edits`, how, {
      body: { ...sent, overwrite: how.overwrite, messages: samples?.length ? samples : undefined },
      isShared: sent.sources.length > 0,
    }).then(work.forget),
  );
  const submit = (how: Insistence): void =>
    action.mutate({ how, sent: edits }, { onSuccess: () => navigate(page) });
  // What the user was told, and chose to overrule, was about the draft as it then stood.
  const isCurrent = JSON.stringify(action.variables?.sent) === JSON.stringify(edits);
  const refusal = isCurrent && (
    <Refused
      project={project}
      error={action.error}
      canOverwrite
      insist={(how) => submit({ ...action.variables?.how, ...how })}
    />
  );
  return { save: () => submit({}), isPending: action.isPending, refusal };
}

interface Props extends Saving {
  readonly noun: string;
  readonly preview?: Preview;
  /** The tab of the Flow's page that comes next. */
  readonly tab?: string;
  /** More settings. */
  readonly children?: ReactNode;
}

export function SavePanel({ noun, preview, tab = '', children, ...saving }: Props): ReactNode {
  const { manifest, work } = saving;
  const { flow, before, wantsBackup, inputs } = work.draft;
  const { save, isPending, refusal } = useSave(
    saving,
    path`/projects/${manifest.project}/flows/${flow.name}` + tab,
  );
  const verb = before ? 'Save' : 'Start';
  const missing = [
    !hasSource(work.draft) && (inputs ? 'inputs, each with a source and a name of its own' : 'a source'),
    flow.sql === '' && 'a query',
    !hasSink(work.draft) && missingOfSink(work.draft),
    !flow.name && 'a name',
  ].filter(Boolean);
  const stream = String(flow.stream ?? 'main');
  const streams =
    useList<{ name: string }>('/streams', { refetchInterval: false }).data?.map(({ name }) => name) ?? [];
  return (
    <Panel title={verb} note={missing.length > 0 && `It still needs ${missing.join(', ')}`}>
      <Faults preview={preview} />
      {refusal}
      <Group align="end">
        <TextInput
          label="Name"
          disabled={Boolean(before)}
          value={flow.name}
          onChange={({ target }) => work.edit({ flow: { ...flow, name: target.value.trim() } })}
        />
        <NativeSelect
          label="Stream"
          data={[...new Set([stream, ...streams])]}
          value={stream}
          onChange={({ target }) => work.edit({ flow: { ...flow, stream: target.value } })}
        />
        {children}
        {lackingBackup(work.draft, manifest).length > 0 && (
          <Checkbox
            mb={7}
            label="Back up its messages, for Jobs"
            checked={wantsBackup}
            onChange={({ target }) => work.edit({ wantsBackup: target.checked })}
          />
        )}
        <Button ml="auto" disabled={missing.length > 0} loading={isPending} onClick={save}>
          {verb} the {noun}
        </Button>
      </Group>
    </Panel>
  );
}

/** What belongs to no one step. */
export function Faults({ preview }: { preview: Preview | undefined }): ReactNode {
  const messages = [
    ...(preview?.errors.flatMap(({ step, message }) => (step ? [] : message)) ?? []),
    ...(preview?.cautions.map(({ reason }) => reason) ?? []),
    ...(preview?.deadLetters.map(
      ({ message, reason }) => `Message ${message + 1} would be a dead letter. ${reason}`,
    ) ?? []),
  ];
  return [...new Set(messages)].slice(0, 5).map((message) => <Problem key={message} error={{ message }} />);
}
