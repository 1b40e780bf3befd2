import { Button, Group, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { call, path } from '../../api/client.ts';
import { useAction, useIsMember, useList, useManifest } from '../../api/queries.ts';
import type { Manifest } from '../../api/types.ts';
import { ConfirmButton, DialogButton } from '../../components/dialogs.tsx';
import { PageFrame, Panel } from '../../components/layout.tsx';
import { Empty, Loaded, Problem } from '../../components/states.tsx';
import { ItemsTable } from '../../components/tables.tsx';
import { moment } from '../../format.ts';
import { JobForm } from './job-form.tsx';
import { Runs } from './runs.tsx';

type Job = Manifest['jobs'][number];

export default function Jobs({ project }: { project: string }): ReactNode {
  const isMember = useIsMember(project);
  return (
    <Loaded query={useManifest(project)}>
      {(manifest) => (
        <PageFrame
          title="Jobs"
          note={<Text c="dimmed">Read the backup or the origin, to fill, mend or check a table</Text>}
          actions={
            isMember && (
              <DialogButton label="New Job" variant="filled">
                {(close) => <JobForm manifest={manifest} onClose={close} />}
              </DialogButton>
            )
          }
        >
          <SavedJobs manifest={manifest} isMember={isMember} />
          <Runs project={project} isMember={isMember} />
        </PageFrame>
      )}
    </Loaded>
  );
}

function purposeOf({ read, verify, repair, snapshot }: Job): string {
  if (read === 'origin') return verify ? 'Audit' : repair ? 'Mend' : 'Load';
  return verify ? 'Verify' : repair ? 'Repair' : snapshot ? 'Snapshot' : 'Backfill';
}

const rangeOf = ({ read, schedule, from, to }: Job): string =>
  read === 'origin'
    ? 'The origin'
    : (schedule?.window ?? (from || to ? `${from ?? 'the start'} to ${to ?? 'now'}` : 'All time'));

function SavedJobs({
  manifest: { project, jobs },
  isMember,
}: {
  manifest: Manifest;
  isMember: boolean;
}): ReactNode {
  const routeOf = ({ name }: Job): string => path`/projects/${project}/jobs/${name}`;
  const schedules = useList<{ name: string; nextRuns: string[] }>(path`/projects/${project}/schedules`, {
    refetchInterval: 60_000,
  }).data;
  const run = useAction((job: Job) => call('POST', `${routeOf(job)}/run`));
  return (
    <Panel title="Saved Jobs">
      <Problem error={run.error} />
      <ItemsTable
        items={jobs}
        keyOf={({ name }) => name}
        empty={
          <Empty title="No Jobs yet">
            A Job needs a backup Flow of its source, or its origin. Make one with New Job.
          </Empty>
        }
        columns={{
          Job: ({ name }) => <Text fw={500}>{name}</Text>,
          Flow: ({ flow, source }) => flow ?? source,
          Purpose: purposeOf,
          Range: rangeOf,
          Schedule: ({ schedule }) =>
            schedule ? (
              <span className="exact">
                {schedule.expression} {schedule.timeZone}
              </span>
            ) : (
              'None'
            ),
          'Next runs': ({ name }) =>
            schedules
              ?.find((own) => own.name === name)
              ?.nextRuns.map((time) => (
                <Text key={time} size="xs">
                  {moment(time)}
                </Text>
              )),
          '': (job) =>
            isMember && (
              <Group justify="end" wrap="nowrap">
                <Button variant="default" onClick={() => run.mutate(job)}>
                  Run
                </Button>
                <ConfirmButton
                  label="Delete"
                  subject={job.name}
                  consequence="Its schedule ends. Its past runs stay."
                  act={() => call('DELETE', routeOf(job))}
                />
              </Group>
            ),
        }}
      />
    </Panel>
  );
}
