import {
  MongoBulkWriteError,
  MongoError,
  MongoOperationTimeoutError,
  MongoServerError,
  type WriteError,
} from 'mongodb';
import { asOutage, Collision, codeOf, messageOf, Outage, RowError } from '../../core/errors.ts';

export const DUPLICATE_KEY = 11_000;
const SIGN_IN_FAILED = 18;
const FAILED_VALIDATION = 121;
/** The server is shutting down, or is no longer the primary. */
const FAILOVER = new Set([91, 189, 10_107, 11_600, 11_602, 13_435, 13_436]);
const CONNECTION_LOST = /Network|PoolCleared|Closed|NotConnected|ExpiredSession/;
const FIXES = new Map([
  [13, 'Grant the user what it lacks.'],
  [SIGN_IN_FAILED, "Check the instance's user, its authSource and the secret that holds its password."],
  [50, "It took too long. Index a lookup's key, or raise its timeoutSeconds."],
  [64, 'A majority of the replica set did not confirm the write.'],
]);

export function mongoOutage(
  thrown: unknown,
  store: string,
  { wasConnected }: { wasConnected: boolean },
): Outage {
  // A bulk write wraps whatever interrupted it.
  const error =
    thrown instanceof MongoBulkWriteError && thrown.errorResponse instanceof Error
      ? thrown.errorResponse
      : thrown;
  if (error instanceof MongoServerError) return serverOutage(Number(error.code), error.message, wasConnected);
  if (error instanceof MongoOperationTimeoutError) return serverOutage(50, error.message, wasConnected);
  const kind = error instanceof MongoError ? error.name : codeOf(error);
  if (!kind || error instanceof Outage) return asOutage(error);
  const fix = "Check that it is running, and the instance's URL, tls and certificateAuthority.";
  return new Outage('STORE_UNREACHABLE', `Cannot reach ${store}: ${kind}. ${fix}`, {
    transient: wasConnected && CONNECTION_LOST.test(kind) && !kind.includes('Timeout'),
    storeDown: true,
    detail: messageOf(error),
  });
}

/** What becomes of one document that was not written, and is not stale. */
export function writeFailure({ code, errmsg = '' }: WriteError): RowError | Outage {
  if (code === FAILED_VALIDATION)
    return new RowError(
      'CONSTRAINT',
      "The document breaks the collection's validator. Mend the row or the validator.",
      errmsg,
    );
  if (code !== DUPLICATE_KEY) return serverOutage(code, errmsg, false);
  const index = / index: (\S+)/.exec(errmsg)?.[1];
  if (index && index !== '_id_')
    return new Collision(`The document breaks unique index "${index}". Mend the row or the index.`, errmsg);
  return new Outage(
    'CONTENDED',
    'The stored document is older, yet was not replaced. Check that its ums_id_ is a number.',
    { detail: errmsg },
  );
}

function serverOutage(code: number, detail: string, wasConnected: boolean): Outage {
  const fix = FIXES.get(code) ?? 'The parked batch has its message.';
  return new Outage(`MONGODB_${code}`, `MongoDB answered with error ${code}. ${fix}`, {
    // A password that used to work may have been rotated.
    transient: FAILOVER.has(code) || (code === SIGN_IN_FAILED && wasConnected),
    storeDown: FAILOVER.has(code) || code === SIGN_IN_FAILED,
    mayBeRows: !FAILOVER.has(code) && (code === 50 || !FIXES.has(code)),
    detail,
  });
}
