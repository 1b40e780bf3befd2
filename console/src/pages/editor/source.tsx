import { Autocomplete, Button, Group, NativeSelect, Stack, Text, Textarea, TextInput } from '@mantine/core';
import { useMutation } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { call, path } from '../../api/client.ts';
import { useFormats } from '../../api/queries.ts';
import type { FormatView, Manifest } from '../../api/types.ts';
import { Panel } from '../../components/layout.tsx';
import { SchemaFields } from '../../components/schema-fields.tsx';
import { Problem } from '../../components/states.tsx';
import { namespacesRead } from '../../flows.ts';
import { plural } from '../../format.ts';
import { type Draft, type DraftSource, mergedFields } from './draft.ts';
import { Tables } from './preview-tables.tsx';
import { samplesIn } from './samples.ts';
import { SchemaTable } from './schema-table.tsx';
import type { LivePreview } from './use-preview.ts';

interface Props {
  readonly draft: Draft;
  readonly manifest: Manifest;
  readonly live: LivePreview;
  readonly pasted: string;
  readonly onPaste: (text: string) => void;
  readonly onChange: (changes: Partial<Draft>) => void;
}

export function SourcePanel({ draft, manifest, live, pasted, onPaste, onChange }: Props): ReactNode {
  const namespace = draft.flow.source;
  const declared = manifest.sources.find((own) => own.namespace.toLowerCase() === namespace.toLowerCase());
  const source: DraftSource = draft.source ?? declared ?? { format: 'ums' };
  const edit = (changes: Partial<DraftSource>): void =>
    onChange({
      source: { ...source, ...changes },
      sourceBefore: draft.source ? draft.sourceBefore : declared,
    });
  const formats = useFormats();
  const current = formats.find(({ name }) => name === source.format);
  /** A source is refused for a setting that its format does not have. */
  const inFormat = (format: string): Partial<DraftSource> => {
    const kept = settingsOf(formats.find(({ name }) => name === format));
    const dropped = Object.keys(settingsOf(current)).filter((name) => !(name in kept));
    return { format, schema: undefined, ...Object.fromEntries(dropped.map((name) => [name, undefined])) };
  };
  const infer = useMutation({
    mutationFn: (text: string) =>
      call<DraftSource>('POST', path`/projects/${manifest.project}/infer`, {
        body: { messages: samplesIn(text), registry: source.registry },
      }),
  });
  const detect = (text: string): void =>
    infer.mutate(text, {
      onSuccess: ({ format, schema }) =>
        (format !== 'ums' || source.format !== 'ums') &&
        edit({
          ...inFormat(format),
          schema: schema && { fields: mergedFields(source.schema?.fields ?? [], schema.fields) },
        }),
    });
  const known = [
    ...new Set([...manifest.sources.map((own) => own.namespace), ...manifest.flows.flatMap(namespacesRead)]),
  ];
  const paste = (text: string): void => {
    onPaste(text);
    // Only into an empty box, and for a new source, so that nobody's adjustments are overwritten.
    if (!pasted.trim() && text.trim().length > 1 && !known.includes(namespace) && !draft.source) detect(text);
  };
  return (
    <Panel
      title="Source"
      note={draft.source && known.includes(namespace) && 'Saving changes it for every Flow that reads it'}
    >
      <div className="halves">
        <Stack gap="xs">
          <Autocomplete
            label="Source namespace"
            description="Pick one, or write kafka.instance.topic.table"
            data={known}
            limit={30}
            value={namespace}
            onChange={(own) => onChange({ flow: { ...draft.flow, source: own } })}
          />
          <Textarea
            label="Sample messages"
            description="One to a line, with “Base64: ” before a binary one. Leave it empty to use the newest in the backup."
            rows={5}
            classNames={{ input: 'exact' }}
            value={pasted}
            onChange={({ target }) => paste(target.value)}
          />
          <Group align="end" wrap="nowrap">
            <NativeSelect
              label="Format"
              data={current ? formats.map(({ name }) => name) : [source.format]}
              value={source.format}
              onChange={({ target }) => edit(inFormat(target.value))}
            />
            <TextInput
              label="Topic"
              placeholder={namespace.split('.')[2]}
              flex={1}
              value={String(source.topic ?? '')}
              onChange={({ target }) => edit({ topic: target.value || undefined })}
            />
            <Button
              variant="default"
              disabled={!pasted.trim()}
              loading={infer.isPending}
              onClick={() => detect(pasted)}
            >
              Infer from the sample
            </Button>
          </Group>
          <Problem error={infer.error} />
          {current && (
            <details key={`${namespace} ${current.name}`}>
              <summary>{current.title} settings</summary>
              <Stack gap="xs" mt="xs">
                <Text c="dimmed" size="xs">
                  {current.summary}
                </Text>
                <SchemaFields schema={{ properties: settingsOf(current) }} value={source} onChange={edit} />
              </Stack>
            </details>
          )}
          {source.schema && (
            <SchemaTable fields={source.schema.fields} onChange={(fields) => edit({ schema: { fields } })} />
          )}
        </Stack>
        <Stack gap="xs">
          <Tables
            tables={live.preview?.source}
            label="Source rows"
            empty={
              live.error
                ? 'Its rows show here once the error above is mended.'
                : 'Give a namespace and paste a message, and its rows show here.'
            }
          />
          {live.preview?.unmatched.map(({ address, rows }) => (
            <Text key={address} c="orange" size="xs" className="wrapped">
              {plural(rows, 'row')} of {address} would not reach this Flow. Check the namespace.
            </Text>
          ))}
        </Stack>
      </div>
    </Panel>
  );
}

/** Without `schema`, which has a table of its own. */
function settingsOf(format: FormatView | undefined): object {
  const { schema, ...others } = Object(format?.sourceSettings.properties);
  return others;
}
