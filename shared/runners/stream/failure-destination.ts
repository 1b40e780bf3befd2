import { streamOfFunction } from '../../core/environment.ts';
import { isObject } from '../../core/values/json.ts';
import { isKafkaEvent, type KafkaEvent } from './kafka-event.ts';

/** Where Lambda puts the batches that a mapping with an S3 destination has given up on. */
export const DESTINATION_PREFIX = 'aws/lambda/';

/** Undefined if the object does not hold a whole event for one of our Streams. */
export function readDiscarded(
  body: Buffer,
): { readonly stream: string; readonly event: KafkaEvent } | undefined {
  try {
    const { requestContext, payload } = JSON.parse(body.toString());
    const event: unknown = isObject(payload) ? payload : JSON.parse(payload);
    const stream = streamOfFunction(requestContext.functionArn);
    return stream && isKafkaEvent(event) ? { stream, event } : undefined;
  } catch {
    return undefined;
  }
}
