import { Checkbox, NativeSelect, NumberInput, Textarea, TextInput } from '@mantine/core';
import { type ReactNode, useState } from 'react';
import { parse, stringify } from 'yaml';
import type { Settings } from '../api/types.ts';
import { inWords } from '../format.ts';

/** As much of JSON Schema as a form needs. */
interface Property {
  readonly type?: string;
  readonly enum?: readonly string[];
  readonly default?: unknown;
  readonly description?: string;
}

interface FieldProps {
  readonly name: string;
  readonly property: Property;
  readonly value: unknown;
  readonly onChange: (value: unknown) => void;
}

/** A field for each setting of a zod schema, as the API gives it. An emptied field goes back to its default. */
export function SchemaFields({
  schema,
  value,
  onChange,
}: {
  schema: Settings;
  value: Settings;
  onChange: (changes: Settings) => void;
}): ReactNode {
  return Object.entries((schema.properties ?? {}) as Record<string, Property>).map(([name, property]) => (
    <Field
      key={name}
      name={name}
      property={property}
      value={value[name]}
      onChange={(own) => onChange({ [name]: own })}
    />
  ));
}

function Field(props: FieldProps): ReactNode {
  const { name, property, value, onChange } = props;
  const common = { label: inWords(name), description: property.description };
  const placeholder = String(property.default ?? '');
  // What such a setting is when left out depends on the others, so a checkbox could show it wrongly.
  if (property.type === 'boolean' && property.default === undefined)
    return (
      <NativeSelect
        {...common}
        data={['', 'true', 'false']}
        value={String(value ?? '')}
        onChange={({ target }) => onChange(target.value ? target.value === 'true' : undefined)}
      />
    );
  if (property.type === 'boolean')
    return (
      <Checkbox
        {...common}
        checked={Boolean(value ?? property.default)}
        onChange={({ target }) => onChange(target.checked)}
      />
    );
  if (property.enum) {
    const data = property.default === undefined ? ['', ...property.enum] : property.enum;
    return (
      <NativeSelect
        {...common}
        data={data}
        value={String(value ?? placeholder)}
        onChange={({ target }) => onChange(target.value || undefined)}
      />
    );
  }
  if (property.type === 'integer' || property.type === 'number')
    return (
      <NumberInput
        {...common}
        placeholder={placeholder}
        value={(value as number) ?? ''}
        onChange={(own) => onChange(own === '' ? undefined : own)}
      />
    );
  if (property.type === 'string')
    return (
      <TextInput
        {...common}
        placeholder={placeholder}
        value={String(value ?? '')}
        onChange={({ target }) => onChange(target.value || undefined)}
      />
    );
  return <YamlField {...common} value={value} onChange={onChange} />;
}

/** For a list or a nested setting. It keeps the text as it is typed, and passes on only what can be read. */
function YamlField({
  value,
  onChange,
  ...labels
}: {
  label: string;
  description?: string;
  value: unknown;
  onChange: (value: unknown) => void;
}): ReactNode {
  const [text, setText] = useState(() => (value === undefined ? '' : stringify(value).trimEnd()));
  const [error, setError] = useState<string>();
  const edit = (typed: string): void => {
    setText(typed);
    try {
      onChange(parse(typed) ?? undefined);
      setError(undefined);
    } catch {
      setError('This is not YAML yet, so the last readable value holds.');
    }
  };
  return (
    <Textarea
      {...labels}
      placeholder="YAML"
      rows={Math.min(text.split('\n').length, 8)}
      classNames={{ input: 'exact' }}
      value={text}
      error={error}
      onChange={({ target }) => edit(target.value)}
    />
  );
}
