import type pg from 'pg';

/**
 * The server applies no timeout while it reads or sends one message. A writer that is frozen in the middle of one,
 * as Lambda freezes a function between invocations, would keep its locks for as long as its socket stays open.
 */

/** Ending a writer that was only slow costs it a retry, and loses nothing. */
export const LEASE_SECONDS = 30;

const END_FROZEN = `
  select pg_terminate_backend(pid) from pg_stat_activity
  where application_name = 'wormhole' and usename = session_user and datname = current_database()
    and xact_start is not null and wait_event in ('ClientRead', 'ClientWrite')
    and state_change < now() - interval '${LEASE_SECONDS} seconds'`;

/** For a writer that has waited in vain for a lock. Says whether it has ended any. */
export function endFrozenWriters(pool: pg.Pool): Promise<boolean> {
  return pool.query(END_FROZEN).then(
    ({ rows }) => rows.length > 0,
    () => false,
  );
}
