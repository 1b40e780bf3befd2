import { Button, Center, Paper, PasswordInput, Stack, Text, Title } from '@mantine/core';
import { type ReactNode, useState } from 'react';
import { queryClient } from './api/queries.ts';
import { setLocalToken } from './api/session.ts';

export function TokenForm(): ReactNode {
  const [token, setToken] = useState('');
  return (
    <Center h="100vh">
      <Paper
        withBorder
        p="lg"
        w={400}
        component="form"
        onSubmit={(event) => {
          event.preventDefault();
          setLocalToken(token.replace(/^.*#token=|\W/g, ''));
          void queryClient.resetQueries({ queryKey: ['/me'] });
        }}
      >
        <Stack>
          <Title order={1} size="h4">
            Wormhole
          </Title>
          <Text c="dimmed">
            Paste the token that “wormhole dev” printed. It makes a new one each time it starts.
          </Text>
          <PasswordInput
            label="Token"
            value={token}
            onChange={({ target }) => setToken(target.value)}
            required
          />
          <Button type="submit">Sign in</Button>
        </Stack>
      </Paper>
    </Center>
  );
}
