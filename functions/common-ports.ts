import { Logger } from '@aws-lambda-powertools/logger';
import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { requireVariable, VARIABLES } from '../shared/core/environment.ts';
import { systemClock } from '../shared/core/ports.ts';
import type { StreamPorts } from '../shared/runners/stream/handler.ts';
import { ItemTable } from '../shared/storage/item-table.ts';

/** The SDK waits for ever by default, and a stalled request would use up the whole invocation. */
interface Timeouts {
  readonly connectionTimeout: number;
  readonly requestTimeout: number;
  readonly throwOnRequestTimeout: true;
}

export const DATA_TIMEOUTS: Timeouts = {
  connectionTimeout: 5000,
  requestTimeout: 30_000,
  throwOnRequestTimeout: true,
};

/** Short, so that a call and its retries end before the reconciler's lease does. */
export const CONTROL_TIMEOUTS: Timeouts = {
  connectionTimeout: 3000,
  requestTimeout: 10_000,
  throwOnRequestTimeout: true,
};

/** What every function has. It is apart from `awsPorts`, so that the reconciler's bundle holds no store. */
export function commonPorts(
  requestHandler: Timeouts,
  logFields: Record<string, string>,
): Pick<StreamPorts, 'table' | 'clock' | 'logger'> {
  return {
    table: new ItemTable(new DynamoDBClient({ requestHandler }), requireVariable(VARIABLES.table)),
    clock: systemClock,
    logger: new Logger({ serviceName: 'wormhole', persistentKeys: logFields }),
  };
}
