import { ConfigurationError } from '../../core/errors.ts';
import { rememberedKeys } from '../../engine/privacy/erased-keys.ts';
import { keyDigest } from '../../engine/privacy/key-set.ts';
import type { PipelinePorts } from '../../engine/run-batch.ts';
import { type Erasure, ErasureLog, isOfTable, noteErasing } from '../../storage/erasure-log.ts';
import { ALL_TIME } from '../jobs/range.ts';
import { cursorText, parseCursor } from './cursor.ts';
import { deleteOldVersions, eraseFromObject } from './erase-records.ts';
import { olderRun, scrubReports, wipeRuns } from './erase-runs.ts';
import { SinkEraser } from './erase-sinks.ts';
import type { Erasing } from './erasure-state.ts';
import {
  type ErasureProgress,
  type ErasureReport,
  newProgress,
  progressSchema,
  STAGES,
} from './erasure-state.ts';
import { outOfReach } from './out-of-reach.ts';
import { readRecords, search, storedKeys } from './search.ts';
import { type GivenKey, type RowScope, Sought } from './sought.ts';

export interface EraseRequest {
  readonly keys: readonly GivenKey[];
  /** Who erases. Without it, this is only the plan. */
  readonly by?: string;
  /** Also empty the stored messages that cannot be read, and have the text of a key in them. */
  readonly takesUnreadable?: boolean;
  /** For a plan, the `next` of the call before. */
  readonly after?: string;
}

export interface ErasePorts extends PipelinePorts {
  /** The longest that a batch can still be at work after it began. */
  readonly minOverlapMs: number;
}

const MAX_KEYS = 10_000;

const POLL_SECONDS = 5;

/**
 * Works until `untilMs`, and says how far it is. The keys are remembered first, so that whatever begins afterwards
 * leaves their rows out. Once all that began before has ended, the stored rows can be removed for good.
 * @throws Outage if a store is down. The next call goes on from there.
 */
export async function erase(
  scope: RowScope,
  request: EraseRequest,
  ports: ErasePorts,
  untilMs: number,
): Promise<ErasureReport> {
  if (request.keys.length > MAX_KEYS)
    throw new ConfigurationError(`Erase at most ${MAX_KEYS} keys at a time. Split the list.`);
  const [sought, log] = [
    await Sought.open(scope, request.keys, ports),
    new ErasureLog(ports.objects, scope.reader.project),
  ];
  const erasure = request.by === undefined ? undefined : await remember(sought, request.by, log, ports);
  // The messages that gave the columns' types, and so some of the spellings, may have been erased by now.
  if (erasure) sought.keys = rememberedKeys([erasure]);
  const earlier = erasure
    ? await log.progress<ErasureProgress>(erasure.number)
    : request.after && parseCursor(progressSchema, request.after);
  const progress = earlier || newProgress(erasure ? Date.parse(erasure.at) : 0);
  const salt = erasure?.salt ?? 'plan';
  const erasing: Erasing = {
    sought,
    progress,
    ports,
    salt,
    isPlan: !erasure,
    takesUnreadable: request.takesUnreadable ?? false,
  };
  const wait = erasure && progress.stage === 'waiting' ? await waitOf(erasure, erasing, ports) : undefined;
  try {
    if (!wait) for await (const _ of steps(erasing)) if (ports.clock.now() >= untilMs) break;
  } finally {
    if (erasure) await log.putProgress(erasure.number, progress);
  }
  const isDone = progress.stage === 'done';
  return {
    state: erasure ? (wait ? 'waiting' : isDone ? 'done' : 'erasing') : isDone ? 'planned' : 'planning',
    number: erasure?.number,
    objectsRead: progress.objectsRead,
    places: Object.entries(progress.rows).map(([place, rows]) => ({ place, rows })),
    unreached: isDone ? await outOfReach(erasing) : [],
    ...wait,
    next: erasure || isDone ? undefined : cursorText(progress),
  };
}

