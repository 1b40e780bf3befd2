import {
  Button,
  Checkbox,
  Code,
  CopyButton,
  Group,
  Modal,
  NativeSelect,
  Stack,
  Text,
  TextInput,
} from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import { type ReactNode, useEffect, useState } from 'react';
import { useLocation } from 'wouter';
import { ApiError, call, path } from '../../api/client.ts';
import { useAction, useList, useManifest } from '../../api/queries.ts';
import type { EntryView, Manifest, Preview } from '../../api/types.ts';
import { DialogButton } from '../../components/dialogs.tsx';
import { PageFrame, Panel } from '../../components/layout.tsx';
import { Loaded, Problem } from '../../components/states.tsx';
import { type Draft, draftOf, hasSink, isNamespace, yamlOf } from './draft.ts';
import { Refused } from './refused.tsx';
import { messagesIn, offeredSample, offerSample } from './samples.ts';
import { saveDraft } from './save.ts';
import { SinkPanel } from './sink.tsx';
import { SourcePanel } from './source.tsx';
import { Steps } from './steps.tsx';
import { usePreview } from './use-preview.ts';

export default function Editor({ project, flow }: { project: string; flow?: string }): ReactNode {
  // Read once, and anew: saving a remembered copy that is older than the Flow would be refused.
  const saved = useQuery({
    queryKey: ['editing', project, flow],
    queryFn: () => call<EntryView<'flow'>>('GET', path`/projects/${project}/flows/${flow ?? ''}`),
    enabled: flow !== undefined,
    staleTime: 'static',
    gcTime: 0,
  });
  return (
    <Loaded query={useManifest(project)}>
      {(manifest) =>
        flow ? (
          <Loaded query={saved}>{(entry) => <Form manifest={manifest} saved={entry} />}</Loaded>
        ) : (
          <Form manifest={manifest} />
        )
      }
    </Loaded>
  );
}

function Form({ manifest, saved }: { manifest: Manifest; saved?: EntryView<'flow'> }): ReactNode {
  const { project } = manifest;
  const [{ first, version, offered }] = useState(() => ({
    first: draftOf(saved),
    version: saved?.version,
    offered: offeredSample(),
  }));
  const [draft, setDraft] = useState(first);
  const [pasted, setPasted] = useState(offered?.value ?? '');
  const [wantsBackup, setWantsBackup] = useState(true);
  const [, navigate] = useLocation();
  useEffect(() => offerSample(undefined), []);
  useLeaveWarning(draft !== first);

  const edit = (changes: Partial<Draft>): void => setDraft((own) => ({ ...own, ...changes }));
  const live = usePreview(
    project,
    draft,
    messagesIn(pasted).map((value) => ({ key: offered?.key, value })),
  );
  const offersBackup =
    !saved &&
    !manifest.flows.some(({ kind, source }) => kind === 'backup' && covers(source, draft.flow.source));
  const save = useAction((force: boolean) =>
    saveDraft({ manifest, draft, version, force, withBackup: offersBackup && wantsBackup }),
  );
  const page = path`/projects/${project}/flows/${draft.flow.name}` + (offered ? '/dead-letters' : '');
  const submit = (force: boolean): void => save.mutate(force, { onSuccess: () => navigate(page) });
  const missing = [
    !isNamespace(draft.flow.source) && 'a source',
    !hasSink(draft) && 'a sink with its keys',
    !draft.flow.name && 'a name',
  ].filter(Boolean);

  return (
    <PageFrame title={saved ? `Edit ${saved.name}` : 'New Flow'} actions={<YamlButton draft={draft} />}>
      <Refused project={project} error={live.error} />
      <SourcePanel {...{ draft, manifest, live, pasted }} onPaste={setPasted} onChange={edit} />
      <Steps
        {...{ draft, manifest, live }}
        onChange={(change) => setDraft((own) => ({ ...own, steps: change(own.steps) }))}
      />
      <SinkPanel sink={draft.sink} manifest={manifest} live={live} onChange={(sink) => edit({ sink })} />
      <Panel
        title={saved ? 'Save' : 'Start'}
        note={missing.length > 0 && `It still needs ${missing.join(', ')}`}
      >
        <Faults preview={live.preview} />
        <Problem error={save.error}>
          {save.error instanceof ApiError && save.error.message.includes('use force') && (
            <Button variant="default" onClick={() => submit(true)}>
              Save all the same
            </Button>
          )}
        </Problem>
        <Group align="end">
          <Placement flow={draft.flow} isNew={!saved} onChange={(flow) => edit({ flow })} />
          {offersBackup && (
            <Checkbox
              mb={7}
              label="Back up its messages, for Jobs"
              checked={wantsBackup}
              onChange={({ target }) => setWantsBackup(target.checked)}
            />
          )}
          <Button
            ml="auto"
            disabled={missing.length > 0}
            loading={save.isPending}
            onClick={() => submit(false)}
          >
            {saved ? 'Save the Flow' : 'Start the Flow'}
          </Button>
        </Group>
      </Panel>
    </PageFrame>
  );
}

function covers(pattern: string, namespace: string): boolean {
  const parts = namespace.toLowerCase().split('.');
  return pattern
    .toLowerCase()
    .split('.')
    .every((part, index) => part === '*' || part === parts[index]);
}

function useLeaveWarning(isEdited: boolean): void {
  useEffect(() => {
    const warn = (event: Event): void => event.preventDefault();
    if (isEdited) addEventListener('beforeunload', warn);
    return () => removeEventListener('beforeunload', warn);
  }, [isEdited]);
}

function Placement({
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

/** What belongs to no one step. */
function Faults({ preview }: { preview: Preview | undefined }): ReactNode {
  const messages = [
    ...(preview?.errors.flatMap(({ step, message }) => (step ? [] : message)) ?? []),
    ...(preview?.deadLetters.map(
      ({ message, reason }) => `Message ${message + 1} would be a dead letter. ${reason}`,
    ) ?? []),
  ];
  return [...new Set(messages)].slice(0, 5).map((message) => <Problem key={message} error={{ message }} />);
}

function YamlButton({ draft }: { draft: Draft }): ReactNode {
  return (
    <DialogButton label="Show as YAML">
      {(close) => (
        <Modal opened onClose={close} title="As YAML">
          <Stack align="stretch">
            <Text c="dimmed">Add this to the project’s manifest, for “wormhole apply”.</Text>
            <Code block>{yamlOf(draft)}</Code>
            <CopyButton value={yamlOf(draft)}>
              {({ copied, copy }) => (
                <Button ml="auto" onClick={copy}>
                  {copied ? 'Copied' : 'Copy'}
                </Button>
              )}
            </CopyButton>
          </Stack>
        </Modal>
      )}
    </DialogButton>
  );
}
