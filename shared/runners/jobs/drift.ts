import { flowNames } from '../../spec/flow.ts';
import { leavesAnswerUncompared, ownSettings, readsOrigin } from '../../spec/job.ts';
import { dismissCautions, readActivity, recordActivity } from '../monitoring/activity.ts';
import { ENVIRONMENT_METRICS } from '../monitoring/names.ts';
import { type MonitoringPorts, recordQuietly } from '../monitoring/recording.ts';
import type { Result, Run } from './run.ts';
import { wrongRows } from './verification.ts';

/** What a comparison has found shows on its Flow's status, and a scheduled one raises an alarm, since no one is watching. */
export async function reportDrift(
  run: Run,
  { verification, state }: Result,
  ports: MonitoringPorts,
): Promise<void> {
  if (!verification) return;
  const { job, flow } = run.definition;
  const wrong = wrongRows(verification);
  if (job.schedule && wrong > 0) ports.metrics?.publish({ [ENVIRONMENT_METRICS.driftedRows]: wrong });
  if (job.flow === undefined || Object.keys(ownSettings(job)).length > 0) return;

  const [names, caution] = [
    flowNames(flow),
    readsOrigin({ job }) ? 'DIFFERS_FROM_ORIGIN' : 'DIFFERS_FROM_BACKUP',
  ] as const;
  const isWhole = state === 'done' && !job.tables && !job.versions && !run.range.from && !run.range.to;
  const record = async (): Promise<void> => {
    if (wrong > 0) return recordActivity(ports.table, names, { cautions: [caution] }, ports.clock.now());
    const { cautions } = await readActivity(ports.table, names.project, names.flow);
    if (isWhole && !leavesAnswerUncompared(run.definition) && cautions.some(({ code }) => code === caution))
      await dismissCautions(ports.table, names, [caution]);
  };
  await recordQuietly([record], ports.logger);
}
