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
import type { Field } from '../sql/dialect.ts';
import { parkedRow } from '../sql/parked-rows.ts';

export class ServerError extends Error {
  readonly number: number;

  constructor(number: number, message: string) {
    super(message);
    this.number = number;
  }
}

export const DUPLICATE = 1;
export const NAME_TAKEN = 955;
const [CHECK, MISSING_PARENT, HAS_CHILDREN] = [2290, 2291, 2292];
const READ_ONLY = 16000;
const NO_PARTITION = [14400, 14300];
const BAD_VALUE = [1400, 1407, 1426, 1438, 12899];
/** A deadlock, or a table that another writer has just altered. */
const RACES = [60, 1430, 1440, 1441];
const CONNECTION_LOST = [28, 1012, 1033, 1034, 1089, 1092, 2396, 3113, 3114, 3135];
const DRIVER_LOST = /^(NJS-(003|500|501|503|521)|ECONN|EPIPE)/;
const NOT_CONVERTIBLE = [1722, 1841, 1843, 1847, 1858, 1861];

/** The errors whose messages speak of the server and its tables, never of a row's values. */
const MISFITS = new Map([
  [904, 'Correct the name.'],
  [918, 'Give each column a name of its own.'],
  [942, 'Create the table, correct its name, or grant the user access to it.'],
  [1031, 'Grant the user what it lacks.'],
]);
const FIXES = new Map([
  ...MISFITS,
  [54, 'Another connection holds a lock on the table.'],
  [1017, "Check the instance's user and the secret that holds its password."],
  [1435, 'Part 3 of the namespace has to name a schema.'],
  [1536, 'Give the schema a larger quota.'],
  [1653, 'Free some space.'],
  [1950, 'Give the schema a quota.'],
  [READ_ONLY, 'A sink needs a database that takes writes.'],
  [28000, 'Unlock the user.'],
  [28001, 'Give the user a new password.'],
]);

/** The errors of single rows come without `errorNum`, so the number is read from the message. */
export function serverError(error: unknown): ServerError | undefined {
  const number = /^ORA-(\d+)/.exec(messageOf(error))?.[1];
  return number ? new ServerError(Number(number), messageOf(error)) : undefined;
}

export function oracleOutage(error: unknown, store: string, connecting: boolean): Outage {
  if (error instanceof Outage || error instanceof ConfigurationError) return asOutage(error);
  const answer = serverError(error);
  if (answer) return serverOutage(answer, store, connecting);
  const code = codeOf(error) ?? '';
  if (code === 'NJS-123' && !connecting) {
    const fix = 'Look for a lock on its rows; for a lookup, index its key or raise its timeoutSeconds.';
    return new Outage('STORE_TIMEOUT', `${store} took too long. ${fix}`, { mayBeRows: true });
  }
  const isLost = DRIVER_LOST.test(code);
  if (!connecting && !isLost && code !== 'ETIMEDOUT') return asOutage(error);
  const fix = /^NJS-50[5-8]/.test(code)
    ? "Set the instance's certificateAuthority, or sslmode in its URL."
    : "Check that it is running, and the instance's URL and password.";
  return new Outage('STORE_UNREACHABLE', `Cannot reach ${store}: ${firstLine(messageOf(error))}. ${fix}`, {
    transient: isLost,
    storeDown: true,
    detail: messageOf(error),
  });
}

function serverOutage({ number, message }: ServerError, store: string, connecting: boolean): Outage {
  const hint = NOT_CONVERTIBLE.includes(number) ? "Give a lookup's key the type of its column. " : '';
  const words = FIXES.has(number)
    ? `${firstLine(message)}. ${FIXES.get(number)}`
    : `${nameOf(number)}. ${hint}The parked batch has its message.`;
  const isLost = CONNECTION_LOST.includes(number);
  const isSyntax = number >= 900 && number < 1000;
  const Kind =
    number === READ_ONLY
      ? ReadOnlyServer
      : !connecting && (isSyntax || MISFITS.has(number))
        ? Misfit
        : Outage;
  return new Kind(`ORACLE_${number}`, `${store} answered with ${words}`, {
    transient: isLost || RACES.includes(number),
    storeDown: connecting || isLost,
    mayBeRows: !connecting && !isLost && !isSyntax && !FIXES.has(number),
    detail: message,
  });
}

function firstLine(message: string): string {
  return message.replace(/\n.*/s, '');
}

function nameOf(number: number): string {
  return `ORA-${String(number).padStart(5, '0')}`;
}

export function isCausedByRow({ number }: ServerError): boolean {
  return [DUPLICATE, CHECK, MISSING_PARENT, HAS_CHILDREN, ...NO_PARTITION, ...BAD_VALUE].includes(number);
}

/** A duplicate may also be a row that another writer has just inserted, which a second try then finds. */
export function dependsOnNeighbours({ number }: ServerError): boolean {
  return [DUPLICATE, MISSING_PARENT, HAS_CHILDREN].includes(number);
}

/** What becomes of the one row that caused an error. */
export function rowFailure(
  { number, message }: ServerError,
  fields: readonly Field[],
  isBareDelete: boolean,
): RowError | Outage {
  // A second line tells of the trigger in which the error arose, perhaps in another table.
  if (message.includes('ORA-04088'))
    return new Outage(`ORACLE_${number}`, `A trigger of the table failed with ${nameOf(number)}.`, {
      detail: message,
    });
  if (number === MISSING_PARENT) return parkedRow('MISSING_PARENT', message);
  if (number === HAS_CHILDREN) return parkedRow('HAS_CHILDREN', message);
  if (NO_PARTITION.includes(number)) return parkedRow('MISSING_PARTITION', message);
  if (isBareDelete && [DUPLICATE, CHECK].includes(number)) return parkedRow('NO_ROOM_FOR_DELETE', message);
  const constraint = /\(([^)]*)\)/.exec(firstLine(message))?.[1] ?? '';
  if (number === DUPLICATE)
    return new Collision(
      `Unique index ${constraint} has another row with this value. Mend the row or the index.`,
      message,
    );
  if (number === CHECK)
    return new RowError(
      'CONSTRAINT',
      `The row breaks check ${constraint}. Mend the row or the check.`,
      message,
    );
  const named = fields.find(({ column }) => /\."([^"]*)"(?!\.)/.exec(message)?.[1] === column.name);
  // Numbers and nulls were checked before they were sent, so the value came from a trigger or a default.
  if (!named)
    return new Outage(
      `ORACLE_${number}`,
      `A trigger or default of the table failed with ${nameOf(number)}.`,
      { detail: message },
    );
  const { name, declaredType } = named.column;
  return new RowError(
    number === 12899 ? 'TOO_LONG' : 'BAD_VALUE',
    `Column "${name}" (${declaredType}) cannot hold the value (${nameOf(number)}). Widen the column, or change the value in a SQL step.`,
    message,
  );
}
