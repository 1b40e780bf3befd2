import { once } from 'node:events';
import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import dynalite from 'dynalite';
import { freePort, startMoto } from './servers.ts';

function served(port, stop) {
  const client = new DynamoDBClient({
    endpoint: `http://127.0.0.1:${port}`,
    region: 'us-east-1',
    credentials: { accessKeyId: 'testtest', secretAccessKey: 'testtest' },
  });
  return {
    port,
    client,
    async stop() {
      client.destroy();
      await stop();
    },
  };
}

export async function startDynalite() {
  const server = dynalite({ createTableMs: 0 });
  server.keepAliveTimeout = 0;
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return served(server.address().port, () => new Promise((resolve) => server.close(resolve)));
}

export async function startMotoDynamo() {
  const { endpoint, stop } = await startMoto(await freePort());
  return served(Number(new URL(endpoint).port), stop);
}
