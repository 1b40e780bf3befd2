import { Logger } from '@aws-lambda-powertools/logger';
import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { LambdaClient } from '@aws-sdk/client-lambda';
import { systemClock } from '../shared/ports.ts';
import { ItemTable } from '../shared/storage/item-table.ts';
import { requireVariable, VARIABLES } from '../shared/stream/environment.ts';
import { handleDeploymentEvent, isDeploymentEvent } from '../shared/topics/deployment-events.ts';
import { Reconciler } from '../shared/topics/reconciler.ts';
import { deadlineOf, type LambdaContext } from './ports.ts';

const ANSWER_RESERVE_MS = 90_000;

// Short, so that a call and its retries end before the reconciler's lease does.
const requestHandler = { connectionTimeout: 3000, requestTimeout: 10_000, throwOnRequestTimeout: true };

const ports = {
  table: new ItemTable(new DynamoDBClient({ requestHandler }), requireVariable(VARIABLES.table)),
  lambda: new LambdaClient({ requestHandler }),
  clock: systemClock,
  logger: new Logger({ serviceName: 'wormhole', persistentKeys: { function: 'reconciler' } }),
};
const reconciler = new Reconciler(ports);

/** Any event but CloudFormation's, such as the schedule's or the API's, asks for one pass. */
export function handler(event: unknown, context?: LambdaContext): Promise<void> {
  if (!isDeploymentEvent(event)) return reconciler.run();
  return handleDeploymentEvent(event, ports, deadlineOf(context, ANSWER_RESERVE_MS));
}
