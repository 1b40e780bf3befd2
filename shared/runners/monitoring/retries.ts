import { zeroCounts } from '../../engine/counts.ts';
import type { Reader } from '../../engine/route/reader.ts';
import type { FlowReport } from '../../engine/run-batch.ts';
import { type FlowNames, fromStoredName, storedName } from '../../spec/mirror.ts';
import { type ActivityChange, faultOf, recordActivity } from './activity.ts';
import { outcomeValues, publishBackwardIds, publishNewDeadLetters } from './metrics.ts';
import { type MonitoringPorts, type Recording, recordQuietly } from './recording.ts';

/** A drain or a redrive reads no new rows: it moves some from the outcome that they had to another. */
export function recordRetry(
  { definition }: Reader,
  earlier: 'parked' | 'deadLettered',
  report: FlowReport & { readonly holder: string },
  { table, clock, logger, metrics }: MonitoringPorts,
): Promise<void> {
  const { project, flow, counts, setAside, cautions, holder, createdSinceMs } = report;
  const moved = { ...counts, read: 0, [earlier]: counts[earlier] - counts.read };
  const publish = (): void => {
    metrics?.publish(outcomeValues(moved), { project, flow });
    metrics?.publish(outcomeValues(moved), { stream: definition.flow.stream });
    publishNewDeadLetters(metrics, moved.deadLettered);
    publishBackwardIds(metrics, setAside);
  };
  const record =
    (names: FlowNames, change: ActivityChange): Recording =>
    () =>
      recordActivity(table, names, change, clock.now());
  const change = { counts: moved, fault: faultOf(setAside), cautions, createdSinceMs };
  if (holder === storedName(report)) return recordQuietly([publish, record(report, change)], logger);
  const taken = { ...zeroCounts(), read: -counts.read, [earlier]: -counts.read };
  const fromHolder = record({ project, ...fromStoredName(holder) }, { counts: taken });
  return recordQuietly([publish, record(report, { ...change, counts }), fromHolder], logger);
}
