import { Autocomplete, CloseButton, NativeSelect, Table, Text, TextInput } from '@mantine/core';
import type { ReactNode } from 'react';
import type { MessageField } from '../../api/types.ts';

const SCALARS = [
  'string',
  'int',
  'long',
  'float',
  'double',
  'decimal',
  'boolean',
  'binary',
  'date',
  'datetime',
];
const TYPES = [...SCALARS, 'jsonobject', 'jsonarray', ...SCALARS.map((type) => `${type}array`)];
const SYSTEM_FIELDS = ['ums_id_', 'ums_ts_', 'ums_op_'];
const NESTED: Readonly<Record<string, string>> = {
  jsonarray: 'A row for each element',
  jsonobject: 'Its fields',
  tuple: 'Its pieces',
};

interface Props {
  readonly fields: readonly MessageField[];
  readonly onChange: (fields: readonly MessageField[]) => void;
}

export function SchemaTable(props: Props): ReactNode {
  return (
    <Table verticalSpacing={2} horizontalSpacing={4} withRowBorders={false} aria-label="Schema">
      <Table.Caption ta="left" fz="xs">
        Name a column ums_id_, ums_ts_ or ums_op_ to make it the version, the event time or the operation.
      </Table.Caption>
      <Table.Thead>
        <Table.Tr fz="xs">
          {['Field', 'Type', 'Column', ''].map((heading) => (
            <Table.Th key={heading} fw={500}>
              {heading}
            </Table.Th>
          ))}
        </Table.Tr>
      </Table.Thead>
      <Table.Tbody>
        <FieldRows {...props} depth={0} />
      </Table.Tbody>
    </Table>
  );
}

function FieldRows({ fields, onChange, depth }: Props & { depth: number }): ReactNode {
  return [...fields.entries()].map(([index, field]) => (
    <FieldRow
      key={`${index} ${field.name}`}
      field={field}
      depth={depth}
      onChange={(changes) => onChange(fields.with(index, { ...field, ...changes }))}
      onRemove={fields.length > 1 ? () => onChange(fields.toSpliced(index, 1)) : undefined}
    />
  ));
}

function FieldRow({
  field,
  depth,
  onChange,
  onRemove,
}: {
  field: MessageField;
  depth: number;
  onChange: (changes: Partial<MessageField>) => void;
  onRemove?: () => void;
}): ReactNode {
  const { name, type, rename = '', sub_fields: parts } = field;
  return (
    <>
      <Table.Tr>
        <Table.Td className="exact wrapped" pl={4 + depth * 16}>
          {name}
        </Table.Td>
        <Table.Td>
          {parts ? (
            <Text c="dimmed" size="xs">
              {NESTED[type]}
            </Text>
          ) : (
            <NativeSelect
              aria-label={`Type of ${name}`}
              data={TYPES}
              value={type}
              onChange={({ target }) => onChange({ type: target.value })}
            />
          )}
        </Table.Td>
        <Table.Td>
          {!parts && (
            <Autocomplete
              aria-label={`Column of ${name}`}
              placeholder={name.toLowerCase()}
              data={SYSTEM_FIELDS}
              value={rename}
              onChange={(own) => onChange({ rename: own || undefined, ums_sys_mapping: undefined })}
            />
          )}
          {rename === 'ums_op_' && (
            <TextInput
              mt={4}
              aria-label="Values of the operations"
              placeholder="i:add,u:edit,d:drop"
              value={field.ums_sys_mapping ?? ''}
              onChange={({ target }) => onChange({ ums_sys_mapping: target.value || undefined })}
            />
          )}
        </Table.Td>
        <Table.Td w={28}>
          {onRemove && <CloseButton size="sm" aria-label={`Leave out ${name}`} onClick={onRemove} />}
        </Table.Td>
      </Table.Tr>
      {parts && (
        <FieldRows fields={parts} depth={depth + 1} onChange={(own) => onChange({ sub_fields: own })} />
      )}
    </>
  );
}
