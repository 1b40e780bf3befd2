import type { Reader } from '../../engine/route/reader.ts';
import type { FlowReport } from '../../engine/run-batch.ts';
import { faultOf, recordActivity } from './activity.ts';
import { outcomeValues, publishBackwardIds, publishNewDeadLetters } from './metrics.ts';
import { type MonitoringPorts, recordQuietly } from './recording.ts';

/** A drain or a redrive reads no new rows: it moves some from the outcome that they had to another. */
export function recordRetry(
  { definition }: Reader,
  earlier: 'parked' | 'deadLettered',
  { project, flow, counts, setAside, cautions }: FlowReport,
  { table, clock, logger, metrics }: MonitoringPorts,
): Promise<void> {
  const moved = { ...counts, read: 0, [earlier]: counts[earlier] - counts.read };
  const publish = (): void => {
    metrics?.publish(outcomeValues(moved), { project, flow });
    metrics?.publish(outcomeValues(moved), { stream: definition.flow.stream });
    publishNewDeadLetters(metrics, moved.deadLettered);
    publishBackwardIds(metrics, setAside);
  };
  const change = { counts: moved, fault: faultOf(setAside), cautions };
  return recordQuietly(
    [publish, () => recordActivity(table, { project, flow }, change, clock.now())],
    logger,
  );
}
