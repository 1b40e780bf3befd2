import { json } from './changes.ts';

/** Debezium's events with all that bears on their order. Times are in seconds after `START_MS`. */

export const START_MS = 1_772_355_600_000;

const msAt = (seconds) => START_MS + Math.round(seconds * 1000);

function event(op, row, { at = 0, sent = at, before = null, ...source }) {
  return json({
    op,
    ts_ms: msAt(sent),
    before: op === 'd' ? row : before,
    after: op === 'd' ? null : row,
    source: { db: 'shop', table: 'orders', ts_ms: msAt(at), ...source },
  });
}

export const postgres = (op, lsn, row, { lastCommit, ...more } = {}) =>
  event(op, row, {
    connector: 'postgresql',
    lsn: more.snapshot === 'incremental' ? null : lsn,
    ...((lastCommit || more.snapshot) && {
      sequence: JSON.stringify([lastCommit?.toString() ?? null, `${lsn}`]),
    }),
    ...more,
  });

export const binlog = (op, [file, pos, row = 0], cells, more = {}) =>
  event(op, cells, { connector: 'mysql', file: `bin.${String(file).padStart(6, '0')}`, pos, row, ...more });
