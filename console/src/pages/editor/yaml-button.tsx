import { Button, Code, CopyButton, Modal, Stack, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { DialogButton } from '../../components/dialogs.tsx';

export function YamlButton({ yaml }: { yaml: string }): ReactNode {
  return (
    <DialogButton label="Show as YAML">
      {(close) => (
        <Modal opened onClose={close} title="As YAML">
          <Stack align="stretch">
            <Text c="dimmed">Add this to the project’s manifest, for “wormhole apply”.</Text>
            <Code block>{yaml}</Code>
            <CopyButton value={yaml}>
              {({ copied, copy }) => (
                <Button ml="auto" onClick={copy}>
                  {copied ? 'Copied' : 'Copy'}
                </Button>
              )}
            </CopyButton>
          </Stack>
        </Modal>
      )}
    </DialogButton>
  );
}
