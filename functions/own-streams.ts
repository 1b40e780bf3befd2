import { InvokeCommand, LambdaClient } from '@aws-sdk/client-lambda';
import type { ControlPorts } from '../shared/control/ports.ts';
import { requireVariable, streamFunctionName, VARIABLES } from '../shared/core/environment.ts';
import { Outage } from '../shared/core/errors.ts';
import { pastedContent } from '../shared/runners/preview/messages.ts';
import type { CanaryResult } from '../shared/runners/stream/canary.ts';
import { eventOf } from '../shared/runners/stream/kafka-event.ts';
import { mergedOutcomes } from '../shared/runners/stream/sent.ts';
import { takeOffsets } from '../shared/storage/sent-offsets.ts';
import { CONTROL_TIMEOUTS } from './common-ports.ts';

/** How the API's function calls the Streams' functions. */

/** API Gateway gives the whole request 30 seconds. */
const lambda = new LambdaClient({
  requestHandler: { ...CONTROL_TIMEOUTS, requestTimeout: 24_000 },
  maxAttempts: 1,
});

export async function invokeStream(stream: string, event: object): Promise<CanaryResult> {
  const FunctionName = streamFunctionName(requireVariable(VARIABLES.environment), stream);
  const { FunctionError, Payload } = await lambda
    .send(new InvokeCommand({ FunctionName, Payload: JSON.stringify(event) }))
    .catch((error: Error) => {
      throw new Outage(
        'NO_ANSWER',
        `Stream "${stream}" did not answer (${error.name}). Check its throttles, and that the API's subnets reach Lambda.`,
      );
    });
  // Its error may be about another project's Flow.
  if (FunctionError || !Payload)
    throw new Outage(
      'STREAM_FAILED',
      `Stream "${stream}" failed. The status of its Flows, or its log, says why.`,
    );
  return JSON.parse(Payload.transformToString());
}

/** In place of Kafka. */
export function directSender({ table, clock }: Pick<ControlPorts, 'table' | 'clock'>): ControlPorts['send'] {
  return async (topic, messages, streams) => {
    const firstOffset = await takeOffsets(table, topic, messages.length);
    const place = { cluster: '(sent)', topic, partition: 0, timestamp: clock.now() };
    const sent = eventOf(
      messages.map((message, index) => ({
        ...place,
        offset: firstOffset + index,
        ...pastedContent(message),
      })),
    );
    return mergedOutcomes(await Promise.all(streams.map((stream) => invokeStream(stream, { sent }))));
  };
}
