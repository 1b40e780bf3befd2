import { Alert, Button, Stack, Tabs, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { Link, useLocation } from 'wouter';
import { call, path } from '../../api/client.ts';
import { LIVE_MS, useAction, useGet, useIsMember } from '../../api/queries.ts';
import type { AnyFlow, EntryView, Status } from '../../api/types.ts';
import { ConfirmButton } from '../../components/dialogs.tsx';
import { PageFrame, StateBadge } from '../../components/layout.tsx';
import { Loaded, Problem } from '../../components/states.tsx';
import { namespacesRead } from '../../flows.ts';
import { count } from '../../format.ts';
import { Activity } from './activity.tsx';
import { DeadLetters } from './dead-letters.tsx';
import { ErrorRows } from './error-rows.tsx';
import { Revisions } from './revisions.tsx';
import { ViewQuery, ViewStanding } from './view.tsx';

const ALERT_COLORS: Readonly<Record<string, string>> = { failing: 'red', warning: 'yellow' };

export default function FlowPage({
  project,
  flow,
  tab = 'activity',
}: {
  project: string;
  flow: string;
  tab?: string;
}): ReactNode {
  const route = path`/projects/${project}/flows/${flow}`;
  const editor = path`/projects/${project}/edit/${flow}`;
  const [, navigate] = useLocation();
  const isMember = useIsMember(project);
  const settings = useGet<EntryView<'flow'>>(route).data?.value;
  return (
    <Loaded query={useGet<Status>(`${route}/status`, LIVE_MS)}>
      {(status) => (
        <PageFrame
          title={flow}
          note={<StateBadge state={status.health} />}
          actions={isMember && settings && <Controls {...{ route, editor, status, settings }} />}
        >
          <Text c="dimmed" mt={-10}>
            {settings && namespacesRead(settings).join(', ')} →{' '}
            {settings && 'sink' in settings ? settings.sink.namespace : 'backup'} · Stream {status.stream} ·
            revision {status.revision}
          </Text>
          <Alert color={ALERT_COLORS[status.health] ?? 'gray'} px="sm" py={8} role="status">
            {[
              ...new Set([
                status.diagnosis,
                ...status.obstacles,
                ...status.cautions.map(({ reason }) => reason),
                ...status.notices,
                status.move && `Moving to ${status.move.to}. ${status.move.waitingFor}`,
              ]),
            ].map(
              (line) =>
                line && (
                  <Text key={line} className="wrapped">
                    {line}
                  </Text>
                ),
            )}
          </Alert>
          <Tabs value={tab} onChange={(next) => navigate(`${route}/${next}`)} keepMounted={false}>
            <Tabs.List mb="sm">
              <Tabs.Tab value="activity">Activity</Tabs.Tab>
              <Tabs.Tab value="dead-letters">
                Dead letters{status.deadLetters.rows > 0 && ` (${count(status.deadLetters.rows)})`}
              </Tabs.Tab>
              {status.view && (
                <Tabs.Tab value="error-rows">
                  Error rows{status.view.errorRows ? ` (${count(status.view.errorRows)})` : ''}
                </Tabs.Tab>
              )}
              <Tabs.Tab value="revisions">Revisions</Tabs.Tab>
            </Tabs.List>
            <Tabs.Panel value="activity">
              <Stack>
                {status.view && <ViewStanding view={status.view} />}
                {settings?.kind === 'view' && <ViewQuery settings={settings} status={status} />}
                <Activity route={route} status={status} />
              </Stack>
            </Tabs.Panel>
            <Tabs.Panel value="dead-letters">
              <DeadLetters route={`${route}/dead-letters`} editor={status.view ? undefined : editor} />
            </Tabs.Panel>
            <Tabs.Panel value="error-rows">
              <ErrorRows key={status.view?.errorRows} route={`${route}/error-rows`} />
            </Tabs.Panel>
            <Tabs.Panel value="revisions">
              <Revisions route={route} mayRollBack={isMember} />
            </Tabs.Panel>
          </Tabs>
        </PageFrame>
      )}
    </Loaded>
  );
}

function Controls({
  route,
  editor,
  status,
  settings,
}: {
  route: string;
  editor: string;
  status: Status;
  settings: AnyFlow;
}): ReactNode {
  const action = useAction((verb: string) => call('POST', `${route}/${verb}`));
  const [, navigate] = useLocation();
  const { state, name, project } = status;
  const remove = (): Promise<void> => call('DELETE', route).then(() => navigate(path`/projects/${project}`));
  return (
    <>
      <Problem error={action.error} />
      {status.needsNewEpoch && (
        <ConfirmButton
          label="Start a new epoch"
          subject={`for the source of ${name}`}
          consequence="The parked rows, and all later changes, will rank above the rows that are stored. Do this after a failover, a restore or a new topic."
          act={() => call('POST', `${route}/new-epoch`)}
        />
      )}
      {status.cautions.length > 0 && (
        <Button variant="default" loading={action.isPending} onClick={() => action.mutate('dismiss')}>
          Dismiss cautions
        </Button>
      )}
      {state !== 'running' && (
        <Button loading={action.isPending} onClick={() => action.mutate('start')}>
          Start
        </Button>
      )}
      {state === 'running' && settings.kind !== 'backup' && (
        <Button variant="default" loading={action.isPending} onClick={() => action.mutate('pause')}>
          Pause
        </Button>
      )}
      {state === 'stopped' ? (
        <ConfirmButton
          label="Delete"
          subject={name}
          consequence="Its table and its revisions stay."
          act={remove}
        />
      ) : (
        <ConfirmButton
          label="Stop"
          subject={name}
          consequence="It will read nothing. Rows that pass meanwhile have to be fetched by a Job. To keep them, pause it instead."
          act={() => call('POST', `${route}/stop`)}
        />
      )}
      {settings.kind === 'default' && (
        <Button component={Link} href={editor} variant="default">
          Edit
        </Button>
      )}
    </>
  );
}
