import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { CreateTableCommand, DynamoDBClient, waitUntilTableExists } from '@aws-sdk/client-dynamodb';
import dynalite from 'dynalite';
import { ItemTable, TABLE_KEYS } from '../../shared/storage/item-table.ts';

export interface LocalTable {
  readonly table: ItemTable;
  readonly endpoint: string;
  readonly name: string;
  close(): Promise<void>;
}

const NAME = 'wormhole';

/** dynalite behind the real DynamoDB client. Without a path, it is kept in memory. */
export async function startLocalTable(path?: string): Promise<LocalTable> {
  const server = dynalite({ createTableMs: 0, path });
  // A long batch leaves the connection idle, and closing it would race with the next request.
  server.keepAliveTimeout = 0;
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const endpoint = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const credentials = { accessKeyId: 'local', secretAccessKey: 'local' };
  // Every setting is given, so that nothing is looked up in the user's AWS profile or on the network.
  const client = new DynamoDBClient({
    endpoint,
    credentials,
    region: 'us-east-1',
    defaultsMode: 'standard',
    useFipsEndpoint: false,
    useDualstackEndpoint: false,
  });
  const finishRequests = watchRequests(client);
  await createTable(client);
  return {
    table: new ItemTable(client, NAME),
    endpoint,
    name: NAME,
    async close() {
      await finishRequests();
      client.destroy();
      await new Promise((resolve) => server.close(resolve));
    },
  };
}

/**
 * dynalite throws, where nothing can catch it, if its database closes under a request, and a slow write of status
 * carries on after its batch. The result refuses new requests, and waits for those that are under way.
 */
function watchRequests(client: DynamoDBClient): () => Promise<unknown> {
  const requests = new Set<Promise<unknown>>();
  let isClosing = false;
  client.middlewareStack.add((next) => async (input) => {
    if (isClosing) throw new Error('The local table is closed.');
    const request = next(input);
    requests.add(request);
    return request.finally(() => requests.delete(request));
  });
  return () => {
    isClosing = true;
    return Promise.allSettled(requests);
  };
}

async function createTable(client: DynamoDBClient): Promise<void> {
  const command = new CreateTableCommand({
    TableName: NAME,
    BillingMode: 'PAY_PER_REQUEST',
    AttributeDefinitions: Object.values(TABLE_KEYS).map((key) => ({
      AttributeName: key,
      AttributeType: 'S',
    })),
    KeySchema: [
      { AttributeName: TABLE_KEYS.partition, KeyType: 'HASH' },
      { AttributeName: TABLE_KEYS.sort, KeyType: 'RANGE' },
    ],
  });
  await client.send(command).catch((error: Error) => {
    if (error.name !== 'ResourceInUseException') throw error;
  });
  await waitUntilTableExists({ client, minDelay: 0.02, maxDelay: 0.2, maxWaitTime: 30 }, { TableName: NAME });
}
