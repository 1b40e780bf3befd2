import { type SFNClient, StartExecutionCommand } from '@aws-sdk/client-sfn';
import { contentId } from '../../storage/stored-format.ts';
import { executionInput } from './execution-input.ts';
import type { Launcher } from './jobs.ts';

/** A batch that began before a Flow was published ends within Lambda's limit for Kafka, and is then in the backup. */
const LIVE_BATCH_SECONDS = 840;

export function stepFunctionsLauncher(client: SFNClient, stateMachineArn: string): Launcher {
  return {
    async launch(start, { afterLiveBatches }) {
      const input = executionInput(start, afterLiveBatches ? LIVE_BATCH_SECONDS : 0);
      // Names allow few characters, and the hash keeps apart those that lose some.
      const name = `${start.runId.replace(/[^\w-]/g, '_').slice(0, 47)}-${contentId(JSON.stringify(start))}`;
      await client.send(new StartExecutionCommand({ stateMachineArn, name, input })).catch((error: Error) => {
        if (error.name !== 'ExecutionAlreadyExists') throw error;
      });
    },
  };
}
