import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, it, onTestFinished, vi } from 'vitest';
import { secretsManager } from '../../shared/storage/secrets-manager.ts';

it('reports an outage when Secrets Manager never answers', { timeout: 10_000 }, async () => {
  const server = createServer(() => {}).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  vi.stubEnv('AWS_ENDPOINT_URL_SECRETS_MANAGER', `http://127.0.0.1:${server.address().port}`);
  const requestHandler = { requestTimeout: 50, throwOnRequestTimeout: true };

  await expect(secretsManager('wormhole/dev/', { requestHandler }).read('dw')).rejects.toMatchObject({
    code: 'NO_SECRET',
    message: expect.stringContaining('TimeoutError'),
    storeDown: true,
  });
});
