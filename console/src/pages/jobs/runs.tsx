import { Button, Group, Modal, Progress, Stack, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { call, path } from '../../api/client.ts';
import { LIVE_MS, useAction, useList } from '../../api/queries.ts';
import type { RunStatus } from '../../api/types.ts';
import { DialogButton } from '../../components/dialogs.tsx';
import { Panel, StateBadge, Tile } from '../../components/layout.tsx';
import { Loaded, Problem } from '../../components/states.tsx';
import { ItemsTable, RowsTable } from '../../components/tables.tsx';
import { count, inWords, moment, OUTCOMES, plural } from '../../format.ts';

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

function resultOf({ counts, verification, error }: RunStatus): ReactNode {
  if (error)
    return (
      <Text c="red" lineClamp={1} maw={320}>
        {error}
      </Text>
    );
  const parts = verification
    ? Object.entries(verification.keys)
    : OUTCOMES.map(({ key, label }) => [label.toLowerCase(), counts[key]] as const);
  return (
    parts.flatMap(([label, total]) => (total > 0 ? `${count(total)} ${label}` : [])).join(', ') || 'No rows'
  );
}

function Report({
  run: { counts, verification, error, gaps, troubles = [] },
}: {
  run: RunStatus;
}): ReactNode {
  const tiles = verification
    ? Object.entries(verification.keys)
    : OUTCOMES.map(({ key, label }) => [label, counts[key]] as const);
  const examples = verification?.examples.map(({ finding, key, columns = [] }) => [
    finding,
    Object.entries(key)
      .map((pair) => pair.join('='))
      .join(', '),
    columns.join(', '),
  ]);
  return (
    <Stack>
      <Problem error={error ? { message: error } : undefined} />
      <div className="tiles">
        {tiles.map(([label, total]) => (
          <Tile key={label} label={inWords(label)} value={count(total)} />
        ))}
      </div>
      {examples && examples.length > 0 && (
        <>
          <RowsTable
            label="Findings"
            table={{ columns: ['finding', 'key', 'columns'].map((name) => ({ name })), rows: examples }}
          />
          <Text c="dimmed">A repair Job rewrites the rows that differ or are missing.</Text>
        </>
      )}
      {Boolean(verification?.ignoredColumns.length) && (
        <Text>Not compared, as a replay can change them: {verification?.ignoredColumns.join(', ')}</Text>
      )}
      {troubles.map(({ reason, rows }) => (
        <Text key={reason} className="wrapped">
          {plural(rows, 'row')} failed. {reason}
        </Text>
      ))}
      {gaps.slice(0, 10).map(({ from, to }) => (
        <Text key={from} c="dimmed" size="xs">
          The backup has no row or heartbeat from {from.slice(0, 19)} to {to.slice(0, 19)}: the source was
          quiet, or not backed up.
        </Text>
      ))}
    </Stack>
  );
}
