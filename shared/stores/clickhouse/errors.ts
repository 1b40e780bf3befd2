import { codeOf, Misfit, messageOf, Outage } from '../../core/errors.ts';

const SIGN_IN_CODES = [192, 193, 194, 516];
const NO_DATABASE = 81;
const ACCESS_DENIED = 497;
/** Memory limit, too many partitions in one insert, a violated constraint, a view's `throwIf`. */
const CAUSED_BY_ROWS = [241, 252, 469, 395];
/** Another writer has just added the same column. */
const COLUMN_EXISTS = [15, 44];

export function networkOutage(error: unknown, store: string): Outage {
  const code = codeOf(error) ?? 'no reply';
  return new Outage('UNREACHABLE', `${store} cannot be reached (${code}).`, {
    detail: messageOf(error),
    transient: !['ABORT_ERR', 'ETIMEDOUT'].includes(code),
    storeDown: true,
  });
}

/** ClickHouse's own words can quote a row, so only its code is in the message. */
export function replyOutage(status: number, detail: string, store: string): Outage {
  const code = Number(/^Code: (\d+)/.exec(detail)?.[1]);
  if (status === 401 || SIGN_IN_CODES.includes(code)) {
    const message = `${store} refused the sign-in. Check the instance's user and its password's secret.`;
    return new Outage('SIGN_IN', message, { detail, transient: true, storeDown: true });
  }
  if (code === NO_DATABASE)
    return new Misfit('MISSING_DATABASE', `${store} does not exist. Create the database.`);
  if (code === ACCESS_DENIED)
    return new Misfit('ACCESS_DENIED', `The user of ${store} lacks a right on the table. Grant it.`, {
      detail,
    });
  const what = code ? `error ${code}` : `status ${status}`;
  return new Outage('CLICKHOUSE_ERROR', `${store} answered with ${what}. The parked batch has its message.`, {
    detail,
    mayBeRows: CAUSED_BY_ROWS.includes(code),
    transient: COLUMN_EXISTS.includes(code),
    storeDown: !code && status >= 500,
  });
}
