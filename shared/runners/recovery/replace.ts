import { ConfigurationError, messageOf } from '../../core/errors.ts';
import type { CompiledFlow } from '../../engine/compiled-flow.ts';
import type { PipelinePorts } from '../../engine/run-batch.ts';
import { hasUnfinishedWork } from '../../engine/write/partial-updates.ts';
import { cutoffOf, lastSnapshot, markApplied } from '../../engine/write/snapshots.ts';
import { useSink } from '../../engine/write/use-sink.ts';
import { flowNames } from '../../spec/flow.ts';
import { firstKey } from '../../storage/object-store.ts';
import { setAsidePrefix } from '../../storage/set-aside.ts';
import { dismissCautions, recordActivity } from '../monitoring/activity.ts';
import type { MonitoringPorts } from '../monitoring/recording.ts';

/** How long no row of a snapshot must have come before it counts as delivered on every partition. */
export const SNAPSHOT_QUIET_MS = 120_000;

/** For a Flow with `onSnapshot: replace`: deletes the rows that its source's last snapshot lacked, if that is due. */
export async function deleteMissingRows(
  flow: CompiledFlow,
  ports: PipelinePorts & MonitoringPorts,
  quietMs: number,
): Promise<void> {
  const { definition } = flow;
  const { table, objects, clock, logger } = ports;
  const snapshot = await lastSnapshot(definition, table);
  if (!snapshot?.isWhole || clock.now() < (snapshot.dueSinceMs ?? Number.POSITIVE_INFINITY) + quietMs) return;
  const names = flowNames(definition);
  // The mirror itself holds the records whose table could not be told.
  const holders = new Set([definition.flow.name, names.flow]);
  if (flow.parksAll || (await hasUnfinishedWork(flow, holders, ports))) return;
  // A row of the snapshot that could not be written would pass for one that it lacked.
  const letters = await Promise.all(
    [...holders].map((holder) => firstKey(objects, setAsidePrefix('dead-letters', names.project, holder))),
  );
  if (letters.some(Boolean))
    return logger.warn('Rows that a snapshot lacked stay until the dead letters are redriven or discarded', {
      ...names,
    });
  try {
    const rows = await useSink(flow, ports, {}, async (sink) => {
      const count = await sink.deleteOlder?.(cutoffOf(snapshot, flow));
      if (count === undefined) throw new ConfigurationError('The sink cannot have onSnapshot: replace.');
      return count;
    });
    if (rows > 0) logger.warn('Rows that a snapshot lacked were deleted', { ...names, rows });
  } catch (error) {
    logger.warn('Rows that a snapshot lacked could not be deleted', { ...names, error: messageOf(error) });
    return recordActivity(table, names, { cautions: ['SNAPSHOT_NOT_APPLIED'] }, clock.now());
  }
  await markApplied(definition, snapshot, table);
  await dismissCautions(table, names, ['SNAPSHOT_NOT_APPLIED']);
}
