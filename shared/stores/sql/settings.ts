import * as z from 'zod';
import type { Namespace } from '../../core/namespace.ts';
import { choice, list, settings } from '../../spec/fields.ts';
import type { Remark } from '../../spec/remarks.ts';
import type { Reach } from '../connector.ts';

const newName = z.string().min(1).optional();

/** The original writes "ums_id_:ver,ums_active_:live". */
function readPairs(value: unknown): unknown {
  if (typeof value !== 'string') return value;
  return Object.fromEntries(
    value
      .split(',')
      .map((pair) => pair.split(':').map((part) => part.trim()))
      .map(([usual, name = '']) => [usual, name]),
  );
}

export const sqlSinkSettings = z.object({
  createTable: z.boolean().default(false).describe('Create the table if it does not exist.'),
  evolve: z
    .boolean()
    .default(false)
    .describe('Add new columns, and widen a column that is too small for a value. Its kind of type stays.'),
  nativeTypes: z
    .boolean()
    .default(false)
    .describe(
      "Give a new column the source's own type, such as `uuid` or an array, where the message's schema names it.",
    ),
  onRounding: choice(['reject', 'round'])
    .default('reject')
    .describe('What to do with a number or time that has more digits than its column keeps.'),
  systemColumns: z
    .preprocess(
      readPairs,
      settings({
        ums_id_: newName,
        ums_ts_: newName,
        ums_active_: newName,
        ums_op_: newName,
        ums_uid_: newName,
      }),
    )
    .optional()
    .describe("The table's own names for system columns, such as `{ ums_id_: version }`."),
  neverUpdate: list(z.string().min(1))
    .default([])
    .describe('Columns that keep the value with which their row was inserted.'),
  keepPositionsDays: z
    .int()
    .min(1)
    .max(36_500)
    .optional()
    .describe(
      'For an append: forget which messages were written once they are this old, and refuse older ones.',
    ),
  versionTable: z
    .string()
    .regex(/^[^.*]+$/, 'Name one table, without "." or "*".')
    .optional()
    .describe('Keep the system columns in this second table, and really delete rows from the first.'),
});

export type SqlSinkSettings = Omit<z.output<typeof sqlSinkSettings>, 'nativeTypes'> & {
  readonly schema?: string;
  readonly nativeTypes?: boolean;
};

export function settingsProblems(sink: { readonly mode: string } & Record<string, unknown>): Remark[] {
  const { versionTable, neverUpdate, keepPositionsDays } = sqlSinkSettings.parse(sink);
  const table = String(sink.namespace).split('.')[3];
  const problems: [string, unknown, string][] = [
    ['versionTable', versionTable && sink.mode !== 'upsert', 'Only an upsert has a versionTable.'],
    ['keepPositionsDays', keepPositionsDays && sink.mode !== 'append', 'Only an append records positions.'],
    [
      'versionTable',
      versionTable?.toLowerCase() === table?.toLowerCase(),
      "Name a table other than the sink's own.",
    ],
    [
      'neverUpdate',
      neverUpdate.some((name) => /^ums_(id|active)_$/i.test(name)),
      'ums_id_ and ums_active_ have to be updated.',
    ],
  ];
  return problems.flatMap(([setting, applies, message]) => (applies ? { path: [setting], message } : []));
}

export function settingsOfOneTable({ versionTable }: Readonly<Record<string, unknown>>): string[] {
  return versionTable ? ['versionTable'] : [];
}

export function versionTableReach(
  { system, instance, database }: Pick<Namespace, 'system' | 'instance' | 'database'>,
  versionTable: unknown,
): Reach | undefined {
  if (versionTable === undefined) return undefined;
  return {
    grant: `${system}.${instance}.${database}.${versionTable}`,
    setting: 'versionTable',
    reason: 'The sink writes to that table too.',
  };
}