/** The erasure of these keys that has not ended, or else a new one. */
async function remember(
  { scope, columns, stored, keyCount }: Sought,
  by: string,
  log: ErasureLog,
  { clock, table }: ErasePorts,
): Promise<Erasure> {
  const { source } = scope.reader;
  const digestsWith = (salt: string): string[] =>
    [...new Set(stored.map((texts) => keyDigest(salt, texts)))].sort();
  const all = await log.all();
  const digests = digestsWith(all[0]?.salt ?? '');
  const last = all.findLast(
    (own) =>
      isOfTable(own, source.namespace) &&
      String(own.columns) === String(columns) &&
      own.keyCount === keyCount &&
      new Set([...own.digests, ...digests]).size === own.digests.length,
  );
  if (last && (await log.progress<ErasureProgress>(last.number))?.stage !== 'done') return last;
  // A mask's salt is a secret, and has no part in finding a key.
  const watched = { ...source, mask: undefined };
  await noteErasing(table, scope.reader.project);
  return log.add((salt) => ({
    by,
    at: new Date(clock.now()).toISOString(),
    source: watched,
    columns,
    keyCount,
    digests: digestsWith(salt),
  }));
}

async function waitOf(
  erasure: Erasure,
  erasing: Erasing,
  { clock, minOverlapMs }: ErasePorts,
): Promise<Pick<ErasureReport, 'waitingFor' | 'waitSeconds'> | undefined> {
  const [{ progress }, run] = [erasing, await olderRun(erasing, erasure.at)];
  if (run?.isStopping === false) {
    progress.quietSinceMs = clock.now();
    return {
      waitingFor: `The run ${run.runId} began earlier, and may still write the rows. Let it end, or stop it.`,
      waitSeconds: POLL_SECONDS,
    };
  }
  // A run that was asked to stop may have been lost, and then never says that it has.
  const leftMs = (run ? progress.quietSinceMs : Date.parse(erasure.at)) + minOverlapMs - clock.now();
  const waitingFor = `Batches that began earlier may still write the rows, for ${Math.ceil(leftMs / 1000)} more seconds.`;
  return leftMs > 0 ? { waitingFor, waitSeconds: Math.min(leftMs / 1000, 6 * POLL_SECONDS) } : undefined;
}

/** Yields wherever it can be left off. */
async function* steps(erasing: Erasing): AsyncIterable<unknown> {
  const [{ progress, ports }, sinks] = [erasing, new SinkEraser(erasing)];
  const stages: Record<ErasureProgress['stage'], () => AsyncIterable<string> | Promise<void>> = {
    waiting: async () => {},
    runs: () => wipeRuns(erasing),
    sinks: () => sinks.byKeys(),
    records: () => eraseRecords(erasing, sinks),
    views: () => sinks.finishViews(),
    reports: () => scrubReports(erasing),
    versions: () => deleteOldVersions(erasing),
    done: async () => {},
  };
  while (progress.stage !== 'done') {
    const work = stages[progress.stage]();
    if (work instanceof Promise) await work;
    else for await (progress.after of work) yield;
    Object.assign(progress, { stage: STAGES[STAGES.indexOf(progress.stage) + 1], after: '' });
  }
  Object.assign(progress, { sinkKeys: [], finishedAt: new Date(ports.clock.now()).toISOString() });
}

/** The sinks come first, since the stored messages are all that says where their rows are. */
async function* eraseRecords(erasing: Erasing, sinks: SinkEraser): AsyncIterable<string> {
  const { sought, progress, ports, salt } = erasing;
  for await (const key of storedKeys(sought, ports.objects, ALL_TIME, progress.after)) {
    const stored = await readRecords(ports.objects, key);
    const searched = await search(sought, stored?.records ?? [], ports);
    if (searched.hits.length > 0) {
      const digests = searched.matched.map((texts) => keyDigest(salt, texts));
      progress.matched = [...new Set([...progress.matched, ...digests])];
      await sinks.byChanges(searched.hits);
    }
    if (stored) await eraseFromObject(erasing, stored, searched);
    progress.hidden += stored?.records.filter((own) => sought.isHiddenIn(own)).length ?? 0;
    progress.objectsRead++;
    yield key;
  }
}

/** Who erased what, and when, for a list. */
export async function summaryOf(
  { number, by, at, source, columns, keyCount }: Erasure,
  log: ErasureLog,
): Promise<object> {
  const { finishedAt } = (await log.progress<ErasureProgress>(number)) ?? {};
  return { number, by, at, source: source.namespace, columns, keyCount, finishedAt };
}
