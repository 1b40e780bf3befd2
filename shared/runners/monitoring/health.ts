import { type AnyDefinition, isBackup } from '../../spec/flow.ts';
import { fromStoredName } from '../../spec/mirror.ts';
import type { ObjectStore } from '../../storage/object-store.ts';
import { setAsidePrefix } from '../../storage/set-aside.ts';
import { heartbeatReader } from './heartbeats.ts';
import { ENVIRONMENT_METRICS } from './names.ts';
import type { MonitoringPorts } from './recording.ts';
import { oldestArrivalMs } from './set-aside-counts.ts';

/** Where there may be parked rows. */
export type Waiting = readonly [project: string, storedName: string];

/** Publishes what no batch would tell. */
export async function publishHealth(
  definitions: readonly AnyDefinition[],
  waiting: readonly Waiting[],
  { table, objects, clock, metrics }: MonitoringPorts & { readonly objects: ObjectStore },
): Promise<void> {
  const arrivals: number[] = [];
  const running = new Set(
    definitions.flatMap((own) => (isBackup(own) || own.flow.paused ? [] : `${own.project}/${own.flow.name}`)),
  );
  for (const [project, name] of waiting) {
    if (!running.has(`${project}/${fromStoredName(name).flow}`)) continue;
    const arrivalMs = await oldestArrivalMs(objects, setAsidePrefix('parked', project, name));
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
