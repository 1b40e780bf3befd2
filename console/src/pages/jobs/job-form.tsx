import { Checkbox, Group, NativeSelect, SegmentedControl, Text, TextInput } from '@mantine/core';
import { useSetState } from '@mantine/hooks';
import type { ReactNode } from 'react';
import { call, path } from '../../api/client.ts';
import { useGet } from '../../api/queries.ts';
import type { BackupDays, Manifest } from '../../api/types.ts';
import { FormDialog } from '../../components/dialogs.tsx';
import { Loaded } from '../../components/states.tsx';
import { Timeline } from './timeline.tsx';

type Purposes = Readonly<Record<string, { settings: object; note: string }>>;

const PURPOSES: Purposes = {
  Backfill: { settings: {}, note: 'Writes the rows that the table lacks, or has in an older version.' },
  Repair: {
    settings: { repair: true },
    note: 'Also rewrites the rows that it has, with the Flow as it now is.',
  },
  Snapshot: { settings: { snapshot: true }, note: 'Writes only the last state of each key.' },
  Verify: { settings: { verify: true }, note: 'Writes nothing, and compares the table with the backup.' },
};

const VIEW_PURPOSES: Purposes = {
  Backfill: { settings: {}, note: 'Replays the backup into the view’s inputs, and then rebuilds the view.' },
  Repair: { settings: { repair: true }, note: 'Also rewrites the input rows that the view has stored.' },
  Verify: {
    settings: { verify: true },
    note: 'Writes nothing, and compares the table with the query’s answer over the whole backup.',
  },
};

const ORIGIN_PURPOSES: Purposes = {
  Load: {
    settings: { read: 'origin' },
    note: 'Reads the rows that the source database has now, into the backup and the table.',
  },
  Audit: {
    settings: { read: 'origin', verify: true },
    note: 'Writes nothing, and compares the table with the source database.',
  },
  Mend: {
    settings: { read: 'origin', repair: true },
    note: 'Puts right what an audit finds, and deletes the extra rows.',
  },
};

export function JobForm({
  manifest: { project, flows, sources },
  onClose,
}: {
  manifest: Manifest;
  onClose: () => void;
}): ReactNode {
  const names = flows.flatMap(({ kind, name }) => (kind === 'default' || kind === 'view' ? name : []));
  const [form, set] = useSetState({
    name: '',
    flow: names[0] ?? '',
    purpose: 'Backfill',
    from: '',
    to: '',
    isScheduled: false,
    expression: 'cron(0 3 * * ? *)',
    window: 'yesterday',
    timeZone: Intl.DateTimeFormat().resolvedOptions().timeZone,
  });
  const { flow, from, to, expression, window, timeZone } = form;
  const isView = flows.some(({ kind, name }) => kind === 'view' && name === flow);
  const purposes = {
    ...(isView ? VIEW_PURPOSES : PURPOSES),
    ...(sources.some(({ origin }) => origin) && ORIGIN_PURPOSES),
  };
  const purpose = form.purpose in purposes ? form.purpose : 'Backfill';
  // A view's answer is over all its rows, so its verify takes neither a range nor a schedule's window.
  const readsOrigin = purpose in ORIGIN_PURPOSES;
  const hasRange = !readsOrigin && (!isView || purpose !== 'Verify');
  const isScheduled = (hasRange || readsOrigin) && form.isScheduled;
  const backup = useGet<BackupDays>(flow ? path`/projects/${project}/flows/${flow}/backup` : undefined);
  const name = form.name || `${purpose.toLowerCase()}-${flow}`.slice(0, 64);
  const field = (
    key: 'from' | 'to' | 'expression' | 'window' | 'timeZone' | 'name',
    label: string,
    placeholder?: string,
  ): ReactNode => (
    <TextInput
      label={label}
      placeholder={placeholder}
      value={form[key]}
      onChange={({ target }) => set({ [key]: target.value })}
    />
  );
  const submit = async (): Promise<void> => {
    const when = isScheduled
      ? { schedule: { expression, window: hasRange ? window : undefined, timeZone } }
      : { from: from || undefined, to: to || undefined };
    await call('POST', path`/projects/${project}/jobs`, {
      body: { name, flow, ...purposes[purpose]?.settings, ...((hasRange || isScheduled) && when) },
    });
    if (!isScheduled) await call('POST', path`/projects/${project}/jobs/${name}/run`);
  };

  return (
    <FormDialog
      title="New Job"
      verb={isScheduled ? 'Schedule it' : 'Run it'}
      submit={submit}
      onClose={onClose}
    >
      <Group grow>
        <NativeSelect
          label="Flow"
          data={names}
          value={flow}
          error={names.length === 0 && 'Make a Flow first.'}
          onChange={({ target }) => set({ flow: target.value, from: '', to: '' })}
        />
        {field('name', 'Name', name)}
      </Group>
      <SegmentedControl
        aria-label="Purpose"
        data={Object.keys(purposes)}
        value={purpose}
        onChange={(own) => set({ purpose: own })}
      />
      <Text c="dimmed" size="xs" mt={-6}>
        {purposes[purpose]?.note}
      </Text>
      <Checkbox
        label="Run it on a schedule"
        checked={isScheduled}
        disabled={!hasRange && !readsOrigin}
        onChange={({ target }) => set({ isScheduled: target.checked })}
      />
      {isScheduled ? (
        <Group grow>
          {field('expression', 'When')}
          {field('timeZone', 'Time zone')}
          {hasRange && field('window', 'Window', 'last 24 hours')}
        </Group>
      ) : (
        hasRange && (
          <>
            {flow && (
              <Loaded query={backup}>
                {(days) => <Timeline key={flow} backup={days} from={from} to={to} onChange={set} />}
              </Loaded>
            )}
            <Group grow>
              {field('from', 'From', 'The start, or 2026-03-01 09:00')}
              {field('to', 'To', 'Now, or 2026-03-31')}
            </Group>
          </>
        )
      )}
    </FormDialog>
  );
}
