import type { KafkaRecord } from '../../core/record.ts';
import type { Precautions } from '../../engine/run-batch.ts';
import { AttemptNote } from '../../storage/attempts.ts';
import type { MonitoringPorts } from '../monitoring/recording.ts';
import { clusterHash } from './positions.ts';

/**
 * Gets a batch through that has ended its process. Only a process's first batch of each partition is noted, which is
 * enough: Kafka repeats the batch until it comes to a process that is new to that partition.
 */

interface Work {
  readonly offset: number;
  /** What was running alone, as `project/flow` or `DECODING`. Absent if everything ran together. */
  readonly running?: string;
  readonly culprits: readonly string[];
}

export interface Watch {
  /** Reading the messages has itself ended a process, so they are to be parked unread. */
  readonly mustNotDecode?: boolean;
  readonly precautions?: Precautions;
  end(): Promise<void>;
}

const DECODING = 'decoding';
const UNWATCHED: Watch = { end: async () => {} };

export function deathWatch(
  stream: string,
  { table, logger }: MonitoringPorts,
): (first?: KafkaRecord) => Promise<Watch> {
  const watched = new Set<string>();
  return async (first) => {
    if (!first) return UNWATCHED;
    const { cluster, topic, partition, offset } = first;
    const place = `${topic}#${clusterHash(cluster)}#${partition}`;
    if (watched.has(place)) return UNWATCHED;
    watched.add(place);

    const note = new AttemptNote<Work>(table, stream, place);
    const [earlier, end] = [await note.unfinished(), () => note.end()];
    if (earlier?.offset !== offset) {
      await note.begin({ offset, culprits: [] });
      return { end };
    }
    const culprits = [...new Set([...earlier.culprits, ...(earlier.running ? [earlier.running] : [])])];
    const announce = (running: string): Promise<void> => note.begin({ offset, running, culprits });
    logger.warn('This batch has ended a process before', { topic, partition, offset, culprits });
    await announce(DECODING);
    return { mustNotDecode: culprits.includes(DECODING), precautions: { culprits, announce }, end };
  };
}
