import { forgetNote } from '../engine/views/standing.ts';
import { forgetHistory } from '../runners/jobs/view-history.ts';
import {
  forgetActivity,
  readActivity,
  readTableActivities,
  recordActivity,
} from '../runners/monitoring/activity.ts';
import type { AnyFlow } from '../spec/flow.ts';
import { widensMirror } from '../spec/mirror.ts';
import type { Draft, Edit } from './configuration.ts';
import type { ControlPorts } from './ports.ts';
import { retire } from './retire.ts';

/** Before a saved change is in effect, so that nothing new is taken for old. A deleted Flow's letters wait for a rollback. */
export async function makeWay(
  { kind, project, name, before, after }: Edit,
  draft: Draft,
  ports: ControlPorts,
): Promise<void> {
  if (kind === 'project' && !after) return retire(name, undefined, ports);
  const [old, present] = [before as AnyFlow | undefined, after as AnyFlow | undefined];
  if (kind === 'flow' && old?.kind === 'view' && (present?.kind !== 'view' || present.stopped))
    await forgetHistory(ports.objects, project, name);
  if (kind === 'job' && !after) return retire(project, `job.${name}`, ports);
  const deleted =
    kind === 'flow' && !before && !draft.isRollback && draft.base.findEvenIfDeleted(kind, project, name);
  if (!deleted) return;
  await retire(project, deleted.name, ports);
  await forgetNote(ports.table, { project, flow: name });
  // A batch that was under way when it was deleted may have been counted since.
  await forgetActivity(ports.table, project, name);
}

/** What a saved change means for what the platform remembers of a Flow. */
export async function followEdit(
  { kind, project, name, before, after }: Edit,
  ports: ControlPorts,
): Promise<void> {
  if (kind !== 'flow') return;
  if (!after) return forgetActivity(ports.table, project, name);
  const [old, present] = [before as AnyFlow | undefined, after as AnyFlow];
  if (old?.kind !== 'default' || present.kind !== 'default' || !widensMirror(old.tables, present.tables))
    return;
  const names = { project, flow: name };
  const hasRead =
    (await readActivity(ports.table, project, name)).counts.read > 0 ||
    (await readTableActivities(ports.table, names)).size > 0;
  if (hasRead)
    await recordActivity(ports.table, names, { cautions: ['LACKS_EARLIER_ROWS'] }, ports.clock.now());
}
