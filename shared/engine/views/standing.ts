import * as z from 'zod';
import type { ItemKey, ItemTable } from '../../storage/item-table.ts';

/**
 * How a view stood after its last commit. It is kept in DynamoDB, so that neither a status nor the minute's look for
 * work has to connect to the state, and that database can pause.
 */

export const standingSchema = z.object({
  schema: z.string().describe('The schema in the state database that holds its state.'),
  stateBytes: z.number(),
  inputRows: z.int().describe("The inputs' keys that it stores, deleted ones included."),
  lockShare: z
    .number()
    .describe('The share of the last minute or more in which its lock was held. Near 1, it is at its limit.'),
  outboxSince: z.iso
    .datetime()
    .nullable()
    .describe('When the oldest change that has not reached the sink was committed.'),
  errorRows: z
    .int()
    .describe('Rows that are not in the sink, because an expression fails or the sink refuses them.'),
  errorReason: z.string().nullable().describe('That of one of them.'),
  doubt: z.string().optional().describe('What suggests that its settings are not what was meant.'),
  oldestSnapshotSeconds: z.number().describe('The age of the oldest transaction in the state database.'),
  dueAt: z.iso
    .datetime()
    .optional()
    .describe('When a deadline, an alert or the dropping of old rows is next due.'),
  clockAt: z.iso
    .datetime()
    .optional()
    .describe('If its query reads the clock, the latest time that it has taken for now.'),
  frozenBefore: z
    .string()
    .optional()
    .describe('With retain: the event time before which a change is too late.'),
  rebuild: z
    .object({
      stage: z.enum(['blocked', 'history', 'backfill', 'building', 'publishing']),
      reason: z.string().describe('What it is doing, or waits for.'),
      rowsRead: z.int(),
    })
    .nullable()
    .describe("Null when the sink follows the view's present query."),
});

/** The code under which rows are parked until every input's columns are known. */
export const WAITING = 'WAITING_FOR_INPUT';

export type Standing = z.output<typeof standingSchema>;

export interface ViewNote {
  /** The id of the settings that its state follows. */
  readonly spec: string;
  /** It has work that no batch is sure to do. */
  readonly isDue: boolean;
  /** It has no plan yet, and so parks its rows. */
  readonly isWaiting: boolean;
  readonly standing: Standing;
}

export interface KeptNote extends ViewNote {
  /** That of the state, which is a time in epoch microseconds. */
  readonly version: string;
}

interface Names {
  readonly project: string;
  readonly flow: string;
}

function keyOf({ project, flow }: Names, suffix = ''): ItemKey {
  return { partition: `views#${project}`, sort: flow + suffix };
}

export async function readNote(table: ItemTable, names: Names): Promise<KeptNote | undefined> {
  const item = await table.get<ViewNote>(keyOf(names));
  return item && { ...item.body, version: String(item.version) };
}

/** For a new view with a deleted one's name, which may start without a state. */
export async function forgetNote(table: ItemTable, names: Names): Promise<void> {
  const item = await table.get<ViewNote>(keyOf(names));
  if (item)
    await writeNote(table, names, String(item.version), {
      ...item.body,
      spec: '',
      standing: { ...item.body.standing, inputRows: 0 },
    });
}

/** A slow writer's note does not replace a later one. */
export async function writeNote(
  table: ItemTable,
  names: Names,
  version: string,
  note: ViewNote,
): Promise<void> {
  await table.putIfNewer({ ...keyOf(names), version: Number(version), body: note }, { orEqual: true });
}

/** Why the last attempt at its work failed, if it did. */
export async function readFailure(table: ItemTable, names: Names): Promise<string | undefined> {
  return String((await table.getFields(keyOf(names, '#failure')))?.reason ?? '') || undefined;
}

export function writeFailure(table: ItemTable, names: Names, reason = ''): Promise<void> {
  return table.putFields(keyOf(names, '#failure'), { reason });
}
