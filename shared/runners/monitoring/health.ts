import { type AnyDefinition, isBackup } from '../../spec/flow.ts';
import type { ObjectStore } from '../../storage/object-store.ts';
import { setAsidePrefix } from '../../storage/set-aside.ts';
import { heartbeatReader } from './heartbeats.ts';
import { ENVIRONMENT_METRICS } from './names.ts';
import type { MonitoringPorts } from './recording.ts';
import { oldestArrivalMs } from './set-aside-counts.ts';

/** Publishes what no batch would tell. `waiting` names the Flows that may have parked rows, as `project/name`. */
export async function publishHealth(
  definitions: readonly AnyDefinition[],
  waiting: ReadonlySet<string>,
  { table, objects, clock, metrics }: MonitoringPorts & { readonly objects: ObjectStore },
): Promise<void> {
  const arrivals: number[] = [];
  for (const definition of definitions) {
    const { project, flow } = definition;
    if (isBackup(definition) || definition.flow.paused || !waiting.has(`${project}/${flow.name}`)) continue;
    const arrivalMs = await oldestArrivalMs(objects, setAsidePrefix('parked', project, flow.name));
    if (arrivalMs !== undefined) arrivals.push(arrivalMs);
  }
  if (arrivals.length > 0) {
    const seconds = Math.max(clock.now() - Math.min(...arrivals), 0) / 1000;
    metrics?.publish({ [ENVIRONMENT_METRICS.oldestParkedAge]: seconds });
  }

  const heartbeatOf = heartbeatReader(table, clock.now());
  let missing = 0;
  for (const definition of definitions) {
    if (definition.source.heartbeatSeconds && (await heartbeatOf(definition)).isOverdue) missing++;
  }
  if (missing > 0) metrics?.publish({ [ENVIRONMENT_METRICS.missingHeartbeats]: missing });
}
