import { Button, Group, Modal, Progress, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { call, path } from '../../api/client.ts';
import { LIVE_MS, useAction, useList } from '../../api/queries.ts';
import type { RunStatus } from '../../api/types.ts';
import { DialogButton } from '../../components/dialogs.tsx';
import { Panel, StateBadge } from '../../components/layout.tsx';
import { Loaded, Problem } from '../../components/states.tsx';
import { ItemsTable } from '../../components/tables.tsx';
import { moment } from '../../format.ts';
import { Report, resultOf } from './report.tsx';

/** A run's id ends in the time at which it began, unless it is a Flow's history. */
function startOf({ runId }: RunStatus): string | undefined {
  const [, digits] = /\.(\d{8}T\d{6})\d*Z$/.exec(runId) ?? [];
  return digits?.replace(/(....)(..)(..)T(..)(..)(..)/, '$1-$2-$3T$4:$5:$6Z');
}

export function Runs({ project, isMember }: { project: string; isMember: boolean }): ReactNode {
  const runs = useList<RunStatus>(path`/projects/${project}/runs`, {
    eager: false,
    refetchInterval: LIVE_MS,
  });
  const action = useAction(([{ runId }, verb]: [RunStatus, string]) =>
    call('POST', path`/projects/${project}/runs/${runId}/${verb}`),
  );
  return (
    <Panel
      title="Runs"
      actions={
        runs.hasMore && (
          <Button variant="default" onClick={runs.loadMore}>
            Load more
          </Button>
        )
      }
    >
      <Problem error={action.error} />
      <Loaded query={runs}>
        {(all) => (
          <ItemsTable
            items={all.toSorted((left, right) => (startOf(right) ?? '').localeCompare(startOf(left) ?? ''))}
            keyOf={({ runId }) => runId}
            empty={<Text c="dimmed">Run a Job, and its progress shows here.</Text>}
            columns={{
              Job: ({ job }) => <Text fw={500}>{job}</Text>,
              Started: (run) => (startOf(run) ? moment(startOf(run)) : 'With its Flow'),
              State: ({ state }) => <StateBadge state={state} />,
              Progress: ({ state, units, unitsDone }) => (
                <Progress
                  w={120}
                  aria-label="Progress"
                  animated={state === 'running'}
                  value={state === 'done' ? 100 : (100 * unitsDone) / Math.max(units, 1)}
                />
              ),
              Result: resultOf,
              '': (run) => (
                <Group justify="end" wrap="nowrap">
                  {isMember && run.state !== 'done' && (
                    <Button
                      variant="default"
                      onClick={() => action.mutate([run, run.state === 'running' ? 'stop' : 'resume'])}
                    >
                      {run.state === 'running' ? 'Stop' : 'Resume'}
                    </Button>
                  )}
                  <DialogButton label="Report">
                    {(close) => (
                      <Modal opened onClose={close} title={run.job} size="xl">
                        <Report run={run} />
                      </Modal>
                    )}
                  </DialogButton>
                </Group>
              ),
            }}
          />
        )}
      </Loaded>
    </Panel>
  );
}
