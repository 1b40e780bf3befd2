import { Logger } from '@aws-lambda-powertools/logger';
import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { S3Client } from '@aws-sdk/client-s3';
import { Connections, connectWith } from '../shared/connectors/connections.ts';
import { deployedExtensions } from '../shared/extensions/deployed.ts';
import { emfMetrics } from '../shared/monitoring/emf-metrics.ts';
import { systemClock } from '../shared/ports.ts';
import { ItemTable } from '../shared/storage/item-table.ts';
import { S3ObjectStore } from '../shared/storage/s3-object-store.ts';
import { secretsManager } from '../shared/storage/secrets-manager.ts';
import { requireVariable, VARIABLES } from '../shared/stream/environment.ts';
import type { StreamPorts } from '../shared/stream/handler.ts';

export interface LambdaContext {
  getRemainingTimeInMillis?(): number;
}

// The SDK waits for ever by default, and a stalled request would use up the whole invocation.
const requestHandler = { connectionTimeout: 5000, requestTimeout: 30_000, throwOnRequestTimeout: true };

/** `entryUrl` is the URL of the function's own module, beside which its extensions are bundled. */
export function awsPorts(entryUrl: string, logFields: Record<string, string>): StreamPorts {
  const secrets = secretsManager(requireVariable(VARIABLES.secretPrefix));
  const extensions = deployedExtensions(entryUrl);
  return {
    table: new ItemTable(new DynamoDBClient({ requestHandler }), requireVariable(VARIABLES.table)),
    objects: new S3ObjectStore(new S3Client({ requestHandler }), requireVariable(VARIABLES.bucket)),
    connections: new Connections(connectWith({ secrets, extensions }), systemClock),
    extensions,
    clock: systemClock,
    logger: new Logger({ serviceName: 'wormhole', persistentKeys: logFields }),
    metrics: emfMetrics(requireVariable(VARIABLES.environment)),
    streamsWithDestination: process.env[VARIABLES.streamsWithDestination]?.split(',').filter(Boolean),
  };
}

/** When to leave off, so that this long is left for storing what was not done. */
export function deadlineOf(context: LambdaContext | undefined, reserveMs: number): number {
  const remainingMs = context?.getRemainingTimeInMillis?.() ?? Number.POSITIVE_INFINITY;
  return Date.now() + remainingMs - Math.min(reserveMs, remainingMs / 3);
}
