import pg from 'pg';
import {
  asOutage,
  Collision,
  ConfigurationError,
  codeOf,
  Misfit,
  messageOf,
  Outage,
  ReadOnlyServer,
  RowError,
} from '../../core/errors.ts';
import { nullNotAllowed } from '../sql/cells.ts';

/** The SQLSTATE classes whose messages speak of the server and its tables, never of a row's values. */
const QUOTABLE = /^(08|0A|2200H|25|28|3D|3F|40|42|53|55|57|58)/;
const CONNECTION_LOST = /^(08|57P0[1-35]|53300)/;
const CONFLICT = /^(40001|40P01)/;
/** A statement that the server will never take: its syntax, a name, a type or a privilege. */
const REFUSED_STATEMENT = /^42/;
const READ_ONLY = '25006';
const SOCKET_LOST = new Set(['ECONNREFUSED', 'ECONNRESET', 'EPIPE', 'EAI_AGAIN']);

const FIXES = new Map([
  ['28P01', "Check the instance's user and the secret that holds its password."],
  ['3D000', "Create the database, or correct part 3 of the sink's namespace."],
  ['42501', 'Grant the user what it lacks.'],
  ['428C9', 'Leave the generated column out of the Flow, with resultFields.'],
  ['25006', 'A lookup can only read, and a sink needs a server that takes writes.'],
  ['57014', "It took too long. Index a lookup's key, or raise its timeoutSeconds."],
  ['55P03', 'Another session holds a lock on the table or its rows.'],
]);

export function postgresOutage(error: unknown, store: string, phase: { connecting: boolean }): Outage {
  if (error instanceof Outage || error instanceof ConfigurationError) return asOutage(error);
  if (error instanceof pg.DatabaseError) return serverOutage(error, store, phase.connecting);

  const message = messageOf(error) || (codeOf(error) ?? '');
  const isTimeout = /timeout/i.test(message);
  const isLost = SOCKET_LOST.has(codeOf(error) ?? '') || /connection (terminated|error)/i.test(message);
  if (!phase.connecting && !isTimeout && !isLost && codeOf(error) !== 'ETIMEDOUT') return asOutage(error);

  const fix = /ssl|certificate/i.test(message)
    ? "Set the instance's certificateAuthority, or sslmode in its URL."
    : "Check that it is running, and the instance's URL.";
  return new Outage('STORE_UNREACHABLE', `Cannot reach ${store}: ${message}. ${fix}`, {
    transient: isLost && !isTimeout,
    storeDown: true,
  });
}

function serverOutage(error: pg.DatabaseError, store: string, connecting: boolean): Outage {
  const code = error.code ?? '';
  const words = QUOTABLE.test(code) ? error.message : 'the parked batch has its message';
  const message = `${store} answered with error ${code}: ${words}. ${FIXES.get(code) ?? ''}`.trim();
  if (code === READ_ONLY) return new ReadOnlyServer(`POSTGRES_${code}`, message, { detail: error.message });
  const Kind = !connecting && REFUSED_STATEMENT.test(code) ? Misfit : Outage;
  return new Kind(`POSTGRES_${code}`, message, {
    transient: CONNECTION_LOST.test(code) || CONFLICT.test(code),
    storeDown: connecting || CONNECTION_LOST.test(code),
    mayBeRows: !connecting && (!QUOTABLE.test(code) || code === '57014'),
    detail: error.message,
  });
}

/**
 * Whether particular rows caused the error, so that the statement would succeed without them: a bad
 * value, a constraint, an oversized index entry, or two rows that the table takes for the same key.
 */
export function isCausedByRows(error: unknown): error is pg.DatabaseError {
  return error instanceof pg.DatabaseError && /^(21000|22(?!00H)|23|54000|54001)/.test(error.code ?? '');
}

/** Whether another row of the batch can clear the error, by freeing a unique value or by being the parent. */
export function dependsOnNeighbours(error: pg.DatabaseError): boolean {
  return error.code === '23505' || error.code === '23503';
}

export function isBadValue(error: pg.DatabaseError): boolean {
  return error.code?.startsWith('22') ?? false;
}

/** What becomes of the one row that caused an error. */
export function rowFailure(error: pg.DatabaseError, isBareDelete: boolean): RowError | Outage {
  // Every cell fits its column by now, so a bad value was made by a trigger, a default or a check.
  if (isBadValue(error) || /(PL\/\w+|SQL) function/.test(error.where ?? '')) {
    const problem = `A trigger, default or check of the table failed with error ${error.code}.`;
    return new Outage(`POSTGRES_${error.code}`, `${problem} The parked batch has its message.`, {
      detail: `${error.message}\n${error.where ?? ''}`.trim(),
    });
  }
  if (isBareDelete && error.code?.startsWith('23')) {
    const rule = error.constraint ? `constraint "${error.constraint}"` : `NOT NULL on "${error.column}"`;
    const problem = `A delete with only its key must leave a deleted row, which ${rule} forbids.`;
    return new Outage('NO_ROOM_FOR_DELETE', `${problem} Let the table's other columns take nulls.`);
  }
  if (error.code === '23503') {
    const problem = `The row refers to a parent that foreign key "${error.constraint}" cannot find yet.`;
    return new Outage('MISSING_PARENT', `${problem} It can be written once the parent is there.`);
  }
  if (error.code === '23514' && !error.constraint) {
    return new Outage(
      'MISSING_PARTITION',
      `Table "${error.table}" has no partition for the row. Create one.`,
    );
  }
  if (error.code === '23502' && error.column) return nullNotAllowed(error.column);
  if (error.code === '54000') {
    const index = error.constraint ? `index "${error.constraint}"` : 'an index or row';
    return new RowError('TOO_LARGE', `A value is too large for ${index}. Shorten or hash it in a SQL step.`);
  }
  const rule = error.constraint ? `constraint "${error.constraint}"` : 'a rule of the table';
  const message = `The row breaks ${rule} (error ${error.code}). Mend the row or the rule.`;
  return error.code === '23505' ? new Collision(message) : new RowError('CONSTRAINT', message);
}
