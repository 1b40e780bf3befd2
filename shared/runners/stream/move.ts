import * as z from 'zod';
import { ConfigurationError } from '../../core/errors.ts';
import type { Clock } from '../../core/ports.ts';
import type { AnyDefinition, Move } from '../../spec/flow.ts';
import { hearsTopic, sourcesRead } from '../../spec/flow.ts';
import { topicOf } from '../../spec/source.ts';
import type { ItemTable } from '../../storage/item-table.ts';
import { firstKey, type ObjectStore } from '../../storage/object-store.ts';
import { DESTINATION_PREFIX } from './failure-destination.ts';
import { movePartition, type Position, readPositions, streamPartition } from './positions.ts';

const partitionSchema = z.object({
  topic: z.string(),
  partition: z.int(),
  oldOffset: z.int().nullable().describe('The last offset that the old Stream has delivered.'),
  newOffset: z.int().nullable().describe('The offset from which the new Stream runs the Flow.'),
  isComplete: z.boolean(),
});

export const moveProgressSchema = z.object({
  isComplete: z.boolean().describe('Whether the Flow can leave the old Stream without missing a record.'),
  waitingFor: z.string().describe('What has to happen first. Empty when the move is complete.'),
  partitions: z.array(partitionSchema),
});

export type MoveProgress = z.output<typeof moveProgressSchema>;

export interface MovePorts {
  readonly table: ItemTable;
  readonly clock: Clock;
  /** Needed if the old Stream has a failure destination, whose batches it has passed but not run. */
  readonly objects?: ObjectStore;
}

/** One Kafka partition, as both Streams have seen it. */
interface Handover extends Pick<Position, 'topic' | 'partition'> {
  readonly old: Position | undefined;
  readonly newOffset: number | undefined;
}

/**
 * `minOverlapMs` has to exceed a Stream's timeout: until then the new Stream may still be running a batch
 * that it began without the Flow.
 */
export async function moveProgress(
  definition: AnyDefinition,
  ports: MovePorts,
  minOverlapMs: number,
): Promise<MoveProgress> {
  const { move, flow } = definition;
  if (!move)
    throw new ConfigurationError(`Flow "${flow.name}" is not moving. Move it to another Stream first.`);
  const quietSinceMs = ports.clock.now() - minOverlapMs;
  const handovers = await readHandovers(ports.table, move, definition);
  const newTopics = new Set(
    handovers.filter(({ newOffset }) => newOffset !== undefined).map(({ topic }) => topic),
  );
  const obstacles = handovers.map((handover) => obstacleOn(handover, move, newTopics, quietSinceMs));
  const overlapSeconds = Math.ceil((move.startedMs - quietSinceMs) / 1000);
  const waitingFor =
    obstacles.find(Boolean) ??
    (overlapSeconds > 0
      ? `Both Streams have to run the Flow for another ${overlapSeconds} s.`
      : await discardedBatches(ports));
  const partitions = handovers.map(({ topic, partition, old, newOffset }, index) => ({
    topic,
    partition,
    oldOffset: old?.last ?? null,
    newOffset: newOffset ?? null,
    isComplete: !obstacles[index],
  }));
  return { isComplete: waitingFor === '', waitingFor, partitions };
}

async function readHandovers(table: ItemTable, move: Move, definition: AnyDefinition): Promise<Handover[]> {
  const [olds, news, firsts] = await Promise.all([
    readPositions(table, streamPartition(move.from)),
    readPositions(table, streamPartition(move.to)),
    readPositions(table, movePartition(move.id)),
  ]);
  const oldTopics = new Set([...olds.values()].map((position) => position.topic));
  const isOwn = (name: string): boolean =>
    hearsTopic(definition, name) && (sourcesRead(definition).every(topicOf) || oldTopics.has(name));
  return [...new Map([...olds, ...news, ...firsts])]
    .filter(([, position]) => isOwn(position.topic))
    .map(([id, { topic, partition }]) => {
      // Where the new Stream has had nothing since the move began, it will go on from where it stands.
      const last = news.get(id)?.last;
      const newOffset = firsts.get(id)?.first ?? (last === undefined ? undefined : last + 1);
      return { topic, partition, old: olds.get(id), newOffset };
    })
    .sort((left, right) => left.topic.localeCompare(right.topic) || left.partition - right.partition);
}

function obstacleOn(
  { topic, partition, old, newOffset }: Handover,
  { from, to }: Move,
  newTopics: ReadonlySet<string>,
  quietSinceMs: number,
): string | undefined {
  const [place, oldOffset] = [`partition ${partition} of topic ${topic}`, old?.last ?? -1];
  if (newOffset !== undefined)
    return oldOffset >= newOffset - 1
      ? undefined
      : `Stream "${from}" has to reach offset ${newOffset - 1} on ${place}.`;
  // A mapping that starts at the latest offset would miss whatever comes before it is ready.
  if (!newTopics.has(topic))
    return `Stream "${to}" has to receive a record of topic ${topic}. If the topic is idle, send a heartbeat.`;
  // Nothing says where the new Stream starts here, so the old one has to show that it is at the end.
  if ((old?.failed ?? -1) > oldOffset)
    return `Stream "${from}" has to deliver the batch that it is retrying on ${place}.`;
  if ((old?.atMs ?? 0) > quietSinceMs)
    return `Stream "${to}" has to receive a record of ${place}, or that has to stay idle.`;
  return undefined;
}

/** Such a batch is replayed with the Flows that its Stream has by then. */
async function discardedBatches({ objects }: MovePorts): Promise<string> {
  const key = objects && (await firstKey(objects, DESTINATION_PREFIX));
  return key ? 'The batches in the failure destination have to be replayed.' : '';
}
