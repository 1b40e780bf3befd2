import { Group, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { useList } from '../../api/queries.ts';
import { Panel, StateBadge } from '../../components/layout.tsx';
import { Loaded } from '../../components/states.tsx';
import { ItemsTable } from '../../components/tables.tsx';
import { count } from '../../format.ts';

interface Stream {
  readonly name: string;
  readonly flows: readonly string[];
  readonly topics: readonly { readonly topic: string; readonly state: string; readonly problem?: string }[];
}

export function Streams(): ReactNode {
  return (
    <Panel title="Streams" note="They are declared in the environment file, and change with a deployment">
      <Loaded query={useList<Stream>('/streams', { refetchInterval: 15_000 })}>
        {(streams) => (
          <ItemsTable
            items={streams}
            keyOf={({ name }) => name}
            empty={<Text c="dimmed">Declare a Stream in the environment file, and deploy it.</Text>}
            columns={{
              Stream: ({ name }) => <Text fw={500}>{name}</Text>,
              'Running Flows': ({ flows }) => count(flows.length),
              Topics: ({ topics }) =>
                topics.map(({ topic, state, problem }) => (
                  <Group key={topic} my={2}>
                    <StateBadge state={state} />
                    <span className="exact">{topic}</span>
                    {problem && (
                      <Text c="red" size="xs">
                        {problem}
                      </Text>
                    )}
                  </Group>
                )),
            }}
          />
        )}
      </Loaded>
    </Panel>
  );
}
