import { RangeSlider, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { Bar, BarChart } from 'recharts';
import type { BackupDays } from '../../api/types.ts';
import { ChartFrame } from '../../components/chart.tsx';
import { Empty } from '../../components/states.tsx';
import { colorOf, count, plural } from '../../format.ts';

const DAY_MS = 86_400_000;
/** Beyond this, as when one row has a wild date, days without rows are left out. */
const MAX_DAYS = 1000;

interface Props {
  readonly backup: BackupDays;
  readonly from: string;
  readonly to: string;
  readonly onChange: (range: { from: string; to: string }) => void;
}

/** The days that the backup holds, gaps included, with a handle for each end of the range. */
export function Timeline({ backup, from, to, onChange }: Props): ReactNode {
  const days = withGaps(backup.days);
  if (days.length === 0)
    return (
      <Empty title="The backup has nothing of this source">
        Add a backup Flow. It keeps the messages that come from then on.
      </Empty>
    );
  const isChosen = ({ day }: { day: string }): boolean =>
    day >= from.slice(0, 10) && (!to || day <= to.slice(0, 10));
  const bars = days.map((own) => ({ ...own, fill: colorOf(isChosen(own) ? 'blue' : 'gray') }));
  const rows = days.filter(isChosen).reduce((total, own) => total + own.rows, 0);
  const dayAt = (index: number): string => days[index]?.day ?? '';
  return (
    <div>
      <BarChart responsive width="100%" height={130} data={bars}>
        <ChartFrame x={{ dataKey: 'day' }} format={count} />
        <Bar dataKey="rows" name="Rows" maxBarSize={40} isAnimationActive={false} />
      </BarChart>
      {days.length > 1 && (
        <RangeSlider
          ml={56}
          size="sm"
          min={0}
          max={days.length - 1}
          minRange={0}
          label={dayAt}
          thumbFromLabel="First day"
          thumbToLabel="Last day"
          value={[Math.max(days.findIndex(isChosen), 0), Math.max(days.findLastIndex(isChosen), 0)]}
          onChange={([first, last]) => onChange({ from: dayAt(first), to: dayAt(last) })}
        />
      )}
      <Text c="dimmed" size="xs" mt={8}>
        {[from, to].every((time) => /^(\d{4}-\d\d-\d\d|$)/.test(time))
          ? `About ${plural(rows, 'row')} in the range.`
          : 'Write a time as 2026-03-01, or 2026-03-01 09:00.'}
        {!backup.isComplete && ' The backup is too large to list whole, so later days may be missing here.'}
      </Text>
    </div>
  );
}

function withGaps(days: BackupDays['days']): BackupDays['days'] {
  const firstMs = Date.parse(days[0]?.day ?? '');
  const length = (Date.parse(days.at(-1)?.day ?? '') - firstMs) / DAY_MS + 1;
  if (!(length <= MAX_DAYS)) return days;
  const rowsByDay = new Map(days.map(({ day, rows }) => [day, rows]));
  return Array.from({ length }, (_, index) =>
    new Date(firstMs + index * DAY_MS).toISOString().slice(0, 10),
  ).map((day) => ({ day, rows: rowsByDay.get(day) ?? 0 }));
}
