import * as z from 'zod';
import { defineAnyFlow } from '../../control/manifest/define-flows.ts';
import { manifestOf } from '../../control/project-manifest.ts';
import { listBackup } from '../../engine/backup/read.ts';
import { ALL_TIME } from '../../runners/jobs/range.ts';
import { type Route, route } from '../route.ts';
import { FLOW_PATH, flowIn } from './flows.ts';

const LISTING_MS = 15_000;

const backupSchema = z.object({
  days: z
    .array(z.object({ day: z.iso.date(), rows: z.int() }))
    .describe(
      'An estimate, by event time in UTC, oldest first. A batch that was delivered twice counts twice.',
    ),
  isComplete: z.boolean().describe('False if time ran out. Ask again with a later "from".'),
});

export type BackupDays = z.output<typeof backupSchema>;

const days = route({
  method: 'GET',
  path: `${FLOW_PATH}/backup`,
  summary: "Say for which days the project's backup has rows of a Flow's source",
  access: 'viewer',
  query: z.strictObject({ from: z.iso.date().optional() }),
  response: backupSchema,
  async handle(request) {
    const { configuration, project, control, query } = request;
    const { objects, clock } = control.ports;
    const definition = defineAnyFlow(
      manifestOf(configuration, project),
      flowIn(configuration, request).value,
    );
    const [untilMs, rowsByDay] = [clock.now() + LISTING_MS, new Map<string, number>()];
    const add = (time: string, rows: number): unknown =>
      rowsByDay.set(time.slice(0, 10), (rowsByDay.get(time.slice(0, 10)) ?? 0) + rows);
    let isComplete = true;
    for await (const { from, to, rows } of listBackup(objects, definition, {
      ...ALL_TIME,
      from: query.from ?? ALL_TIME.from,
    })) {
      // An object's name gives only its first and last time, so these two share its rows.
      add(from, Math.ceil(rows / 2));
      add(to, Math.floor(rows / 2));
      isComplete = clock.now() < untilMs;
      if (!isComplete) break;
    }
    return {
      days: [...rowsByDay.keys()].sort().map((day) => ({ day, rows: rowsByDay.get(day) })),
      isComplete,
    };
  },
});

export const BACKUP_ROUTES: readonly Route[] = [days];
