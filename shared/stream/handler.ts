import pLimit from 'p-limit';
import { messageOf } from '../errors.ts';
import { type BatchReport, type FlowReport, type PipelinePorts, runBatch } from '../pipeline/run-batch.ts';
import type { Logger } from '../ports.ts';
import { FlowCatalog } from '../storage/flow-catalog.ts';
import type { ItemTable } from '../storage/item-table.ts';
import { type Signal, SignalLog } from '../storage/signal-log.ts';
import { isKafkaEvent, recordsOf } from './kafka-event.ts';
import { StreamFlows } from './stream-flows.ts';

export interface StreamPorts extends PipelinePorts {
  readonly table: ItemTable;
  readonly logger: Logger;
  readonly streamsWithDestination?: readonly string[];
}

/** Resolves when the batch is safe to acknowledge, and rejects when Kafka has to deliver it again. */
export type StreamHandler = (event: unknown, deadlineMs?: number) => Promise<BatchReport>;

const PARALLEL_SIGNAL_WRITES = 8;
const MAX_LOGGED_ITEMS = 10;

export function createStreamHandler(stream: string, ports: StreamPorts): StreamHandler {
  const flows = new StreamFlows(new FlowCatalog(ports.table, ports.streamsWithDestination), stream);
  const signals = new SignalLog(ports.table, stream);

  return async (event, deadlineMs) => {
    if (!isKafkaEvent(event)) {
      throw new TypeError(
        'The event is not a Kafka event: it needs "records" with topic, partition and offset.',
      );
    }
    const index = await flows.current();
    // Acknowledging would skip the topic's whole backlog in the time between deploying and configuring.
    if (!index)
      throw new Error(`Stream "${stream}" has no Flows yet. Its records wait in Kafka for the first.`);

    const report = await runBatch(recordsOf(event), index, { ...ports, deadlineMs });
    await pLimit(PARALLEL_SIGNAL_WRITES).map(report.signals, (signal) =>
      record(signal, signals, ports.logger),
    );
    logReport(report, ports.logger);
    return report;
  };
}

/** A signal holds no rows, so failing to note it is no reason to run the batch again. */
async function record(signal: Signal, signals: SignalLog, logger: Logger): Promise<void> {
  const { namespace, kind } = signal;
  if (kind === 'termination') logger.warn('A source sent a termination message', { namespace });
  await signals.record(signal).catch((error: unknown) => {
    logger.warn('A signal could not be recorded', { namespace, kind, error: messageOf(error) });
  });
}

export function logFlowReport({ project, flow, counts, troubles }: FlowReport, logger: Logger): void {
  logger.info('Flow finished a batch', { project, flow, ...counts });
  for (const { detail: _detail, ...trouble } of troubles.slice(0, MAX_LOGGED_ITEMS)) {
    logger.warn('Rows were set aside', { project, flow, ...trouble });
  }
}

function logReport({ flows, unmatched }: BatchReport, logger: Logger): void {
  for (const report of flows) logFlowReport(report, logger);
  if (unmatched.length > 0)
    logger.info('Rows matched no Flow', { unmatched: unmatched.slice(0, MAX_LOGGED_ITEMS) });
}
