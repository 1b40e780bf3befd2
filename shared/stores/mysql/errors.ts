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

export interface ServerError {
  readonly errno: number;
  readonly sqlState: string;
  readonly message: string;
}

const DUPLICATE = [1062, 1586];
const MISSING_PARENT = [1216, 1452];
const HAS_CHILDREN = [1217, 1451];
const CHECK = [3819, 4025];
const NO_DEFAULT = 1364;
const NO_PARTITION = 1526;
/** Text that the column's character set lacks. The server does not say in which column. */
const FOREIGN_TEXT = [1267, 1270, 1271, 3854, 3988];
export const BAD_VALUE = [1048, 1264, 1265, 1292, 1366, 1367, 1406, 1416, 1525, 3140, 3157];
const CONNECTION_LOST = [1040, 1053, 1152, 1927, 4031];
const READ_ONLY = [1290, 1792, 1836];
const DEADLOCK = 1213;
const TIMEOUT = [1969, 3024];

/** The errors whose messages speak of the server and its tables, never of a row's values. */
const FIXES = new Map([
  [1044, 'Grant the user what it lacks.'],
  [1045, "Check the instance's user and the secret that holds its password."],
  [1049, 'Create the database, or correct part 3 of the namespace.'],
  [1054, 'Correct the name.'],
  [1060, 'Give each column a name of its own.'],
  [1114, 'Free some disk space.'],
  [1142, 'Grant the user what it lacks.'],
  [1143, 'Grant the user what it lacks.'],
  [1146, 'Create the table, or correct its name.'],
  [1153, 'Raise max_allowed_packet.'],
  [1205, 'Another connection holds a lock on the table or its rows.'],
  ...READ_ONLY.map(
    (code) => [code, 'A lookup can only read, and a sink needs a server that takes writes.'] as const,
  ),
  ...TIMEOUT.map((code) => [code, "Index the lookup's key, or raise its timeoutSeconds."] as const),
]);

function isServerError(error: unknown): error is ServerError {
  return error instanceof Error && 'sqlState' in error && 'errno' in error && Number(error.errno) > 0;
}

export function mysqlOutage(error: unknown, store: string, connecting: boolean): Outage {
  if (error instanceof Outage || error instanceof ConfigurationError) return asOutage(error);
  if (isServerError(error)) return serverOutage(error, store, connecting);
  const isTimeout = /TIMEOUT|TIMEDOUT/.test(codeOf(error) ?? '');
  const message = messageOf(error) || (codeOf(error) ?? '');
  const isLost =
    /^(ECONN|EPIPE|EAI_AGAIN|PROTOCOL_CONNECTION_LOST)/.test(codeOf(error) ?? '') ||
    /closed state/.test(message);
  if (!connecting && !isTimeout && !isLost) return asOutage(error);
  const fix = /ssl|tls|certificate|secure/i.test(message)
    ? "Set the instance's certificateAuthority, or sslmode in its URL."
    : "Check that it is running, and the instance's URL.";
  return new Outage('STORE_UNREACHABLE', `Cannot reach ${store}: ${message}. ${fix}`, {
    transient: isLost,
    storeDown: true,
  });
}

function serverOutage({ errno, sqlState, message }: ServerError, store: string, connecting: boolean): Outage {
  const words = FIXES.has(errno) ? `${message}. ${FIXES.get(errno)}` : 'the parked batch has its message.';
  const isLost = CONNECTION_LOST.includes(errno);
  const Kind = READ_ONLY.includes(errno)
    ? ReadOnlyServer
    : !connecting && sqlState.startsWith('42')
      ? Misfit
      : Outage;
  return new Kind(`MYSQL_${errno}`, `${store} answered with error ${errno}: ${words}`, {
    transient: isLost || errno === DEADLOCK,
    storeDown: connecting || isLost,
    mayBeRows: !connecting && !isLost && (!FIXES.has(errno) || errno === 1153 || TIMEOUT.includes(errno)),
    detail: message,
  });
}

export function isCausedByRows(error: unknown): error is ServerError {
  const codes = [
    DUPLICATE,
    MISSING_PARENT,
    HAS_CHILDREN,
    CHECK,
    FOREIGN_TEXT,
    BAD_VALUE,
    NO_DEFAULT,
    NO_PARTITION,
  ];
  return isServerError(error) && codes.flat().includes(error.errno);
}

/** A duplicate may also be a row that another writer has just inserted, which a second try then finds. */
export function dependsOnNeighbours({ errno }: ServerError): boolean {
  return [...DUPLICATE, ...MISSING_PARENT, ...HAS_CHILDREN].includes(errno);
}

export function isDuplicate({ errno }: ServerError): boolean {
  return DUPLICATE.includes(errno);
}

export function keyCollision({ message }: ServerError): Collision {
  return new Collision(
    "The table's collation takes the row's key for another one, which may be a deleted row's. Give the key columns a binary NO PAD collation, then redrive.",
    message,
  );
}

/** What becomes of the one row that caused an error. */
export function rowFailure(
  { errno, message }: ServerError,
  fields: readonly Field[],
  isBareDelete: boolean,
): RowError | Outage {
  if (MISSING_PARENT.includes(errno)) return parkedRow('MISSING_PARENT', message);
  if (HAS_CHILDREN.includes(errno)) return parkedRow('HAS_CHILDREN', message);
  if (errno === NO_PARTITION) return parkedRow('MISSING_PARTITION', message);
  if (isBareDelete && [...DUPLICATE, ...CHECK, NO_DEFAULT].includes(errno))
    return parkedRow('NO_ROOM_FOR_DELETE', message);
  if (DUPLICATE.includes(errno)) {
    const index = /for key '([^']*)'$/.exec(message)?.[1] ?? '';
    const fix =
      'Mend the row or the index; if the values differ only by case, accents or spaces, give the column a binary NO PAD collation.';
    return new Collision(`Unique index "${index}" takes the row for another one. ${fix}`, message);
  }
  if (CHECK.includes(errno))
    return new RowError(
      'CONSTRAINT',
      'The row breaks a check of the table. Mend the row or the check.',
      message,
    );
  if (FOREIGN_TEXT.includes(errno))
    return new RowError(
      'BAD_VALUE',
      "A column's character set lacks a character of the row. Convert it to utf8mb4.",
      message,
    );
  const named = fields.find(
    ({ column }) =>
      message.includes(`'${column.name}'`) ||
      message.includes(`.\`${column.name}\``) ||
      message.includes(`.${column.name}'`),
  );
  // A column that the Flow does not fill was given its value by a trigger or a default.
  if (!named || errno === NO_DEFAULT)
    return new Outage(`MYSQL_${errno}`, `A trigger or default of the table failed with error ${errno}.`, {
      detail: message,
    });
  const { name, declaredType } = named.column;
  return new RowError(
    'BAD_VALUE',
    `Column "${name}" (${declaredType}) cannot hold the value (error ${errno}). Change the column, or convert the value in a SQL step.`,
    message,
  );
}
