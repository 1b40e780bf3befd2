import { keyColumnsOf } from '../../core/changes/key-shape.ts';
import { at, chunks } from '../../core/collections.ts';
import { Misfit, Overload } from '../../core/errors.ts';
import { ACTIVE_FIELD, pick, SYSTEM_FIELDS } from '../../core/row.ts';
import { canonicalKey } from '../../core/values/text.ts';
import type { FlowPorts } from '../../engine/flow-ports.ts';
import type { AddressedDelivery } from '../../engine/route/routing.ts';
import { summariesOf } from '../../engine/set-aside.ts';
import { type BatchAnswer, batchAnswer } from '../../engine/views/batch-answer.ts';
import { deadlineOf, resultOf } from '../../engine/views/generation.ts';
import { type ResultShape, storedRows } from '../../engine/views/head.ts';
import { keyOf, unpacked } from '../../engine/views/operators/encoding.ts';
import { shown } from '../../engine/views/operators/operator.ts';
import type { SinkRow } from '../../engine/views/operators/result.ts';
import { Publisher } from '../../engine/views/publication.ts';
import type { View } from '../../engine/views/view.ts';
import { placeIn, targetOf, useSink } from '../../engine/write/use-sink.ts';
import { type Comparison, whyUnwritable } from '../../stores/sink.ts';
import type { StoredRow } from '../../stores/view-state.ts';
import { ScratchView } from '../preview/scratch-view.ts';
import { failuresIn } from './failures.ts';
import { greatest } from './origin/rounds.ts';
import type { UnitContext } from './pieces.ts';
import {
  addTotals,
  emptyTotals,
  JOB_STEPS_MS,
  leftOutTotals,
  type Run,
  type Totals,
  totalsOf,
} from './run.ts';
import { extraNotChecked } from './sweep.ts';
import { namedKey } from './unseen.ts';
import type { Finding, Verification } from './verification.ts';
import { count, emptyVerification } from './verification.ts';

/** One worker holds them all. */
const MAX_VERIFIED_ROWS = 1_000_000;
const KEYS_PER_QUERY = 2000;
const CLOCK_SLACK_MS = 60_000;

const TOO_LARGE = new Misfit(
  'TOO_LARGE',
  `A verify computes a view's answer in one worker's memory, for up to ${MAX_VERIFIED_ROWS} input keys, and this view is larger. Compare it with its query on the source database.`,
);

/** Replays the backup into inputs of its own, and compares the sink with the batch engine's answer over them. */
export async function verifyView(
  { run, whole, ports }: UnitContext,
  batches: AsyncIterable<AddressedDelivery[]>,
): Promise<Totals> {
  const view = whole as View;
  const [scratch, totals] = [new ScratchView(view.definition, ports), emptyTotals()];
  for await (const deliveries of batches) {
    for (const [, batch] of await scratch.feed(deliveries, {
      isBackfill: true,
      budgetMs: JOB_STEPS_MS,
    })) {
      const { written, stale, ...counts } = batch.counts();
      const skipped = { ...counts, written: 0, stale: 0, skipped: counts.skipped + written + stale };
      addTotals(totals, totalsOf(skipped, summariesOf('parked', '', batch.toSetAside('parked'))));
      if (counts.deadLettered > 0) addTotals(totals, { ...emptyTotals(), verification: failuresIn(batch) });
    }
    if (((await scratch.read(async ({ head }) => storedRows(head))) ?? 0) > MAX_VERIFIED_ROWS)
      throw TOO_LARGE;
  }
  const nowMs = await answerTimeMs(run, view, ports);
  const answer = await scratch
    .read((session) => batchAnswer(session, view.time, nowMs))
    .catch((error: unknown) => Promise.reject(error instanceof Overload ? TOO_LARGE : error));
  if (answer)
    addTotals(totals, {
      ...emptyTotals(),
      verification: await new Comparer(run, view, ports).compare(answer),
    });
  return totals;
}

/** For an audit, which has compared the stored inputs with the origin: compares the sink with the answer over those. */
export async function verifyAnswer({ run, whole, ports }: UnitContext): Promise<Totals> {
  const view = whole as View;
  const [nowMs, state] = [await answerTimeMs(run, view, ports), await view.state()];
  const answer = await state
    .read(ports, async (session) => {
      if (storedRows(session.head) > MAX_VERIFIED_ROWS) throw TOO_LARGE;
      return batchAnswer(session, view.time, nowMs);
    })
    .catch((error: unknown) =>
      error instanceof Overload || error === TOO_LARGE ? TOO_LARGE : Promise.reject(error),
    );
  if (answer instanceof Misfit)
    return leftOutTotals(run.definition, [
      `The inputs were compared, but not the answer, as they have over ${MAX_VERIFIED_ROWS} keys.`,
    ]);
  return { ...emptyTotals(), verification: answer && (await new Comparer(run, view, ports).compare(answer)) };
}

