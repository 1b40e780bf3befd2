import { Alert, Code, Group, Text, Timeline } from '@mantine/core';
import type { ReactNode } from 'react';
import type { FlowStory, Held, Story } from '../../api/types.ts';
import { Panel } from '../../components/layout.tsx';
import { Warning } from '../../components/states.tsx';
import { Cell, RowsTable } from '../../components/tables.tsx';
import { moment, plural } from '../../format.ts';

type Cells = Readonly<Record<string, string | null>>;

const OPERATIONS: Readonly<Record<string, string>> = {
  i: 'Insert',
  u: 'Update',
  d: 'Delete',
  b: 'Before an update',
  tombstone: 'Tombstone',
  truncate: 'Truncate',
  unreadable: 'Unreadable',
};

export function StoryView({
  story: { changes, flows, origin, verdict, isCutShort, unreadable, erased },
}: {
  story: Story;
}): ReactNode {
  const color = flows.some(({ isEqual }) => isEqual === false)
    ? 'red'
    : flows.some(({ isEqual }) => isEqual)
      ? 'teal'
      : 'gray';
  return (
    <>
      <Alert color={color} p="xs">
        <Text className="wrapped">{verdict}</Text>
      </Alert>
      <Panel
        title="Changes"
        note={isCutShort ? 'Only the last ones. A range shows earlier ones' : 'Oldest first'}
      >
        <Timeline bulletSize={14} lineWidth={2} role="list" aria-label="Timeline">
          {[...changes.entries()].map(([index, change]) => (
            <Timeline.Item
              key={index}
              role="listitem"
              title={`${OPERATIONS[change.operation] ?? change.operation} · ${change.time ?? change.receivedAt}`}
            >
              <Change change={change} earlier={changes[index - 1]?.row} />
              {flows.map(
                ({ flow, results }) =>
                  results[index] && <Outcome key={flow} flow={flow} result={results[index]} />,
              )}
            </Timeline.Item>
          ))}
        </Timeline>
        {changes.length === 0 && !erased && <Text c="dimmed">No change of this key is stored.</Text>}
        {erased && (
          <Text>
            {erased.by} {erased.isUnfinished ? 'began to erase' : 'erased'} it on {moment(erased.at)}.
          </Text>
        )}
        {unreadable > 0 && (
          <Text c="orange">
            {plural(unreadable, 'stored message')} that cannot be read may have the key too.
          </Text>
        )}
      </Panel>
      {flows.map((flow) => (
        <FlowPanel key={flow.flow} flow={flow} />
      ))}
      <Panel title="Origin">
        <HeldRows label="Origin" held={origin} />
      </Panel>
    </>
  );
}

/** After the first, the values that it has changed stand out. */
function Change({
  change,
  earlier,
}: {
  change: Story['changes'][number];
  earlier: Cells | undefined;
}): ReactNode {
  const { from, topic, partition, offset, version, error, row = {} } = change;
  return (
    <>
      <Text c="dimmed" size="xs" className="wrapped">
        {from === 'origin' ? 'Read from the origin' : `${topic}, partition ${partition}, offset ${offset}`}
        {version && ` · version ${version}`}
      </Text>
      {error && <Warning>{error}</Warning>}
      <Values row={row} earlier={earlier} />
    </>
  );
}

function Values({ row, earlier }: { row: Cells; earlier?: Cells }): ReactNode {
  return (
    <Group gap={4} my={2}>
      {Object.entries(row)
        .filter(([name]) => !/^ums_\w+_$/.test(name))
        .map(([name, text]) => (
          <Code key={name} className={`wrapped ${earlier && earlier[name] !== text ? 'added' : ''}`}>
            {name}: <Cell text={text} />
          </Code>
        ))}
    </Group>
  );
}

function Outcome({
  flow,
  result: { outcome, reason, rows, setAside },
}: {
  flow: string;
  result: FlowStory['results'][number];
}): ReactNode {
  const shelf = setAside && (setAside.shelf === 'parked' ? 'parked' : 'a dead letter');
  return (
    <details>
      <summary className="wrapped">
        {flow}: {shelf ?? outcome}. {setAside?.reason ?? reason}
      </summary>
      {rows.length === 0 && (
        <Text c="dimmed" size="xs">
          Its steps give no row.
        </Text>
      )}
      {[...rows.entries()].map(([index, row]) => (
        <Values key={index} row={row} />
      ))}
    </details>
  );
}

function FlowPanel({ flow: { flow, namespace, isView, sink, verdict } }: { flow: FlowStory }): ReactNode {
  return (
    <Panel title={`Flow ${flow}`} note={namespace}>
      <HeldRows label={isView ? "The view's state" : 'Sink'} held={sink} />
      <Text className="wrapped">{verdict}</Text>
    </Panel>
  );
}

function HeldRows({ label, held: { state, reason, rows } }: { label: string; held: Held }): ReactNode {
  const names = [...new Set(rows.flatMap((row) => Object.keys(row)))];
  const words = {
    live: 'has it.',
    deleted: 'has it, marked as deleted.',
    absent: 'has no such row.',
    unknown: `was not asked. ${reason}`,
  };
  return (
    <>
      <Text c="dimmed" className="wrapped">
        The {label.toLowerCase()} {words[state]}
      </Text>
      {rows.length > 0 && (
        <RowsTable
          label={label}
          table={{
            columns: names.map((name) => ({ name })),
            rows: rows.map((row) =>
              names.map((name) => (Object.hasOwn(row, name) ? (row[name] ?? null) : '')),
            ),
          }}
        />
      )}
    </>
  );
}
