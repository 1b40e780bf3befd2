import { SegmentedControl, Stack, Table, Text } from '@mantine/core';
import { type ReactNode, useState } from 'react';
import { Bar, BarChart, Legend, Line, LineChart } from 'recharts';
import { useGet } from '../../api/queries.ts';
import type { Series, Status } from '../../api/types.ts';
import { ChartFrame } from '../../components/chart.tsx';
import { Panel, Tile } from '../../components/layout.tsx';
import { Empty, Loaded } from '../../components/states.tsx';
import { ItemsTable } from '../../components/tables.tsx';
import { colorOf, count, duration, moment, OUTCOMES } from '../../format.ts';
import { ColumnChanges, Tables } from './tables.tsx';

/** Minutes in all, and for each point. */
const RANGES: Readonly<Record<string, readonly [number, number]>> = {
  '1 hour': [60, 1],
  '1 day': [1440, 30],
  '1 week': [10_080, 180],
};
const REFRESH_MS = 15_000;
const LAG = 'EventTimeLag';

export function Activity({ route, status }: { route: string; status: Status }): ReactNode {
  const [range, setRange] = useState('1 hour');
  const [minutes, period] = RANGES[range] ?? [60, 1];
  const metrics = useGet<{ series: Series[] }>(
    `${route}/metrics?minutes=${minutes}&periodMinutes=${period}`,
    REFRESH_MS,
  );
  const { counts } = status;
  return (
    <Stack>
      <div className="tiles">
        <Tile label="Read" value={count(counts.read)} />
        {OUTCOMES.map(({ key, label }) => (
          <Tile key={key} label={label} value={count(counts[key])} />
        ))}
      </div>
      <Tables status={status} />
      <ColumnChanges status={status} />
      <SegmentedControl
        aria-label="Range"
        data={Object.keys(RANGES)}
        value={range}
        onChange={setRange}
        w="fit-content"
      />
      <Loaded query={metrics}>{({ series }) => <Charts points={pointsOf(series, minutes, period)} />}</Loaded>
      <div className="halves">
        <Facts status={status} />
        <Panel title="Other keys on its topic" note="It did not get these">
          <ItemsTable
            items={status.unmatched}
            keyOf={({ topic, address }) => `${topic} ${address}`}
            columns={{
              Key: ({ address }) => <span className="exact wrapped">{address}</span>,
              'Last seen': ({ lastSeenAt }) => moment(lastSeenAt),
            }}
            empty={<Text c="dimmed">None in the last week.</Text>}
          />
        </Panel>
      </div>
    </Stack>
  );
}

type Point = Record<string, string | number>;

/** One for every period, so that silence takes up its share of the axis. */
function pointsOf(series: readonly Series[], minutes: number, period: number): Point[] {
  const periodMs = period * 60_000;
  const last = Math.floor(Date.now() / periodMs);
  const style =
    minutes > 1440 ? ({ weekday: 'short', hour: 'numeric' } as const) : ({ timeStyle: 'short' } as const);
  const slots = Array.from({ length: minutes / period }, (_, index) => last - minutes / period + 1 + index);
  const points = new Map(
    slots.map((slot): [number, Point] => [
      slot,
      { time: new Date(slot * periodMs).toLocaleString(undefined, style) },
    ]),
  );
  for (const { metric, points: own } of series) {
    for (const { at, value } of own)
      Object.assign(points.get(Math.floor(Date.parse(at) / periodMs)) ?? {}, { [metric]: value });
  }
  return [...points.values()];
}

function Charts({ points }: { points: Point[] }): ReactNode {
  const size = { responsive: true, width: '100%', height: 190, data: points } as const;
  const quiet = <Empty title="Nothing in this range">Choose a longer one, or send a message.</Empty>;
  const outcomes = OUTCOMES.filter(({ metric }) => points.some((point) => metric in point));
  return (
    <div className="halves">
      <Panel title="Rows by outcome">
        {outcomes.length === 0 ? (
          quiet
        ) : (
          <BarChart {...size}>
            <ChartFrame x={{ dataKey: 'time' }} format={count} />
            <Legend iconSize={8} wrapperStyle={{ fontSize: 12 }} />
            {outcomes.map(({ metric, label, color }) => (
              <Bar
                key={metric}
                dataKey={metric}
                name={label}
                stackId="rows"
                fill={colorOf(color)}
                isAnimationActive={false}
              />
            ))}
          </BarChart>
        )}
      </Panel>
      <Panel title="Lag" note="From event time to the sink">
        {!points.some((point) => LAG in point) ? (
          quiet
        ) : (
          <LineChart {...size}>
            <ChartFrame x={{ dataKey: 'time' }} format={duration} />
            <Line
              dataKey={LAG}
              name="Lag"
              stroke={colorOf('blue')}
              dot={{ r: 2 }}
              isAnimationActive={false}
            />
          </LineChart>
        )}
      </Panel>
    </div>
  );
}

function Facts({
  status: { lastDataAt, lastWrittenAt, lastHeartbeatAt, lastError },
}: {
  status: Status;
}): ReactNode {
  const facts = {
    Message: moment(lastDataAt),
    Write: moment(lastWrittenAt),
    Heartbeat: moment(lastHeartbeatAt),
    Error: lastError ? `${moment(lastError.at)}: ${lastError.reason}` : 'None',
  };
  return (
    <Panel title="Latest">
      <Table>
        <Table.Tbody>
          {Object.entries(facts).map(([label, text]) => (
            <Table.Tr key={label}>
              <Table.Th c="dimmed" fw={500} w={100}>
                {label}
              </Table.Th>
              <Table.Td className="wrapped">{text}</Table.Td>
            </Table.Tr>
          ))}
        </Table.Tbody>
      </Table>
    </Panel>
  );
}