/** When the run began, or just before a deadline that had not yet had its minute by then. */
async function answerTimeMs({ startedAt }: Run, view: View, ports: FlowPorts): Promise<number> {
  const startMs = ports.fixedTimeMs ?? Date.parse(startedAt);
  const dueMs = await (await view.state()).read(ports, async ({ head }) => deadlineOf(head.serving));
  return dueMs !== undefined && dueMs <= startMs && startMs - dueMs < 2 * CLOCK_SLACK_MS
    ? dueMs - 1
    : startMs;
}

class Comparer {
  readonly #verification = emptyVerification();
  readonly #view: View;
  readonly #ports: FlowPorts;
  /** A row with a later version has changed since the backup was listed. */
  readonly #startVersion: bigint;
  /** The places of the sink's rows that have been compared. */
  readonly #seen = new Set<string | undefined>();

  constructor({ startedAt }: Run, view: View, ports: FlowPorts) {
    this.#view = view;
    this.#ports = ports;
    this.#startVersion = BigInt(Date.parse(startedAt) + 1) * 1000n;
  }

  async compare(answer: BatchAnswer): Promise<Verification> {
    const keyed = answer.rows.filter((values) => !pick(values, answer.keys).includes(null));
    const rows = keyed.map((values) => ({
      key: keyOf(canonicalKey(pick(values, answer.keys))),
      values,
      isLive: true,
    }));
    for (const some of chunks(rows, KEYS_PER_QUERY)) await this.#compare(answer, some);
    await this.#compareSurplus(new Set(rows.map(({ key }) => key)));
    await this.#findExtra(keyColumnsOf(answer).map(({ name }) => name));
    return { ...this.#verification, failedRows: answer.failedRows + answer.rows.length - keyed.length };
  }

  /** The sink's rows that the view has never written. */
  async #findExtra(names: readonly string[]): Promise<void> {
    const verification = this.#verification;
    let after: string | undefined;
    do {
      const page = await useSink(this.#view, this.#ports, {}, async (sink) => sink.list?.(names, after));
      if (!page) verification.notChecked = [extraNotChecked('the store cannot list its rows')];
      else verification.keys.extra ??= 0;
      for (const row of page?.rows ?? []) {
        if (this.#seen.has(row.place) || this.#isLater(greatest(0n, [row.version]))) continue;
        this.#seen.add(row.place);
        count(verification, 'extra', () => ({ key: namedKey(names, row) }));
      }
      after = page?.next;
    } while (after !== undefined);
  }

  #isLater(version: bigint): boolean {
    return version > this.#startVersion && version < BigInt(this.#ports.clock.now() + CLOCK_SLACK_MS) * 1000n;
  }

  /** The keys that the view has written and the answer lacks. */
  async #compareSurplus(expected: ReadonlySet<string>): Promise<void> {
    const state = await this.#view.state();
    for (let afterId: string | undefined = ''; afterId !== undefined; ) {
      const page: { shape: ResultShape; rows: StoredRow[] } | undefined = await state.read(
        this.#ports,
        async ({ head: { serving }, transaction }) =>
          serving && {
            shape: serving.result,
            rows: await resultOf(transaction, serving).scan(afterId ?? '', KEYS_PER_QUERY),
          },
      );
      const surplus = page?.rows.filter(({ key }) => !expected.has(key as string)) ?? [];
      if (page && surplus.length > 0)
        await this.#compare(
          page.shape,
          surplus.map(({ key, payload }) => ({
            key: key as string,
            values: unpacked(payload),
            isLive: false,
          })),
        );
      afterId = page?.rows[KEYS_PER_QUERY - 1]?.id;
    }
  }

  async #compare(shape: ResultShape, rows: readonly SinkRow[]): Promise<void> {
    const publication = { columns: shape.columns, keys: shape.keys, generation: '', version: '0', rows };
    const target = targetOf(this.#view, this.#ports, {});
    const comparisons = await useSink(this.#view, this.#ports, {}, (sink) =>
      new Publisher(publication, sink, target).compare(),
    );
    for (const [index, { values, isLive }] of rows.entries()) {
      const comparison = at(comparisons, index);
      const differing = comparison.kind === 'stored' ? comparison.differing.filter(isOwnColumn) : [];
      const finding = this.#judge(isLive, comparison, differing);
      this.#seen.add(placeIn(comparison));
      const keyColumns = shape.keys.map((position) => at(shape.columns, position));
      count(this.#verification, finding, () => ({
        key: shown(pick(values, shape.keys), keyColumns) as Record<string, string>,
        columns: finding === 'differing' ? differing : undefined,
        reason: whyUnwritable(comparison),
      }));
    }
  }

  #judge(isExpected: boolean, comparison: Comparison, differing: readonly string[]): Finding {
    if (comparison.kind !== 'stored')
      return isExpected ? (comparison.kind === 'absent' ? 'missing' : 'unwritable') : 'matching';
    if (comparison.isLive === isExpected && (!isExpected || differing.length === 0)) return 'matching';
    if (this.#isLater(comparison.version ?? 0n)) return 'newer';
    return isExpected ? (comparison.isLive ? 'differing' : 'missing') : 'extra';
  }
}

function isOwnColumn(name: string): boolean {
  return ![...SYSTEM_FIELDS, ACTIVE_FIELD].includes(name.toLowerCase());
}
