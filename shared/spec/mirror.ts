/** A mirror is a Flow whose sink's table is `*`. It runs as one Flow for each table that its source has. */

import * as z from 'zod';
import { parseNamespace, WILDCARD } from '../core/namespace.ts';
import { list, settings } from './fields.ts';
import { stepSchema } from './step.ts';

const tableName = z
  .string()
  .regex(/^[^.*]+(\.[^.*]+){0,2}$/, 'Write table, schema.table or database.schema.table.');
const tablePatterns = list(
  z
    .string()
    .regex(
      /^[^.]+(\.[^.]+){0,2}$/,
      'Write table, schema.table or database.schema.table. "*" matches any text.',
    ),
);

export const tablesSchema = settings({
  include: tablePatterns.optional().describe('The only tables to write. All of them, if absent.'),
  exclude: tablePatterns.optional().describe('The tables to leave out.'),
  rename: z
    .record(tableName, z.string().regex(/^[^.*]+$/, 'Name one table, without "." or "*".'))
    .optional()
    .describe('For some tables, their names in the sink.'),
  keys: z
    .record(
      tableName,
      list(z.string().min(1)).refine((keys) => keys.length > 0, 'List at least one column.'),
    )
    .optional()
    .describe('For some tables, the result fields that identify a row.'),
  steps: z
    .record(tableName, z.array(stepSchema).max(50))
    .optional()
    .describe("For some tables, steps in place of the Flow's."),
  append: list(tableName)
    .optional()
    .describe('The tables that get every change as a row, and so need no key.'),
  merge: list(tableName)
    .optional()
    .describe('The tables that several source tables of that name may fill, as shards do.'),
}).superRefine((tables, context) => {
  for (const setting of ['keys', 'steps', 'append', 'merge'] as const)
    for (const name of namesIn(tables[setting]))
      if (name.includes('.') && settingFor(tables.rename, name) === undefined)
        context.addIssue({
          code: 'custom',
          path: [setting],
          message: `A table goes by its name alone, unless "rename" lists it with its schema. Write "${name.split('.').at(-1)}", or add "${name}" to rename.`,
        }); // Otherwise a rename would switch off a step that masks a column, and nothing would show it.
  for (const name of namesIn(tables.rename)) {
    const short = name.slice(name.lastIndexOf('.') + 1);
    if (settingFor(tables.steps, short) && !settingFor(tables.steps, name))
      context.addIssue({
        code: 'custom',
        path: ['steps'],
        message: `The steps of "${short}" do not apply to "${name}", which "rename" lists with its schema. Give "${name}" steps too, or [] for none.`,
      });
  }
});

export type Tables = z.output<typeof tablesSchema>;

/** Which of a mirror's tables a Flow is for. */
export interface MirrorPart {
  readonly mirror: string;
  /** In lower case, and with its schema if `rename` has it so. */
  readonly table: string;
  readonly namespace: string;
  /** Those that its messages name, unless the settings give any. */
  readonly keys?: readonly string[];
  /** The source database's own name for it, with its schema. */
  readonly origin?: string;
}

/** For a sink whose namespace may be malformed too. */
export function mirrorsInto({ namespace }: { readonly namespace: string }): boolean {
  return parseNamespace(namespace)?.table === WILDCARD;
}

export function settingFor<Setting>(
  byTable: Readonly<Record<string, Setting>> = {},
  table: string,
): Setting | undefined {
  return Object.entries(byTable).find(([name]) => name.toLowerCase() === table.toLowerCase())?.[1];
}

export function listsTable(names: readonly string[] = [], table: string): boolean {
  return names.some((name) => name.toLowerCase() === table);
}

/** A table's name in Debezium's topic, from which the console makes its lists. */
export function spellingInTopic(table: string): string {
  return table.replace(/[^\w.-]/g, '_');
}

/** The tables that the settings name one by one and that are not among these, as a misspelt one never will be. */
export function unseenTables(
  { include = [], rename, keys, steps, append, merge }: Tables = {},
  seen: readonly string[],
): string[] {
  const inTopics = new Set(seen.map(spellingInTopic));
  const included = include.filter((name) => !/[.*]/.test(name) && !inTopics.has(name.toLowerCase()));
  const named = [included, rename, keys, steps, append, merge].flatMap(namesIn);
  return [...new Set(named.map((name) => name.toLowerCase()))].filter((name) => !seen.includes(name));
}

export function unseenNotice(tables: readonly string[], where = ''): string {
  return `Its "tables" setting names ${tables.join(', ')}, of which no row has come${where}. Check the spelling.`;
}

function namesIn(setting: object = []): string[] {
  return Array.isArray(setting) ? setting : Object.keys(setting);
}

/** A Flow, or one table of a mirror. */
export interface FlowNames {
  readonly project: string;
  readonly flow: string;
  readonly table?: string;
}

/** The name under which its status and its set-aside rows are kept. A producer chooses the table's part of it. */
export function storedName({ flow, table }: Omit<FlowNames, 'project'>): string {
  if (table === undefined) return flow;
  const escaped = table
    .toWellFormed()
    .replace(/[^\p{L}\p{N}_$.-]|[^\0-\uffff]/gu, (character) =>
      Buffer.from(character).toString('hex').replace(/../g, '%$&'),
    );
  return `${flow}.${escaped}`;
}

/** The reverse of `storedName`, for a Flow of a manifest, whose name has no dot. */
export function fromStoredName(name: string): Omit<FlowNames, 'project'> {
  const dot = name.indexOf('.');
  return dot < 0
    ? { flow: name }
    : { flow: name.slice(0, dot), table: decodeURIComponent(name.slice(dot + 1)) };
}

/** A sentence about one of a mirror's tables, which names it once. */
export function ofTable(table: string | undefined, sentence: string): string {
  return table === undefined || sentence.includes(`"${table}"`) ? sentence : `Table "${table}": ${sentence}`;
}

/** Whether an edit has a mirror write rows that it left out before, or write a table's rows to another place. */
export function widensMirror(before: Tables = {}, after: Tables = {}): boolean {
  const lacksSome = (list: readonly string[], of: readonly string[]): boolean =>
    of.some((name) => !list.includes(name));
  return (
    lacksSome(after.exclude ?? [], before.exclude ?? []) ||
    (before.include !== undefined && lacksSome(before.include, after.include ?? ['*'])) ||
    Object.entries(before.rename ?? {}).some(([table, name]) => settingFor(after.rename, table) !== name)
  );
}
