import type { EntryRemark } from '../shared/control/refusal.ts';

/** The exit statuses that scripts can rely on. */
export const EXIT = {
  delivered: 0,
  /** Something was dead-lettered or parked, or the run could not finish. */
  undelivered: 1,
  wrongCall: 2,
} as const;

/** The call or one of its files is wrong. */
export class UsageError extends Error {
  override readonly name = 'UsageError';
}

/** The API would not do it, for a reason that the caller can mend. */
export class ApiRefusal extends UsageError {
  readonly code: string;
  readonly problems: readonly EntryRemark[];

  constructor(code: string, message: string, problems: readonly EntryRemark[]) {
    super(message);
    this.code = code;
    this.problems = problems;
  }

  toJSON(): object {
    return { code: this.code, message: this.message, problems: this.problems };
  }
}

export function unreadableFile(path: string, error: unknown): UsageError {
  const reasons: Record<string, string> = {
    ENOENT: 'there is no such file',
    EISDIR: 'it is a folder',
    EACCES: 'permission is denied',
    ERR_ENCODING_INVALID_ENCODED_DATA: 'it is not UTF-8 text. Save it as UTF-8',
  };
  const { code = '', message } = error as NodeJS.ErrnoException;
  return new UsageError(`Cannot read ${path}: ${reasons[code] ?? message}.`);
}
