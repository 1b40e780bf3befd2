import { Group } from '@mantine/core';
import { type ComponentType, type ReactNode, useState } from 'react';
import { call, path } from '../../api/client.ts';
import { useList } from '../../api/queries.ts';
import { ConfirmButton, DialogButton } from '../../components/dialogs.tsx';
import { Panel } from '../../components/layout.tsx';
import { Empty, Loaded } from '../../components/states.tsx';
import { ItemsTable } from '../../components/tables.tsx';
import type { FormProps } from './entry-form.tsx';

interface Entry<Value> {
  readonly name: string;
  readonly version: number;
  readonly value: Value;
}

interface Props<Value> {
  readonly title: string;
  readonly noun: string;
  readonly route: string;
  /** What to do while there are none. */
  readonly advice: string;
  readonly columns: Readonly<Record<string, (value: Value) => ReactNode>>;
  readonly Form: ComponentType<FormProps<Value>>;
}

/** A list of one kind of object, with its forms to add, edit and delete. */
export function Collection<Value>({ title, noun, route, advice, columns, Form }: Props<Value>): ReactNode {
  const cells = Object.entries(columns).map(([heading, cell]) => [
    heading,
    ({ value }: Entry<Value>) => cell(value),
  ]);
  const actions = (entry: Entry<Value>): ReactNode => (
    <Group justify="end" wrap="nowrap">
      <DialogButton label="Edit">
        {(close) => <Editing {...{ entry, route, Form }} onClose={close} />}
      </DialogButton>
      <ConfirmButton
        label="Delete"
        subject={entry.name}
        consequence="It is refused if a Flow or a Job still needs it."
        act={() => call('DELETE', route + path`/${entry.name}`, entry)}
      />
    </Group>
  );
  return (
    <Panel
      title={title}
      actions={
        <DialogButton label={`Add ${noun}`} variant="filled">
          {(close) => <Form save={(body) => call('POST', route, { body })} onClose={close} />}
        </DialogButton>
      }
    >
      <Loaded query={useList<Entry<Value>>(route)}>
        {(items) => (
          <ItemsTable
            items={items}
            keyOf={({ name }) => name}
            columns={{ ...Object.fromEntries(cells), '': actions }}
            empty={<Empty title="None yet">{advice}</Empty>}
          />
        )}
      </Loaded>
    </Panel>
  );
}

/** It keeps the version that it opened with, so that a change by someone else meanwhile is a conflict. */
function Editing<Value>({
  entry,
  route,
  Form,
  onClose,
}: Pick<Props<Value>, 'route' | 'Form'> & { entry: Entry<Value>; onClose: () => void }): ReactNode {
  const [{ name, version, value }] = useState(entry);
  return (
    <Form
      saved={value}
      save={(body) => call('PUT', route + path`/${name}`, { body, version })}
      onClose={onClose}
    />
  );
}
