import * as z from 'zod';
import { ConfigurationError } from '../../core/errors.ts';
import { choice } from '../../spec/fields.ts';
import type { Instance } from '../../spec/instance.ts';
import { layoutSettings } from '../documents/layout.ts';
import {
  decoded,
  passwordInUrl,
  requireKnownParameters,
  requireUserWithPassword,
  urlOf,
} from '../network/url-rules.ts';

export interface OpenSearchAddress {
  /** Without a user or parameters. Its path, if any, precedes that of each request. */
  readonly url: URL;
  readonly user: string | undefined;
  /** Present if requests are signed with the function's own role. */
  readonly awsRegion: string | undefined;
  /** The instance's secret holds an API key of Elasticsearch, and not a user's password. */
  readonly hasApiKey: boolean;
}

/** Errors never quote the URL, in case it holds a password. */
export function readAddress(instance: Instance): OpenSearchAddress {
  const url = urlOf(instance, ['http', 'https']);
  if (!url) throw new ConfigurationError('Write the URL like https://user@host:9200.');
  if (url.password) throw passwordInUrl();
  requireKnownParameters(url.searchParams, ['awsRegion', 'signIn']);

  const awsRegion = url.searchParams.get('awsRegion') ?? undefined;
  if (awsRegion !== undefined && !/^[a-z]+(-[a-z]+)+-\d+$/.test(awsRegion))
    throw new ConfigurationError('Write awsRegion like eu-west-1.');
  const hasApiKey = asksForApiKey(url, instance);
  if ([url.username, awsRegion, hasApiKey].filter(Boolean).length > 1)
    throw new ConfigurationError(
      'Sign in in one way only: as a user, with awsRegion, or with signIn=apiKey.',
    );
  if (!hasApiKey) requireUserWithPassword(url.username, instance);
  const user = decoded(url.username) || undefined;
  return { url: new URL(url.origin + url.pathname), user, awsRegion, hasApiKey };
}

function asksForApiKey({ searchParams }: URL, { password }: Instance): boolean {
  if (!searchParams.has('signIn')) return false;
  if (searchParams.get('signIn') === 'apiKey' && password) return true;
  throw new ConfigurationError(
    'For an API key, write ?signIn=apiKey, and name the secret that holds the key in password: { secret: NAME }.',
  );
}

/** Also keeps out the lists and wildcards by which one name would reach other indices. */
export function indexProblem(database: string): string | undefined {
  if (/^[^_+.\\/*?"<>|,#:\s-][^\\/*?"<>|,#:\s]*$/.test(database) && Buffer.byteLength(database) <= 255)
    return undefined;
  return 'Part 3 names the index. It has at most 255 bytes, no spaces, none of \\ / * ? " < > | , # : and does not start with _, - or +.';
}

export function indexOf(database: string): string {
  const problem = indexProblem(database);
  if (problem) throw new ConfigurationError(problem);
  return database.toLowerCase();
}

export const sinkSettings = z.object({
  createIndex: z
    .boolean()
    .default(false)
    .describe("Create a missing index, with a mapping of the Flow's columns."),
  ...layoutSettings.shape,
  indexSuffix: z
    .string()
    .regex(
      /^(?:[_.-]*(?:yyyy|MM|dd|HH))+$/,
      'Write it like _yyyy-MM-dd, from yyyy, MM, dd, HH, "_", "-" and ".".',
    )
    .optional()
    .describe(
      "A date pattern to add to the index's name, such as `_yyyy-MM-dd`. Versions are then compared only within each index.",
    ),
  datedBy: choice(['change', 'clock'])
    .default('change')
    .describe("The suffix's time: the change's `ums_ts_` if it has one, or the time of writing."),
  refresh: z.boolean().default(false).describe('Make each batch searchable at once, at a cost in speed.'),
});

export type OpenSearchSinkSettings = z.output<typeof sinkSettings>;
