import { ConfigurationError, InvalidExpression, RowError } from '../core/errors.ts';

export interface Position {
  readonly line: number;
  readonly column: number;
}

/** A query that cannot be run as Spark would run it. */
export class SqlError extends ConfigurationError {
  override readonly name = 'SqlError';
  readonly problem: string;
  readonly position: Position;

  constructor(problem: string, position: Position) {
    super(`Line ${position.line}, column ${position.column}: ${problem}`);
    this.problem = problem;
    this.position = position;
  }
}

/** A query that a batch could run, but that a view cannot keep up to date. */
export class NotForViews extends SqlError {}

export function locate<Result>(position: Position, attempt: () => Result): Result {
  try {
    return attempt();
  } catch (error) {
    throw error instanceof InvalidExpression ? new SqlError(error.message, position) : error;
  }
}

/** Spark would wrap around here, which would be a wrong amount in silence. */
export function overflow(operation: string, type: string): RowError {
  return new RowError(
    'OVERFLOW',
    `The result of ${operation} does not fit ${type}. Cast to a wider type first.`,
  );
}
