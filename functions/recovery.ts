import { Recovery } from '../shared/runners/recovery/recovery.ts';
import { logFlowReport } from '../shared/runners/stream/handler.ts';
import { deadlineOf, type LambdaContext } from './deadline.ts';
import { awsPorts } from './ports.ts';

const PARKING_RESERVE_MS = 15_000;

const ports = awsPorts(import.meta.url, { function: 'recovery' });
const recovery = new Recovery(ports);

export function handler(_event: unknown, context?: LambdaContext): Promise<void> {
  return recovery.run(
    { report: (report) => logFlowReport(report, ports.logger) },
    deadlineOf(context, PARKING_RESERVE_MS),
  );
}
