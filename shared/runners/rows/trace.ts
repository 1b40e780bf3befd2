import * as z from 'zod';
import { parseKey, projectPrefix, type TimeRange } from '../../engine/backup/layout.ts';
import { keyDigest } from '../../engine/privacy/key-set.ts';
import type { PipelinePorts } from '../../engine/run-batch.ts';
import { ErasureLog, isOfTable } from '../../storage/erasure-log.ts';
import { ALL_TIME, closed, type JobRange, rangeBetween, widened } from '../jobs/range.ts';
import { cursorText, parseCursor } from './cursor.ts';
import type { ErasureProgress } from './erasure-state.ts';
import { readRecords, search, setAsidePrefixes, storedKeys } from './search.ts';
import { type GivenKey, type RowScope, Sought } from './sought.ts';
import type { Story, Trace } from './story.ts';
import { flowStories } from './trace-flows.ts';
import { historyIn } from './trace-history.ts';
import { originOf } from './trace-origin.ts';

export interface TraceRequest {
  readonly key: GivenKey;
  readonly from?: string;
  readonly to?: string;
  /** The `next` of the call before. */
  readonly after?: string;
}

/** The story is told from this many objects at most, which one request can read again. */
const MAX_OBJECTS = 100;

const searchSchema = z.object({
  after: z.string(),
  objectsRead: z.int(),
  objects: z.int().optional(),
  /** The keys of the objects that have it. */
  found: z.array(z.string()).max(MAX_OBJECTS),
  isCutShort: z.boolean(),
  unreadable: z.int(),
});

type Search = z.output<typeof searchSchema>;

/** Searches until `untilMs`, and once it has been through everything tells the key's story. It writes nothing. */
export async function trace(
  scope: RowScope,
  { key, after, ...ends }: TraceRequest,
  ports: PipelinePorts,
  untilMs: number,
): Promise<Trace> {
  const sought = await Sought.open(scope, [key], ports);
  const range = rangeBetween(ends, sought.reader.time);
  // The objects' names have their times in UTC, and the range is on the source's clock.
  const days = widened(closed(range));
  const state = after ? parseCursor(searchSchema, after) : await begin(sought, days, ports, untilMs);
  const erased = await erasureOf(sought, ports);
  const progress = (): Trace => ({ objectsRead: state.objectsRead, objects: state.objects });
  let hasRead = false;
  for await (const objectKey of erased ? [] : storedKeys(sought, ports.objects, days, state.after)) {
    if (hasRead && ports.clock.now() >= untilMs) return { ...progress(), next: cursorText(state) };
    const { hits, unreadable, truncates } = await search(
      sought,
      (await readRecords(ports.objects, objectKey))?.records ?? [],
      ports,
    );
    if (hits.length + truncates.length > 0) keep(state, objectKey);
    Object.assign(state, {
      after: objectKey,
      objectsRead: state.objectsRead + 1,
      unreadable: state.unreadable + unreadable.length,
    });
    hasRead = true;
  }
  if (hasRead && ports.clock.now() >= untilMs) return { ...progress(), next: cursorText(state) };
  return { ...progress(), story: await tell(sought, state, range, erased, ports) };
}

async function begin(
  sought: Sought,
  days: TimeRange,
  { objects, clock }: PipelinePorts,
  untilMs: number,
): Promise<Search> {
  const start = { after: '', objectsRead: 0, found: [], isCutShort: false, unreadable: 0 };
  let count = 0;
  for await (const _ of storedKeys(sought, objects, days, ''))
    if (++count % 1000 === 0 && clock.now() >= untilMs) return start;
  return { ...start, objects: count };
}

/** The oldest of the backup's gives way. */
function keep(state: Search, key: string): void {
  const age = (own: string): string => parseKey(own)?.to ?? ALL_TIME.to;
  state.found = [...state.found, key].sort((left, right) => age(left).localeCompare(age(right), 'en'));
  state.isCutShort ||= state.found.length > MAX_OBJECTS;
  state.found = state.found.slice(-MAX_OBJECTS);
}

async function erasureOf(
  { scope: { reader }, columns, stored }: Sought,
  { objects }: PipelinePorts,
): Promise<Story['erased']> {
  const log = new ErasureLog(objects, reader.project);
  const erasure = (await log.all()).findLast(
    (own) =>
      isOfTable(own, reader.flow.source) &&
      String(own.columns) === String(columns) &&
      stored.some((texts) => own.digests.includes(keyDigest(own.salt, texts))),
  );
  if (!erasure) return undefined;
  const isUnfinished = (await log.progress<ErasureProgress>(erasure.number))?.stage !== 'done';
  return { by: erasure.by, at: erasure.at, ...(isUnfinished && { isUnfinished }) };
}

async function tell(
  sought: Sought,
  state: Search,
  range: JobRange,
  erased: Story['erased'],
  ports: PipelinePorts,
): Promise<Story> {
  const { project, flow } = sought.scope.reader;
  // The cursor comes from the caller.
  const isOwn = (key: string): boolean =>
    [projectPrefix(project), ...setAsidePrefixes(project)].some((prefix) => key.startsWith(prefix)) &&
    !key.split('/').includes('..');
  const history = await historyIn(sought, state.found.filter(isOwn), closed(range), ports);
  const origin = erased
    ? { held: { state: 'unknown' as const, reason: 'The key has been erased.', rows: [] }, rows: [] }
    : await originOf(sought, ports);
  const flows = await flowStories(
    { sought, history: history.entries, origin, hasRange: Boolean(range.from || range.to) },
    ports,
  );
  const telling =
    flows.find(({ isEqual }) => isEqual === false) ?? flows.find(({ isEqual }) => isEqual) ?? flows[0];
  const ofFlows = telling
    ? `${flows.length > 1 ? `Flow "${telling.flow}": ` : ''}${telling.verdict}`
    : 'No Flow reads this source.';
  return {
    source: flow.source,
    key: Object.fromEntries(sought.columns.map((name, index) => [name, sought.given[0]?.[index] ?? ''])),
    changes: history.entries.map(({ change }) => change),
    isCutShort: state.isCutShort || history.isCutShort,
    unreadable: state.unreadable,
    flows,
    origin: origin.held,
    erased,
    verdict: erased ? verdictOnErased(erased) : ofFlows,
  };
}

function verdictOnErased({ by, at, isUnfinished }: NonNullable<Story['erased']>): string {
  return isUnfinished
    ? `${by} began to erase this key at ${at}, and its rows may still be stored, because that has not finished; erase it again.`
    : `${by} erased this key at ${at}, so no Flow is given its changes any more.`;
}
