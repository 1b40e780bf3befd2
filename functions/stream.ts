import { Logger } from '@aws-lambda-powertools/logger';
import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { S3Client } from '@aws-sdk/client-s3';
import { Connections, connectWith } from '../shared/connectors/connections.ts';
import { deployedExtensions } from '../shared/extensions/deployed.ts';
import { systemClock } from '../shared/ports.ts';
import { ItemTable } from '../shared/storage/item-table.ts';
import { S3ObjectStore } from '../shared/storage/s3-object-store.ts';
import { secretsManager } from '../shared/storage/secrets-manager.ts';
import { requireVariable, STREAM_VARIABLES } from '../shared/stream/environment.ts';
import { createStreamHandler } from '../shared/stream/handler.ts';

// The SDK waits for ever by default, and a stalled request would use up the whole invocation.
const requestHandler = { connectionTimeout: 5000, requestTimeout: 30_000, throwOnRequestTimeout: true };

const stream = requireVariable(STREAM_VARIABLES.stream);
const secrets = secretsManager(requireVariable(STREAM_VARIABLES.secretPrefix));
const extensions = deployedExtensions(import.meta.url);
const handleEvent = createStreamHandler(stream, {
  table: new ItemTable(new DynamoDBClient({ requestHandler }), requireVariable(STREAM_VARIABLES.table)),
  objects: new S3ObjectStore(new S3Client({ requestHandler }), requireVariable(STREAM_VARIABLES.bucket)),
  connections: new Connections(connectWith({ secrets, extensions }), systemClock),
  extensions,
  clock: systemClock,
  logger: new Logger({ serviceName: 'wormhole', persistentKeys: { stream } }),
});

/** Returns nothing, which the event-source mapping takes as success. */
export async function handler(event: unknown): Promise<void> {
  await handleEvent(event);
}
