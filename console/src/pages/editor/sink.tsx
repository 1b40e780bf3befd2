import { Code, Group, NativeSelect, Stack, TagsInput, Text, TextInput } from '@mantine/core';
import type { ReactNode } from 'react';
import { useStores } from '../../api/queries.ts';
import type { Manifest, Preview, Settings } from '../../api/types.ts';
import { Panel } from '../../components/layout.tsx';
import { SchemaFields } from '../../components/schema-fields.tsx';
import { Empty } from '../../components/states.tsx';
import { RowsTable } from '../../components/tables.tsx';
import { count } from '../../format.ts';
import type { DraftSink } from './draft.ts';
import { Refused } from './refused.tsx';
import type { LivePreview } from './use-preview.ts';

interface Props {
  readonly sink: DraftSink;
  readonly manifest: Manifest;
  readonly live: LivePreview;
  readonly onChange: (sink: DraftSink) => void;
}

export function SinkPanel({ sink, manifest, live: { preview, sinkError }, onChange }: Props): ReactNode {
  const stores = useStores();
  const [system = '', instance = '', database = '', table = '', ...rest] = sink.namespace.split('.');
  const store = stores.find((own) => own.system === system.toLowerCase());
  const chosen = system && `${system}.${instance}`;
  const instances = [...new Set([chosen, ...manifest.instances.map((own) => `${own.system}.${own.name}`)])];
  const edit = (changes: Settings): void => onChange({ ...sink, ...changes });
  const rename = (...parts: string[]): void => edit({ namespace: [chosen, ...parts, ...rest].join('.') });
  const choose = (own: string): void => {
    const next = stores.find((other) => own.startsWith(`${other.system}.`));
    const creates = 'createTable' in Object(next?.sinkSettings.properties) && { createTable: true };
    // Another store has other settings.
    onChange({
      namespace: `${own}.${database}.${table}`,
      mode: next?.modes[0] ?? 'upsert',
      keys: sink.keys,
      ...creates,
    });
  };
  const columns = (preview?.steps.at(-1)?.tables ?? preview?.source)?.flatMap((own) =>
    own.columns.map(({ name }) => name.toLowerCase()),
  );

  return (
    <Panel title="Sink">
      <div className="halves">
        <Stack gap="xs">
          <Group grow>
            <NativeSelect
              label="Instance"
              data={instances.map((value) => ({ value, label: value || 'Choose…' }))}
              value={chosen}
              onChange={({ target }) => choose(target.value)}
            />
            <TextInput
              label="Database"
              disabled={!chosen}
              value={database}
              onChange={({ target }) => rename(target.value, table)}
            />
            <TextInput
              label="Table"
              disabled={!chosen}
              value={table}
              onChange={({ target }) => rename(database, target.value)}
            />
          </Group>
          {manifest.instances.length === 0 && (
            <Text c="orange" size="xs">
              The project has no instance. An admin has to register one, and grant a namespace of it.
            </Text>
          )}
          <Group align="start" wrap="nowrap">
            <NativeSelect
              label="Mode"
              data={store?.modes ?? ['upsert']}
              value={sink.mode}
              onChange={({ target }) => edit({ mode: target.value })}
            />
            <TagsInput
              label="Keys"
              size="xs"
              flex={1}
              placeholder="The columns that identify a row"
              data={[...new Set(columns)]}
              value={[...sink.keys]}
              onChange={(keys) => edit({ keys })}
            />
          </Group>
          {store && (
            <details key={system}>
              <summary>{store.title} settings</summary>
              <Stack gap="xs" mt="xs">
                <SchemaFields schema={store.sinkSettings} value={sink} onChange={edit} />
              </Stack>
            </details>
          )}
        </Stack>
        <Stack gap="xs">
          <Refused project={manifest.project} error={sinkError} />
          {preview?.sink ? (
            <Forecast sink={preview.sink} />
          ) : (
            !sinkError && (
              <Empty title="What would change">
                It shows once the steps run, and the sink has a table and keys. Nothing is written until you
                start the Flow.
              </Empty>
            )
          )}
        </Stack>
      </div>
    </Panel>
  );
}

function Forecast({
  sink: { createTable, changes, totals },
}: {
  sink: NonNullable<Preview['sink']>;
}): ReactNode {
  const names = [...new Set(changes.flatMap(({ after }) => Object.keys(after)))];
  const rows = changes.map(({ effect, before, after, changed }) => [
    effect,
    ...names.map((name) =>
      before && effect === 'stale'
        ? (before[name] ?? null)
        : before && changed.includes(name)
          ? `${before[name] ?? 'null'} → ${after[name] ?? 'null'}`
          : (after[name] ?? null),
    ),
  ]);
  const summary = Object.entries(totals).flatMap(([effect, total]) =>
    total > 0 ? `${count(total)} ${effect}` : [],
  );
  return (
    <>
      {createTable && (
        <>
          <Text fw={500}>It will create this table</Text>
          <Code block className="wrapped">
            {createTable}
          </Code>
        </>
      )}
      <Text fw={500}>What would happen: {summary.join(', ') || 'nothing'}</Text>
      {Boolean(totals.stale) && (
        <Text c="dimmed" size="xs">
          A stale row stays as it is, because the table has that version or a newer one. A repair Job rewrites
          it with this Flow.
        </Text>
      )}
      {rows.length > 0 && (
        <RowsTable
          label="Changes"
          table={{ columns: ['effect', ...names].map((name) => ({ name })), rows }}
        />
      )}
    </>
  );
}
