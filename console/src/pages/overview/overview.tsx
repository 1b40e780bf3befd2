import { Alert, Anchor, Button, Group, Text, TextInput } from '@mantine/core';
import { type ReactNode, useDeferredValue, useMemo, useState } from 'react';
import { Link } from 'wouter';
import { path } from '../../api/client.ts';
import { LIVE_MS, useIsMember, useList, useManifest } from '../../api/queries.ts';
import type { AnyFlow, Status } from '../../api/types.ts';
import { PageFrame, Panel, StateBadge, Tile } from '../../components/layout.tsx';
import { Empty, Loaded, Problem } from '../../components/states.tsx';
import { usePages } from '../../components/use-pages.tsx';
import { namespacesRead } from '../../flows.ts';
import { count, plural } from '../../format.ts';
import { causeOf, Graph } from './graph.tsx';

const FLOWS_PER_PAGE = 20;
const MAX_ALERTS = 5;
const URGENCY: Readonly<Record<string, number>> = { failing: 2, warning: 1 };

const urgencyOf = (status: Status | undefined): number => URGENCY[status?.health ?? ''] ?? 0;

const sourcesOf = (flow: AnyFlow): string => namespacesRead(flow).join(' ');

export default function Overview({ project }: { project: string }): ReactNode {
  const manifest = useManifest(project);
  const create = useIsMember(project) && (
    <Button component={Link} href={path`/projects/${project}/new`}>
      New Flow
    </Button>
  );
  return (
    <Loaded query={manifest}>
      {({ flows }) => (
        <PageFrame
          title={project}
          note={<Text c="dimmed">{plural(flows.length, 'Flow')}</Text>}
          actions={flows.length > 0 && create}
        >
          {flows.length > 0 ? (
            <Flows project={project} flows={flows} />
          ) : (
            <Empty title="No Flows yet" action={create}>
              A Flow turns a topic’s messages into a table.{' '}
              {create ? 'Start from a sample message.' : 'The project’s members can make one.'}
            </Empty>
          )}
        </PageFrame>
      )}
    </Loaded>
  );
}

function Flows({ project, flows }: { project: string; flows: readonly AnyFlow[] }): ReactNode {
  const { data: statuses = [], error } = useList<Status>(path`/projects/${project}/status`, {
    refetchInterval: LIVE_MS,
  });
  const byName = useMemo(() => new Map(statuses.map((status) => [status.name, status])), [statuses]);
  const [search, setSearch] = useState('');
  const wanted = useDeferredValue(search.trim().toLowerCase());
  const found = flows
    .filter((flow) =>
      `${flow.name} ${sourcesOf(flow)} ${'sink' in flow ? flow.sink.namespace : ''}`
        .toLowerCase()
        .includes(wanted),
    )
    .sort(
      (left, right) =>
        urgencyOf(byName.get(right.name)) - urgencyOf(byName.get(left.name)) ||
        sourcesOf(left).localeCompare(sourcesOf(right)),
    );
  const { shown, pagination } = usePages(found, FLOWS_PER_PAGE);
  return (
    <>
      <Problem error={error} />
      <Totals statuses={statuses} />
      <Alerts statuses={statuses} />
      <Panel
        title="Sources, Flows and sinks"
        note={
          statuses.length < flows.length &&
          `Reading status: ${count(statuses.length)} of ${count(flows.length)}`
        }
        actions={
          <TextInput
            type="search"
            aria-label="Find a Flow"
            placeholder="Find a Flow or a table"
            w={220}
            value={search}
            onChange={({ target }) => setSearch(target.value)}
          />
        }
      >
        {found.length > 0 ? (
          <Graph project={project} flows={shown} statuses={byName} />
        ) : (
          <Empty title="Nothing matches">Search for a part of a Flow’s name, source or sink.</Empty>
        )}
        {pagination}
      </Panel>
    </>
  );
}

function Totals({ statuses }: { statuses: readonly Status[] }): ReactNode {
  const sum = (part: (status: Status) => number): number =>
    statuses.reduce((total, status) => total + part(status), 0);
  const alarming = (value: number, color: string): { value: string; color?: string } => ({
    value: count(value),
    color: value > 0 ? color : undefined,
  });
  return (
    <div className="tiles">
      <Tile label="Running" value={count(sum(({ state }) => Number(state === 'running')))} />
      <Tile
        label="Need attention"
        {...alarming(
          sum((status) => Math.sign(urgencyOf(status))),
          'orange',
        )}
      />
      <Tile
        label="Dead letters"
        {...alarming(
          sum(({ deadLetters }) => deadLetters.rows),
          'red',
        )}
      />
      <Tile
        label="Parked rows"
        {...alarming(
          sum(({ parked }) => parked.rows),
          'orange',
        )}
      />
    </div>
  );
}

function Alerts({ statuses }: { statuses: readonly Status[] }): ReactNode {
  const urgent = statuses.filter(urgencyOf).sort((left, right) => urgencyOf(right) - urgencyOf(left));
  return urgent.slice(0, MAX_ALERTS).map((status) => (
    <Alert
      key={status.name}
      color={status.health === 'failing' ? 'red' : 'yellow'}
      px="sm"
      py={8}
      role="status"
    >
      <Group wrap="nowrap">
        <StateBadge state={status.health} />
        <Text fw={600} flex="none">
          {status.name}
        </Text>
        <Text flex={1} lineClamp={2}>
          {status.diagnosis}
        </Text>
        <Anchor component={Link} href={causeOf(status.project, status.name, status)} flex="none">
          See why
        </Anchor>
      </Group>
    </Alert>
  ));
}
