import type * as z from 'zod';

/** Something wrong or doubtful, and the setting that it is about. */
export interface Remark {
  readonly path: readonly PropertyKey[];
  readonly message: string;
}

export interface Review {
  readonly problems: Remark[];
  readonly warnings: Remark[];
}

type Parsed<Value> = { readonly value: Value } | { readonly problems: Remark[] };

/** Parses what a person wrote, and words the faults for that person. */
export function parseSettings<Value>(schema: z.ZodType<Value>, input: unknown): Parsed<Value> {
  const parsed = schema.safeParse(input, { error: describeMissing });
  return parsed.success ? { value: parsed.data } : { problems: parsed.error.issues.map(remarkOf) };
}

function describeMissing(issue: z.core.$ZodRawIssue): string | undefined {
  return issue.code === 'invalid_type' && issue.input === undefined ? 'This setting is required.' : undefined;
}

function remarkOf(issue: z.core.$ZodIssue): Remark {
  const path = issue.code === 'unrecognized_keys' ? [...issue.path, ...issue.keys.slice(0, 1)] : issue.path;
  return { path, message: issue.message };
}

/** Such as `steps[0].sql: The message.` */
export function remarkText({ path, message }: Remark): string {
  const keys = path.map((key) => (typeof key === 'number' ? `[${key}]` : `.${String(key)}`)).join('');
  return keys ? `${keys.replace(/^\./, '')}: ${message}` : message;
}
