import type { Change, Shape } from '../../core/changes/change.ts';
import { at, getOrCreate } from '../../core/collections.ts';
import { pick, type SourcePosition, sourcesOf } from '../../core/row.ts';
import { canonicalKey, valueText } from '../../core/values/text.ts';
import type { Column } from '../../core/values/types.ts';
import { contentId } from '../../storage/stored-format.ts';
import type { SinkBatch } from '../../stores/sink.ts';
import { ACTIVE_COLUMN, type Identified } from './input-rows.ts';
import { idOf } from './operators/encoding.ts';

/** Makes an input's changes ready to be stored. This needs no state, and so is done before the lock is taken. */

const HOUR_MS = 3_600_000;

function identified({ columns }: Shape, id: string, change: Change): Identified {
  const texts = change.values.map((value, index) =>
    value === null ? null : valueText(value, (columns[index] as Column).type),
  );
  return { id, change, texts, isLive: change.operation !== 'd' };
}

export function keyed(shape: Shape, changes: readonly Change[]): Identified[] {
  return changes.map((change) =>
    identified(shape, idOf(canonicalKey(pick(change.values, shape.keys))), change),
  );
}

/** In a history a delete is a row too, with one more column that says so. */
export function asVersions(shape: Shape, changes: readonly Identified[]): [Shape, Identified[]] {
  return [
    { ...shape, columns: [...shape.columns, ACTIVE_COLUMN] },
    changes.map((own) => ({ ...own, texts: [...own.texts, own.isLive ? '1' : '0'], isLive: true })),
  ];
}

/** An event is known by its place in Kafka. A topic that is made again repeats its offsets, but in later hours. */
export function eventsIn({ shape, changes, positionOf }: SinkBatch): Identified[] {
  const [made, topics] = [new Map<number, number>(), new Map<string, string>()];
  const placeOf = ({
    record: { cluster, topic, partition, offset, timestamp },
    row,
  }: SourcePosition): string => {
    const numbers = [partition, offset, row].map(inOrder);
    return `${numbers.join('.')}.${Math.floor(timestamp / HOUR_MS)}.${getOrCreate(topics, `${cluster} ${topic}`, () => contentId(`${cluster} ${topic}`).slice(0, 12))}`;
  };
  return changes.map((change) => {
    const source = at(sourcesOf(change.origin), 0);
    const ordinal = made.get(source) ?? 0;
    made.set(source, ordinal + 1);
    return identified(shape, `${placeOf(positionOf(source))}.${inOrder(ordinal)}`, change);
  });
}

/** Text that sorts as the numbers do. */
function inOrder(number: number): string {
  return String(number).length.toString(36) + number;
}
