import { mayOverlap } from '../core/pattern.ts';
import { forgetNote } from '../engine/views/standing.ts';
import { formatOf } from '../formats/registry.ts';
import { forgetHistory } from '../runners/jobs/view-history.ts';
import {
  forgetActivity,
  readActivity,
  readTableActivities,
  recordActivity,
} from '../runners/monitoring/activity.ts';
import { type AnyDefinition, type AnyFlow, flowNames, isBackup, topicsRead } from '../spec/flow.ts';
import { type FlowNames, widensMirror } from '../spec/mirror.ts';
import type { Configuration, Draft, Edit } from './configuration.ts';
import { SHARED } from './kinds.ts';
import type { ControlPorts } from './ports.ts';
import { manifestOf, runningDefinitions } from './project-manifest.ts';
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
  draft: Draft,
  ports: ControlPorts,
): Promise<void> {
  if (kind !== 'flow') return;
  if (!after) return forgetActivity(ports.table, project, name);
  const [old, present] = [before as AnyFlow | undefined, after as AnyFlow];
  if (present.kind !== 'default') return;
  const names = { project, flow: name };
  const lacksRows = old
    ? old.kind === 'default' && widensMirror(old.tables, present.tables) && (await hasRead(names, ports))
    : await joinsLate(names, draft, ports);
  if (lacksRows)
    await recordActivity(ports.table, names, { cautions: ['LACKS_EARLIER_ROWS'] }, ports.clock.now());
}

/** Whether a new Flow copies a database's table from a topic that its Stream has already read for another. */
async function joinsLate(
  { project, flow: name }: FlowNames,
  draft: Draft,
  ports: ControlPorts,
): Promise<boolean> {
  const own = definitionsIn(draft, project).find(({ flow }) => flow.name === name);
  if (!own || isBackup(own) || own.flow.startFrom || own.flow.sink.mode !== 'upsert') return false;
  if (formatOf(own.source).tableFrom !== 'origin') return false;
  const earlier = definitionsIn(draft.base, project).filter(
    (other) => other.flow.stream === own.flow.stream && shareTopic(own, other),
  );
  // A Flow that has only got another name carries on with its table.
  if (earlier.some((other) => !isBackup(other) && other.flow.sink.namespace === own.flow.sink.namespace))
    return false;
  for (const other of earlier) if (await hasRead(flowNames(other), ports)) return true;
  return false;
}

function definitionsIn(configuration: Configuration, name: string): AnyDefinition[] {
  const project = configuration.find('project', SHARED, name)?.value;
  return project ? runningDefinitions(configuration, manifestOf(configuration, project)) : [];
}

function shareTopic(one: AnyDefinition, other: AnyDefinition): boolean {
  return topicsRead(one).some((topic) => topicsRead(other).some((own) => mayOverlap(topic, own)));
}

async function hasRead(names: FlowNames, { table }: ControlPorts): Promise<boolean> {
  const { counts } = await readActivity(table, names.project, names.flow);
  return counts.read > 0 || (await readTableActivities(table, names)).size > 0;
}
