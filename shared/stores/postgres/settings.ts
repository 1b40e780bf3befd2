import * as z from 'zod';
import { sqlSinkSettings } from '../sql/settings.ts';

export const MAX_NAME_BYTES = 63;

export const sinkSettings = sqlSinkSettings.extend({
  schema: z.string().min(1).optional().describe("The table's schema. By default, the user's search path."),
});
