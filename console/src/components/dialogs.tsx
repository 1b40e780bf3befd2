import { Button, type ButtonProps, Group, Modal, Stack, Text } from '@mantine/core';
import { type ReactNode, useState } from 'react';
import { useAction } from '../api/queries.ts';
import { Problem } from './states.tsx';

interface FormProps {
  readonly title: string;
  readonly verb: string;
  readonly isDangerous?: boolean;
  readonly submit: () => Promise<unknown>;
  readonly onClose: () => void;
  readonly children: ReactNode;
}

/** It stays open, with the reason, if the API refuses. */
export function FormDialog({ title, verb, isDangerous, submit, onClose, children }: FormProps): ReactNode {
  const action = useAction(submit);
  return (
    <Modal
      opened
      onClose={onClose}
      title={
        <Text fw={600} size="md" span>
          {title}
        </Text>
      }
      closeOnClickOutside={false}
    >
      <form
        onSubmit={(event) => {
          event.preventDefault();
          action.mutate(undefined, { onSuccess: onClose });
        }}
      >
        <Stack>
          {children}
          <Problem error={action.error} />
          <Group justify="end">
            <Button variant="default" onClick={onClose}>
              Cancel
            </Button>
            <Button type="submit" color={isDangerous ? 'red' : undefined} loading={action.isPending}>
              {verb}
            </Button>
          </Group>
        </Stack>
      </form>
    </Modal>
  );
}

/** A button that shows a dialog until that is closed. */
export function DialogButton({
  label,
  children,
  ...button
}: Omit<ButtonProps, 'children'> & { label: string; children: (close: () => void) => ReactNode }): ReactNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <Button variant="default" {...button} onClick={() => setOpen(true)}>
        {label}
      </Button>
      {isOpen && children(() => setOpen(false))}
    </>
  );
}

interface ConfirmProps extends Omit<ButtonProps, 'children'> {
  readonly label: string;
  readonly subject: string;
  readonly consequence: string;
  readonly act: () => Promise<unknown>;
}

export function ConfirmButton({ label, subject, consequence, act, ...button }: ConfirmProps): ReactNode {
  return (
    <DialogButton label={label} {...button}>
      {(close) => (
        <FormDialog title={`${label} ${subject}?`} verb={label} isDangerous submit={act} onClose={close}>
          <Text>{consequence}</Text>
        </FormDialog>
      )}
    </DialogButton>
  );
}
