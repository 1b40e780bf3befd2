import { ConfigurationError, messageOf, Outage, RowError } from '../../core/errors.ts';

export const TOO_LARGE_FOR_TOPIC = new RowError(
  'TOO_LARGE',
  "The record is larger than the topic allows. Raise the topic's max.message.bytes, or use compression, then redrive.",
);

interface DriverError extends Error {
  readonly type?: string;
  readonly retriable?: boolean;
}

/** `name` is the instance's, as `kafka.NAME`. */
export function classify(error: unknown, name: string, topic: string): RowError | Outage {
  if (error instanceof Outage) return error;
  if (error instanceof ConfigurationError) return new Outage('INVALID_FLOW', error.message);
  const cause = rootCause(error);
  const { type = '' } = cause;
  const detail = messageOf(cause);
  if (type === 'MESSAGE_TOO_LARGE' || type === 'RECORD_LIST_TOO_LARGE') return TOO_LARGE_FOR_TOPIC;
  if (type === 'UNKNOWN_TOPIC_OR_PARTITION' || type === 'INVALID_TOPIC_EXCEPTION')
    return new Outage('MISSING_TABLE', `${name} has no topic "${topic}". Create it, or correct the name.`, {
      detail,
      transient: true,
    });
  if (type.endsWith('AUTHORIZATION_FAILED'))
    return new Outage(
      'NOT_PERMITTED',
      `${name} does not let this user write to "${topic}". Grant it Describe and Write.`,
      { detail },
    );
  if (/SASL/.test(cause.name + type)) {
    const message = `${name} refuses the sign-in. Check the URL's user and sasl, and the secret or the IAM policy.`;
    return new Outage('SIGN_IN_FAILED', message, { detail, storeDown: true });
  }
  if (/certificate/i.test(detail)) {
    const message = `The certificate of ${name} is not trusted for its host. Check the URL and the instance's certificateAuthority.`;
    return new Outage('TLS_FAILED', message, { detail, storeDown: true });
  }
  if (/Connection|Timeout|BrokerNotFound/.test(cause.name)) {
    const message = `Cannot reach ${name}. Check that it is running, and the URL's brokers, tls and sasl. Off loopback, a listener without TLS needs ?tls=false.`;
    return new Outage('STORE_UNREACHABLE', message, {
      detail,
      storeDown: true,
      transient: !/timeout|timed out/i.test(detail),
    });
  }
  return new Outage('STORE_ERROR', `${name} did not take the request (${type || cause.name}).`, {
    detail,
    transient: cause.retriable === true,
    mayBeRows: ['INVALID_RECORD', 'CORRUPT_MESSAGE', 'INVALID_TIMESTAMP'].includes(type),
  });
}

/** kafkajs wraps an error once for each layer that gave up retrying. */
function rootCause(error: unknown): DriverError {
  if (!(error instanceof Error)) return new Error(String(error));
  const isWrapper = /NumberOfRetriesExceeded|NonRetriableError/.test(error.name);
  return isWrapper && error.cause ? rootCause(error.cause) : error;
}
