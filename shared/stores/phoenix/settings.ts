import * as z from 'zod';
import { ConfigurationError } from '../../core/errors.ts';
import { choice } from '../../spec/fields.ts';
import type { Instance } from '../../spec/instance.ts';
import { type LookupQuery, readLookupQuery } from '../lookup-query.ts';
import { type Endpoint, readEndpoint } from '../network/endpoint-url.ts';

export function readAddress(instance: Instance): Endpoint {
  return readEndpoint(instance, {
    plain: 'http',
    secure: 'https',
    example: "https://user@host:8765, with the Query Server's address and not ZooKeeper's",
  });
}

const QUOTING = /(?:--|\/\/)[^\n]*|\/\*.*?\*\/|'(?:[^'\\]|\\.|'')*'|"[^"]*"/gs;

export function readPhoenixLookup(sql: string): LookupQuery {
  const bare = sql.replace(QUOTING, ' ');
  if (/\?|:\d/.test(bare))
    throw new ConfigurationError(
      'A lookup has no "?" or ":1" parameters. Write the key as (a, b) in (${x}, ${y}).',
    );
  if (/\bnext\s+(value|\S+\s+values)\s+for\b/i.test(bare))
    throw new ConfigurationError('A lookup only reads, so it cannot advance a sequence.');
  return readLookupQuery(sql, QUOTING);
}

export const sinkSettings = z.object({
  createTable: z.boolean().default(false).describe('Create the table if it does not exist.'),
  evolve: z.boolean().default(false).describe('Add the columns that the table lacks.'),
  datetimes: choice(['timestamp', 'text'])
    .default('timestamp')
    .describe('How a new datetime column is created. Only `text` can take microseconds.'),
  onRounding: choice(['reject', 'round'])
    .default('reject')
    .describe('What to do with a number or time that has more digits than its column can be given.'),
  onEmpty: choice(['reject', 'setNull'])
    .default('reject')
    .describe('What to do with empty text or bytes, which Phoenix stores as null.'),
});

export type PhoenixSettings = z.output<typeof sinkSettings>;
