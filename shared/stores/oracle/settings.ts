import type * as z from 'zod';
import { choice } from '../../spec/fields.ts';
import { sqlSinkSettings } from '../sql/settings.ts';

export const oracleSinkSettings = sqlSinkSettings.extend({
  onEmpty: choice(['reject', 'setNull'])
    .default('reject')
    .describe('What to do with empty text or bytes, which Oracle can only store as null.'),
});

export type OracleSinkSettings = z.output<typeof oracleSinkSettings>;
