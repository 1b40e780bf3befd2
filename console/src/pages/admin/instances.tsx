import { Button, Group, NativeSelect, PasswordInput, Text, Textarea, TextInput } from '@mantine/core';
import { useSetState } from '@mantine/hooks';
import { useMutation } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { call, path } from '../../api/client.ts';
import { useInstanceKinds } from '../../api/queries.ts';
import type { Manifest } from '../../api/types.ts';
import { Collection } from './collection.tsx';
import { EntryDialog, type FormProps, NameInput } from './entry-form.tsx';

type Instance = Manifest['instances'][number];

export function Instances(): ReactNode {
  return (
    <Collection<Instance>
      title="Instances"
      noun="an instance"
      route="/instances"
      Form={InstanceForm}
      advice="Register the databases that Flows write to and the schema registries that they read with, then grant their namespaces to a project."
      columns={{
        Instance: ({ system, name }) => (
          <Text fw={500}>
            {system}.{name}
          </Text>
        ),
        URL: ({ url }) => <span className="exact wrapped">{url}</span>,
        Secret: ({ password }) => password?.secret ?? 'None',
        Connection: (instance) => <ConnectionTest instance={instance} />,
      }}
    />
  );
}

function ConnectionTest({ instance: { system, name } }: { instance: Instance }): ReactNode {
  const test = useMutation({
    mutationFn: () =>
      call<{ ok: boolean; message: string }>('POST', path`/instances/${`${system}.${name}`}/test`),
  });
  return (
    <Group wrap="nowrap">
      <Button variant="default" flex="none" loading={test.isPending} onClick={() => test.mutate()}>
        Test
      </Button>
      <Text size="xs" role="status" maw={340} c={test.data?.ok ? 'teal' : 'red'}>
        {(test.data ?? test.error)?.message}
      </Text>
    </Group>
  );
}

function InstanceForm({ saved, save, onClose }: FormProps<Instance>): ReactNode {
  const kinds = useInstanceKinds();
  const [form, set] = useSetState({
    system: 'postgresql',
    name: '',
    url: '',
    certificateAuthority: '',
    ...saved,
    newPassword: '',
  });
  const submit = async (): Promise<void> => {
    const { newPassword, certificateAuthority, ...instance } = form;
    // A secret of its own each time, so that a save which is refused cannot have changed a password that is in use.
    const secret = `${form.system}-${form.name.replace(/[^\w-]/g, '').slice(0, 30)}-${Date.now().toString(36)}`;
    if (newPassword) await call('PUT', path`/secrets/${secret}`, { body: { password: newPassword } });
    await save({
      ...instance,
      ...(newPassword && { password: { secret } }),
      certificateAuthority: certificateAuthority || undefined,
    });
  };
  const hint = kinds.find(({ system }) => system === form.system)?.url.replaceAll('`', '');
  return (
    <EntryDialog noun="instance" saved={saved} submit={submit} onClose={onClose}>
      <Group grow>
        <NativeSelect
          label="System"
          disabled={Boolean(saved)}
          data={kinds.map(({ system }) => system)}
          value={form.system}
          onChange={({ target }) => set({ system: target.value })}
        />
        <NameInput isSaved={Boolean(saved)} value={form.name} onChange={set} />
      </Group>
      <TextInput
        label="URL"
        required
        description={hint}
        value={form.url}
        onChange={({ target }) => set({ url: target.value })}
      />
      <PasswordInput
        label="Password"
        autoComplete="new-password"
        description="It is stored as a secret, and never shown again. Leave it empty for no change."
        value={form.newPassword}
        onChange={({ target }) => set({ newPassword: target.value })}
      />
      <Textarea
        label="Certificate authority"
        description="PEM text, if its certificate is from a private CA"
        value={form.certificateAuthority}
        onChange={({ target }) => set({ certificateAuthority: target.value })}
      />
    </EntryDialog>
  );
}
