import { requireVariable, VARIABLES } from '../shared/core/environment.ts';
import { createStreamHandler } from '../shared/runners/stream/handler.ts';
import { deadlineOf, type LambdaContext } from './deadline.ts';
import { withTunedHeap } from './heap.ts';
import { awsPorts } from './ports.ts';

const PARKING_RESERVE_MS = 30_000;

const stream = requireVariable(VARIABLES.stream);
const handleEvent = withTunedHeap(createStreamHandler(stream, awsPorts(import.meta.url, { stream })));

/** Returns nothing, which the event-source mapping takes as success. */
export async function handler(event: unknown, context?: LambdaContext): Promise<void> {
  await handleEvent(event, deadlineOf(context, PARKING_RESERVE_MS));
}
