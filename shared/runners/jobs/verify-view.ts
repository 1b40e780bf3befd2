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
import { targetOf, useSink } from '../../engine/write/use-sink.ts';
import type { Comparison } from '../../stores/sink.ts';
import type { StoredRow } from '../../stores/view-state.ts';
import { ScratchView } from '../preview/scratch-view.ts';
import {
  addTotals,
  emptyTotals,
  emptyVerification,
  type FINDINGS,
  JOB_STEPS_MS,
  MAX_EXAMPLES,
  type Run,
  type Totals,
  totalsOf,
  type Verification,
} from './run.ts';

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
  run: Run,
  view: View,
  batches: AsyncIterable<AddressedDelivery[]>,
  ports: FlowPorts,
): Promise<Totals> {
  const [scratch, totals] = [new ScratchView(view.definition, ports), emptyTotals()];
  for await (const deliveries of batches) {
    for (const [, batch] of await scratch.feed(deliveries, {
      isBackfill: true,
      budgetMs: JOB_STEPS_MS,
    })) {
      const { written, stale, ...counts } = batch.counts();
      const skipped = { ...counts, written: 0, stale: 0, skipped: counts.skipped + written + stale };
      addTotals(totals, totalsOf(skipped, summariesOf('parked', '', batch.toSetAside('parked'))));
    }
    if (((await scratch.read(async ({ head }) => storedRows(head))) ?? 0) > MAX_VERIFIED_ROWS)
      throw TOO_LARGE;
  }
  const nowMs = await answerTimeMs(run, view, ports);
  const answer = await scratch
    .read((session) => batchAnswer(session, view.time, nowMs))
    .catch((error: unknown) => Promise.reject(error instanceof Overload ? TOO_LARGE : error));
  return answer ? { ...totals, verification: await new Comparer(run, view, ports).compare(answer) } : totals;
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
    return { ...this.#verification, failedRows: answer.failedRows + answer.rows.length - keyed.length };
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
      const { keys, examples } = this.#verification;
      keys[finding]++;
      if (finding === 'matching' || finding === 'newer' || examples.length === MAX_EXAMPLES) continue;
      const key = shown(
        pick(values, shape.keys),
        shape.keys.map((position) => at(shape.columns, position)),
      );
      examples.push({
        finding,
        key: key as Record<string, string>,
        columns: finding === 'differing' ? differing : undefined,
      });
    }
  }

  #judge(
    isExpected: boolean,
    comparison: Comparison,
    differing: readonly string[],
  ): (typeof FINDINGS)[number] {
    if (comparison.kind !== 'stored')
      return isExpected ? (comparison.kind === 'absent' ? 'missing' : 'unwritable') : 'matching';
    if (comparison.isLive === isExpected && (!isExpected || differing.length === 0)) return 'matching';
    const version = comparison.version ?? 0n;
    if (version > this.#startVersion && version < BigInt(this.#ports.clock.now() + CLOCK_SLACK_MS) * 1000n)
      return 'newer';
    return isExpected ? (comparison.isLive ? 'differing' : 'missing') : 'stale';
  }
}

function isOwnColumn(name: string): boolean {
  return ![...SYSTEM_FIELDS, ACTIVE_FIELD].includes(name.toLowerCase());
}
