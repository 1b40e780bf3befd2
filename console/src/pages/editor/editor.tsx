import { Button, Checkbox, Group } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import { type ReactNode, useEffect, useState } from 'react';
import { Link, useLocation } from 'wouter';
import { call, path } from '../../api/client.ts';
import { useAction, useManifest } from '../../api/queries.ts';
import type { EntryView, Manifest } from '../../api/types.ts';
import { PageFrame, Panel } from '../../components/layout.tsx';
import { Empty, Loaded } from '../../components/states.tsx';
import { covers, type Draft, hasSink, isNamespace, yamlOf } from './draft.ts';
import { Refused } from './refused.tsx';
import { offeredSample, offerSample, samplesIn, textOf } from './samples.ts';
import { type Insistence, saveDraft } from './save.ts';
import { Faults, Placement, SaveError } from './save-fields.tsx';
import { SinkPanel } from './sink.tsx';
import { SourcePanel } from './source.tsx';
import { Steps } from './steps.tsx';
import { usePreview } from './use-preview.ts';
import { useWork } from './use-work.ts';
import { YamlButton } from './yaml-button.tsx';

export default function Editor({ project, flow }: { project: string; flow?: string }): ReactNode {
  // Read once, and anew: saving a remembered copy that is older than the Flow would be refused.
  const saved = useQuery({
    queryKey: ['editing', project, flow],
    queryFn: () => call<EntryView<'flow'>>('GET', path`/projects/${project}/flows/${flow ?? ''}`),
    enabled: flow !== undefined,
    staleTime: 'static',
    gcTime: 0,
  });
  const [attempt, setAttempt] = useState(0);
  const restart = (): void => setAttempt(attempt + 1);
  return (
    <Loaded query={useManifest(project)}>
      {(manifest) =>
        flow ? (
          <Loaded query={saved}>
            {(entry) =>
              entry.value.kind === 'view' ? (
                <ViewRefusal project={project} name={entry.name} />
              ) : (
                <Form key={attempt} {...{ manifest, restart }} saved={entry} />
              )
            }
          </Loaded>
        ) : (
          <Form key={attempt} {...{ manifest, restart }} />
        )
      }
    </Loaded>
  );
}

/** The form has one source and a list of steps, so saving it would replace the view with another kind of Flow. */
function ViewRefusal({ project, name }: { project: string; name: string }): ReactNode {
  const back = (
    <Button component={Link} href={path`/projects/${project}/flows/${name}`} variant="default">
      Back to the view
    </Button>
  );
  return (
    <PageFrame title={name}>
      <Empty title="A view is edited in its manifest" action={back}>
        Get the manifest with “wormhole export {project}”, change it, and send it with “wormhole apply”.
      </Empty>
    </PageFrame>
  );
}

function Form({
  manifest,
  saved,
  restart,
}: {
  manifest: Manifest;
  saved?: EntryView<'flow'>;
  restart: () => void;
}): ReactNode {
  const { project } = manifest;
  const [offered] = useState(offeredSample);
  const work = useWork(project, saved, offered && textOf(offered.value));
  const { draft, pasted, version } = work;
  const [wantsBackup, setWantsBackup] = useState(true);
  const [, navigate] = useLocation();
  useEffect(() => offerSample(undefined), []);

  const edit = (changes: Partial<Draft>): void => work.edit(() => changes);
  const live = usePreview(project, draft, samplesIn(pasted, offered?.key));
  const offersBackup =
    !saved && !manifest.flows.some((own) => own.kind === 'backup' && covers(own.source, draft.flow.source));
  const withBackup = offersBackup && wantsBackup;
  const save = useAction((how: Insistence) =>
    saveDraft({ project, draft, version, withBackup, ...how }).then(work.forget),
  );
  const page = path`/projects/${project}/flows/${draft.flow.name}` + (offered ? '/dead-letters' : '');
  const submit = (how: Insistence): void => save.mutate(how, { onSuccess: () => navigate(page) });
  const missing = [
    !isNamespace(draft.flow.source) && 'a source',
    !hasSink(draft) && 'a sink with its keys',
    !draft.flow.name && 'a name',
  ].filter(Boolean);

  return (
    <PageFrame
      title={saved ? `Edit ${saved.name}` : 'New Flow'}
      actions={
        <>
          {work.isRestored && (
            <Button
              variant="light"
              onClick={() => {
                work.forget();
                restart();
              }}
            >
              Discard the unsaved draft
            </Button>
          )}
          <YamlButton yaml={yamlOf(draft, withBackup)} />
        </>
      }
    >
      {live.error && (
        <div className="pinned">
          <Refused project={project} error={live.error} />
        </div>
      )}
      <SourcePanel {...{ draft, manifest, live, pasted }} onPaste={work.paste} onChange={edit} />
      <Steps
        {...{ draft, manifest, live }}
        onChange={(change) => work.edit((own) => ({ steps: change(own.steps) }))}
      />
      <SinkPanel sink={draft.sink} manifest={manifest} live={live} onChange={(sink) => edit({ sink })} />
      <Panel
        title={saved ? 'Save' : 'Start'}
        note={missing.length > 0 && `It still needs ${missing.join(', ')}`}
      >
        <Faults preview={live.preview} />
        <SaveError
          project={project}
          error={save.error}
          insist={(how) => submit({ ...save.variables, ...how })}
        />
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
          <Button ml="auto" disabled={missing.length > 0} loading={save.isPending} onClick={() => submit({})}>
            {saved ? 'Save the Flow' : 'Start the Flow'}
          </Button>
        </Group>
      </Panel>
    </PageFrame>
  );
}
