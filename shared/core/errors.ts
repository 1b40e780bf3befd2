/**
 * The failures that the engine tells apart. Their messages are logged and shown to a Flow's owner,
 * so they name columns and settings but never a row's values or a secret.
 */

/** This row can never succeed as it is. It becomes a dead letter, and its neighbours carry on. */
export class RowError extends Error {
  override readonly name = 'RowError';
  /** A stable name for the kind of fault, by which dead letters are grouped. */
  readonly code: string;
  /** The words of a user's own code. They can quote the row, so they go to S3 with it and never to a log. */
  readonly detail: string | undefined;

  constructor(code: string, message: string, detail?: string) {
    super(message);
    this.code = code;
    this.detail = detail;
  }
}

/** A unique index holds the row's value for another row, which a change of the same batch may yet free. */
export class Collision extends RowError {
  constructor(message: string, detail?: string) {
    super('CONSTRAINT', message, detail);
  }
}

/** A row failure that took long, or broke a sandbox. The run ends at once, and starts again without the row. */
export class CostlyFailure extends RowError {}

export interface OutageOptions extends ErrorOptions {
  /** The fault may pass within a second (a dropped connection, a deadlock), so a retry is worthwhile. */
  readonly transient?: boolean;
  /** The whole store is affected, so other Flows need not wait for their own timeouts. */
  readonly storeDown?: boolean;
  /** Particular rows, or their number, may be the cause, so a part of the batch might succeed. */
  readonly mayBeRows?: boolean;
  /** The store's own words. They can quote a row, so they go to S3 with the rows and never to a log. */
  readonly detail?: string;
}

/** The rows are good but cannot be delivered now. They are parked for another try. */
export class Outage extends Error {
  override readonly name = 'Outage';
  readonly code: string;
  readonly transient: boolean;
  readonly storeDown: boolean;
  readonly mayBeRows: boolean;
  readonly detail: string | undefined;

  constructor(code: string, message: string, options: OutageOptions = {}) {
    super(message, options);
    this.code = code;
    this.transient = options.transient ?? false;
    this.storeDown = options.storeDown ?? false;
    this.mayBeRows = options.mayBeRows ?? false;
    this.detail = options.detail;
  }
}

/** A message cannot be read yet. It is routed like one that is unreadable, but is parked. */
export class Postponed extends RowError {
  readonly outage: Outage;
  /** The registry has answered, and does not have the schema. */
  readonly isUnknown: boolean;

  constructor(outage: Outage, isUnknown = false) {
    super(outage.code, outage.message, outage.detail);
    this.outage = outage;
    this.isUnknown = isUnknown;
  }
}

/** An outage that a smaller batch may not meet. */
export class Overload extends Outage {
  constructor(code: string, message: string, detail?: string) {
    super(code, message, { mayBeRows: true, detail });
  }
}

export const DEADLINE = new Overload('DEADLINE', 'The invocation was about to run out of time.');

/**
 * The store answers, but a table or a query does not fit the Flow, and waiting will not mend that.
 * Rows are parked as for any outage. A check before saving reports it as a problem, not as a warning.
 */
export class Misfit extends Outage {}

/** The server takes no writes. After a failover its name leads to another, so its connections are closed. */
export class ReadOnlyServer extends Outage {
  constructor(code: string, message: string, { detail }: OutageOptions) {
    super(code, message, { transient: true, detail });
  }
}

/** A store's columns are no longer those that the Flow was compiled for, so it has to be compiled again. */
export class StalePlan extends Outage {
  constructor(message: string) {
    super('STALE_PLAN', message);
  }
}

/** A manifest, query or setting is wrong. Its author can mend it, so rows that meet it are parked. */
export class ConfigurationError extends Error {
  override readonly name: string = 'ConfigurationError';
  /** The column that was asked for and is not there, if that is the fault. */
  missingColumn: string | undefined;
}

export function lacking<Fault extends ConfigurationError>(column: string | undefined, error: Fault): Fault {
  error.missingColumn = column;
  return error;
}

/** A query or a pattern cannot be used. The code that knows where it was written makes a `ConfigurationError` of it. */
export class InvalidExpression extends Error {}

/** Anything unrecognised is an outage, because a good row must never become a dead letter. */
export function asOutage(error: unknown): Outage {
  if (error instanceof Outage) return error;
  if (error instanceof ConfigurationError) return new Outage('INVALID_FLOW', error.message, { cause: error });
  const kind = error instanceof Error ? error.name : typeof error;
  return new Outage('UNEXPECTED', `An unexpected ${kind} stopped the Flow. The parked batch has its text.`, {
    cause: error,
    mayBeRows: true,
    detail: error instanceof Error ? (error.stack ?? error.message) : String(error),
  });
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` that Node and most drivers put on their errors. */
export function codeOf(error: unknown): string | undefined {
  const code = (error as { code?: unknown } | undefined)?.code;
  return typeof code === 'string' ? code : undefined;
}

export function orRowError<Result>(work: () => Result): Result | RowError {
  try {
    return work();
  } catch (error) {
    if (error instanceof RowError) return error;
    throw error;
  }
}
