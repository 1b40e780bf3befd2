import { errors, types } from 'cassandra-driver';
import {
  asOutage,
  ConfigurationError,
  codeOf,
  messageOf,
  Outage,
  type OutageOptions,
} from '../../core/errors.ts';
import { socketAdvice } from '../network/cluster-tls.ts';

/** The server's messages can quote a value, so they go only into `detail`. */

const CODES = types.responseErrorCodes;
/** The driver has no name for it. */
const TRANSACTION_UNKNOWN = 0x1700;

const BUSY = ['BUSY', 'did not finish a statement in time.', { transient: true }] as const;

const ANSWERS = new Map<number, readonly [code: string, advice: string, options: OutageOptions]>([
  [CODES.invalid, ['REFUSED', 'refused a statement. The parked batch has its message.', { mayBeRows: true }]],
  [
    CODES.unauthorized,
    [
      'DENIED',
      "denied a statement. Grant the user's role SELECT and MODIFY on the table, and CREATE or ALTER for createTable or evolve.",
      {},
    ],
  ],
  [
    CODES.unavailableException,
    [
      'UNAVAILABLE',
      "has too few replicas up for LOCAL_QUORUM. Check its nodes, and the keyspace's replication in this datacenter.",
      {},
    ],
  ],
  [CODES.overloaded, BUSY],
  [CODES.readTimeout, BUSY],
  [CODES.writeTimeout, BUSY],
  [TRANSACTION_UNKNOWN, BUSY],
]);

export function outageOf(error: unknown, name: string): Outage {
  if (error instanceof Outage || error instanceof ConfigurationError) return asOutage(error);
  const cause = causeOf(error);
  const detail = messageOf(cause);
  if (cause instanceof errors.AuthenticationError) {
    const message = `${name} refused the sign-in. Check the instance's user and its password's secret.`;
    return new Outage('CASSANDRA_SIGN_IN', message, { detail, storeDown: true });
  }
  if (cause instanceof errors.ResponseError) {
    const [code, advice, options] = ANSWERS.get(cause.code) ?? [
      'FAILED',
      'failed a statement. The parked batch has its message.',
      {},
    ];
    return new Outage(`CASSANDRA_${code}`, `${name} ${advice}`, { ...options, detail });
  }
  if (cause instanceof errors.ArgumentError && /datacenter/i.test(detail))
    return new Outage('CASSANDRA_DATACENTER', `${name}: ${detail}.`, { storeDown: true });
  const isLate = cause instanceof errors.OperationTimedOutError || /timeout/i.test(detail);
  const reason = isLate ? 'no answer in time' : (codeOf(cause) ?? 'connection closed');
  return new Outage('UNREACHABLE', `${name} cannot be reached (${reason}).${socketAdvice(reason)}`, {
    detail,
    transient: !isLate,
    storeDown: true,
  });
}

/** The driver tries each node, and reports what they said together. */
function causeOf(error: unknown): unknown {
  if (!(error instanceof errors.NoHostAvailableError)) return error;
  return Object.values(error.innerErrors ?? {}).find((inner) => inner instanceof Error) ?? error;
}
