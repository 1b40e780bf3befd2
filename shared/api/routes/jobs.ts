import * as z from 'zod';
import { jobSchema } from '../../config/job.ts';
import { parseSettings } from '../../config/remarks.ts';
import { type Schedule, scheduleSchema } from '../../config/schedule.ts';
import { refusalOf } from '../../control/refusal.ts';
import { pageOf, pageQuery, pageSchema } from '../paging.ts';
import { type Route, type RouteRequest, route } from '../route.ts';
import { type SaveQuery, save, savedSchema, saveQuery, unchanged } from '../saving.ts';
import { collectionRoutes } from './collection.ts';

/** Jobs and their schedules. A schedule is a setting of its Job, so its routes edit that. */

const schedules = route({
  method: 'GET',
  path: '/projects/:project/schedules',
  summary: 'List the Jobs that have a schedule',
  access: 'viewer',
  query: pageQuery,
  response: pageSchema(z.object({ name: z.string(), version: z.int(), schedule: scheduleSchema })),
  handle: ({ configuration, project, query }) =>
    pageOf(
      configuration
        .list('job', project.name)
        .flatMap(({ name, version, value: { schedule } }) => (schedule ? [{ name, version, schedule }] : [])),
      query,
    ),
});

function saveSchedule(request: RouteRequest<SaveQuery>, schedule: Schedule | undefined): Promise<object> {
  return save(request, (draft) => {
    const current = draft.require('job', request.project.name, request.parameter('job'));
    const job = parseSettings(jobSchema, { ...unchanged(current, request.ifMatch).value, schedule });
    if ('problems' in job) throw refusalOf('INVALID', job.problems);
    return draft.put('job', current.project, job.value, { note: request.query.note });
  });
}

const scheduling = {
  path: '/projects/:project/jobs/:job/schedule',
  access: 'member',
  query: saveQuery,
  response: savedSchema('job'),
} as const;

export const JOB_ROUTES: readonly Route[] = [
  ...collectionRoutes({ kind: 'job', path: '/projects/:project/jobs', reading: 'viewer', writing: 'member' }),
  schedules,
  route({
    ...scheduling,
    method: 'PUT',
    summary: "Set a Job's schedule",
    body: scheduleSchema,
    ifMatch: 'required',
    handle: (request) => saveSchedule(request, request.body),
  }),
  route({
    ...scheduling,
    method: 'DELETE',
    summary: "Remove a Job's schedule",
    ifMatch: 'optional',
    handle: (request) => saveSchedule(request, undefined),
  }),
];
