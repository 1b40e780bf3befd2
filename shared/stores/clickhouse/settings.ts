import * as z from 'zod';
import { choice } from '../../spec/fields.ts';
import type { Instance } from '../../spec/instance.ts';
import { type Endpoint, readEndpoint } from '../network/endpoint-url.ts';

export function readAddress(instance: Instance): Endpoint {
  return readEndpoint(instance, { plain: 'http', secure: 'https', example: 'https://user@host:8443' });
}

const columnName = z.string().min(1).optional();

export const sinkSettings = z.object({
  createTable: z.boolean().default(false).describe('Create the table if it does not exist.'),
  evolve: z.boolean().default(false).describe('Add the columns that the table lacks.'),
  onNull: choice(['reject', 'zero'])
    .default('reject')
    .describe(
      'What to do with a null for a column that is not `Nullable`. `zero` writes 0, empty text or 1970.',
    ),
  systemColumns: z
    .strictObject({ ums_id_: columnName, ums_ts_: columnName, ums_active_: columnName })
    .default({})
    .describe("The table's own names for `ums_id_`, `ums_ts_` and `ums_active_`."),
});

export type ClickHouseSinkSettings = z.output<typeof sinkSettings>;
