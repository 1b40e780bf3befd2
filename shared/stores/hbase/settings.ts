import * as z from 'zod';
import { ConfigurationError } from '../../core/errors.ts';
import { choice } from '../../spec/fields.ts';
import type { Instance } from '../../spec/instance.ts';
import type { Remark } from '../../spec/remarks.ts';
import { type Endpoint, readEndpoint } from '../network/endpoint-url.ts';
import { requireUserWithPassword } from '../network/url-rules.ts';
import { readRowKey } from './row-key.ts';

const SCHEMES = {
  plain: 'http',
  secure: 'https',
  example: "https://host:8080, with the REST gateway's address and not ZooKeeper's",
};

/** HBase takes more, but the gateway reads some of those as the syntax of its URLs. */
export const FAMILY_NAME: RegExp = /^\w[\w.-]*$/;

export function readAddress(instance: Instance): Endpoint {
  const endpoint = readEndpoint(instance, SCHEMES);
  requireUserWithPassword(endpoint.user, instance);
  return endpoint;
}

export function tableProblem(database: string, table: string): string | undefined {
  if (/^[\p{L}\p{N}_]+$/u.test(database) && /^[\p{L}\p{N}_][\p{L}\p{N}_.-]*$/u.test(table)) return undefined;
  return 'An HBase namespace has only letters, digits and "_". A table may also have "-", but not at its start.';
}

export const sinkSettings = z.object({
  rowKey: z
    .string()
    .optional()
    .describe(
      "An expression of the keys, like `mod(hash(id),16)+'_'+value(id)`. If absent, they are joined by `_`.",
    ),
  columnFamily: z
    .string()
    .regex(FAMILY_NAME, 'Use only letters, digits, "_", "." and "-".')
    .default('cf')
    .describe('The family of every cell.'),
  encoding: choice(['text', 'binary'])
    .default('text')
    .describe("Whether a cell is UMS text, or the bytes of HBase's `Bytes.toBytes`."),
  timeEncoding: choice(['text', 'binary'])
    .default('text')
    .describe(
      'With `encoding: text`, whether `ums_ts_` is stored as digits or as eight bytes. Both hold epoch milliseconds.',
    ),
  onEmpty: choice(['reject', 'space', 'setNull'])
    .default('reject')
    .describe(
      'What to do with an empty string, since an empty cell means null: reject the row, write one space, or write null.',
    ),
  subMilliseconds: choice(['reject', 'truncate'])
    .default('reject')
    .describe('What becomes of a datetime that is finer than the milliseconds of a binary cell.'),
});

export type HBaseSinkSettings = z.output<typeof sinkSettings>;

/** A row key of other columns would move with an update, and one of fewer would merge rows. */
export function rowKeyProblems(rowKey: unknown, keys: readonly string[]): Remark[] {
  if (typeof rowKey !== 'string') return [];
  try {
    const { columns } = readRowKey(rowKey);
    const wanted = new Set(keys.map((key) => key.toLowerCase()));
    if (columns.length === wanted.size && columns.every((column) => wanted.has(column))) return [];
    const message = `The row key reads ${columns.join(', ')}. Those, and no others, have to be the sink's keys.`;
    return [{ path: ['rowKey'], message }];
  } catch (error) {
    if (error instanceof ConfigurationError) return [{ path: ['rowKey'], message: error.message }];
    throw error;
  }
}
