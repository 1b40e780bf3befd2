import { boundsOf, cameBefore, type TruncatePoint, Truncation } from '../../core/changes/truncation.ts';
import { positionIn } from '../../core/changes/versions.ts';
import { at, getOrCreate } from '../../core/collections.ts';
import { RowError } from '../../core/errors.ts';
import { identityOf, isScanned } from '../../core/record.ts';
import { ID_FIELD, OPERATION_FIELD, SYSTEM_FIELDS } from '../../core/row.ts';
import { valueText } from '../../core/values/text.ts';
import type { Column, Value } from '../../core/values/types.ts';
import { eventTimes } from '../../engine/backup/event-times.ts';
import type { TimeRange } from '../../engine/backup/layout.ts';
import type { Delivery } from '../../engine/flow-batch.ts';
import { hasRows } from '../../engine/flow-batch.ts';
import { deliveriesFor } from '../../engine/route/dispatch.ts';
import type { PipelinePorts } from '../../engine/run-batch.ts';
import { holderOf, PARKED_ROOT } from '../../storage/set-aside.ts';
import type { RowAt } from './results.ts';
import { readRecords, type StoredRecords, search } from './search.ts';
import type { Sought } from './sought.ts';
import type { TracedChange, TracedResult } from './story.ts';

/** One change to the key. */
export interface Entry extends RowAt {
  change: TracedChange;
  readonly truncate?: TruncatePoint;
  /** By the stored name of each Flow that has set it aside. */
  readonly setAside: Map<string, NonNullable<TracedResult['setAside']>>;
}

const MAX_CHANGES = 200;
const MAX_CHARACTERS = 2000;
const LATEST_MS = 253_402_300_799_999;

/** The key's changes in these objects, each once, oldest first. */
export async function historyIn(
  sought: Sought,
  keys: readonly string[],
  range: TimeRange,
  ports: PipelinePorts,
): Promise<{ entries: Entry[]; isCutShort: boolean }> {
  const entries = new Map<string, Entry>();
  for (const key of keys) {
    const stored = await readRecords(ports.objects, key);
    const { hits, truncates } = await search(sought, stored?.records ?? [], ports);
    const founds = new Map(hits.map(({ record, found }) => [identityOf(record), found]));
    for (const delivery of await deliveriesFor(
      sought.reader,
      [...hits.map(({ record }) => record), ...truncates],
      { ...ports, isReadOnly: true },
    )) {
      const [{ record, content }, times] = [delivery, eventTimes(delivery)];
      const truncate = content instanceof Truncation ? content.point : undefined;
      const { rows = [], earlier = [] } = founds.get(identityOf(record)) ?? {};
      for (const row of hasRows(delivery) ? [...rows, ...earlier] : [0]) {
        const time = times[row] ?? '';
        if (!stored || time < range.from || time > range.to) continue;
        const fresh = (): Entry => ({
          record,
          row,
          truncate,
          change: changeOf(delivery, row),
          setAside: new Map(),
        });
        noteWhere(getOrCreate(entries, `${identityOf(record)} ${row}`, fresh), stored);
      }
    }
  }
  const all = [...entries.values()];
  const ordered = inOrder(all.filter(({ truncate }) => !truncate));
  for (const entry of inOrder(all.filter(({ truncate }) => truncate))) placeTruncate(entry, ordered);
  return { entries: ordered.slice(-MAX_CHANGES), isCutShort: ordered.length > MAX_CHANGES };
}

/** After the last change that it deletes. One that deletes none is no part of the key's story. */
function placeTruncate(entry: Entry, ordered: Entry[]): void {
  const bounds = boundsOf(entry.truncate as TruncatePoint);
  const last = ordered.findLastIndex(
    (own) => own.change.time !== undefined && cameBefore(versionOf(own) ?? 0n, own.change.time, bounds),
  );
  if (last >= 0 && !at(ordered, last).truncate) ordered.splice(last + 1, 0, entry);
}

function versionOf({ change: { version = '' } }: Entry): bigint | undefined {
  return /^-?\d+$/.test(version) ? BigInt(version) : undefined;
}

function noteWhere(entry: Entry, { key, batch }: StoredRecords): void {
  if (!batch) entry.change = { ...entry.change, isInBackup: true };
  const failure = batch?.entries
    .filter(({ record }) => identityOf(record) === identityOf(entry.record))
    .flatMap(({ failures }) => failures)
    .find(({ rows }) => rows?.includes(entry.row) ?? true);
  if (failure)
    entry.setAside.set(holderOf(key), {
      shelf: key.startsWith(PARKED_ROOT) ? 'parked' : 'dead-letters',
      reason: failure.reason,
    });
}

function changeOf({ record, content }: Delivery, position: number): TracedChange {
  const { topic, partition, offset, timestamp } = record;
  const receivedAt = new Date(Math.min(Math.max(timestamp, 0), LATEST_MS)).toISOString();
  const place = {
    from: isScanned(record) ? ('origin' as const) : ('kafka' as const),
    topic,
    partition,
    offset,
    position,
    receivedAt,
    isInBackup: false,
  };
  if (content === 'tombstone') return { ...place, operation: content };
  if (content instanceof Truncation)
    return {
      ...place,
      operation: 'truncate',
      time: content.point.time,
      version: String(content.point.version),
    };
  if (content instanceof RowError) return { ...place, operation: 'unreadable', error: content.message };
  const [values = [], time] = [content.rows[position], content.timeOf(position)];
  if (values instanceof RowError) return { ...place, time, operation: 'unreadable', error: values.message };
  const cells = cellsOf(content.columns, values);
  const row = Object.fromEntries(Object.entries(cells).filter(([name]) => !SYSTEM_FIELDS.includes(name)));
  return {
    ...place,
    time,
    version: cells[ID_FIELD] ?? undefined,
    operation: cells[OPERATION_FIELD] ?? 'i',
    row,
  };
}

/** As text, without the columns for which a message has no value. */
export function cellsOf(columns: readonly Column[], values: readonly Value[]): Record<string, string | null> {
  return Object.fromEntries(
    columns.flatMap(({ name, type, gap }, index) => {
      const value = values[index] ?? null;
      return gap === 'unchanged' ? [] : [[name, value === null ? null : shortened(valueText(value, type))]];
    }),
  );
}

export function shortened(text: string): string {
  return text.length > MAX_CHARACTERS ? `${text.slice(0, MAX_CHARACTERS).toWellFormed()}...` : text;
}

/** By id, as a sink has it. What has none of its own, such as a Postgres snapshot's row, follows all that came before it. */
function inOrder(entries: readonly Entry[]): Entry[] {
  const arrived = entries.toSorted(
    (left, right) =>
      left.record.timestamp - right.record.timestamp ||
      left.record.offset - right.record.offset ||
      left.row - right.row,
  );
  let last = -(2n ** 63n);
  const ranked = arrived.map((entry) => {
    const own = versionOf(entry);
    const rank = own === undefined || (positionIn(own) === 0n && own < last) ? last : own;
    last = rank > last ? rank : last;
    return { entry, rank };
  });
  return ranked
    .sort((left, right) => Number(left.rank > right.rank) - Number(left.rank < right.rank))
    .map(({ entry }) => entry);
}
