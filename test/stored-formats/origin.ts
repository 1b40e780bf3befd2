import { query } from '../support/database.ts';
import { ORDERS, ums } from '../support/messages.ts';
import { openPlatform } from '../support/platform.ts';
import { eraseOn } from '../support/rows.ts';
import { dumpItems, dumpObjects } from './fixtures.ts';

const mask = { hash: ['name'], salt: 'the salt of the fixtures' };

export const named = (...changes) => ums('id:int, name:string', changes);

/** The same tables each time, since a run names them. */
export async function openStoredOrigin() {
  await query(`
    drop table if exists stored_origin, stored_copy;
    create table stored_origin (id int primary key, name text);
    insert into stored_origin values (1, 'a'), (2, 'b'), (3, 'c')`);
  return openPlatform({
    sources: [{ namespace: ORDERS, origin: 'postgresql.dw.postgres.stored_origin', mask }],
    sink: { namespace: 'postgresql.dw.postgres.stored_copy', createTable: true },
  });
}

/** Has today's code load a table, erase a key, and leave an audit just before its second look. */
export async function writeOrigin() {
  const { runJob, jobs, launcher, jobHandler, define, objects, ...platform } = await openStoredOrigin();
  await runJob({ read: 'origin' });
  await eraseOn(platform, [{ id: '2' }]);
  await query("update stored_origin set name = 'lost' where id = 1; delete from stored_origin where id = 3");
  const { work } = jobHandler;
  jobHandler.work = (task, deadlineMs) =>
    task.phase === 'recheck' ? jobs.stop(task.run) : work.call(jobHandler, task, deadlineMs);
  await jobs.start(define({ name: 'audit', read: 'origin', verify: true }));
  await launcher.idle();
  const items = (await dumpItems(platform.local)).filter(({ pk }) => pk.S.startsWith('erasures#'));
  return { items, objects: await dumpObjects(objects) };
}
