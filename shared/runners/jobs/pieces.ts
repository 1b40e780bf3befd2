import type { CompiledFlow } from '../../engine/compiled-flow.ts';
import type { Delivery } from '../../engine/flow-batch.ts';
import type { PipelinePorts } from '../../engine/run-batch.ts';
import type { Plan, Run, Totals } from './run.ts';
import type { Progress, RunStore } from './run-store.ts';

/** A unit's work comes in pieces, between which a worker can stop and note how far it is. */

/** `next` is where a unit that goes by a cursor carries on. */
export type Piece = (turn: Turn) => Promise<Totals & { readonly next?: unknown }>;

/** Whether rows of a chain could not be delivered. The updates that may build on them then wait for a resume too. */
export interface Turn {
  isLost: boolean;
}

/** Waits for as long as the Job's rate asks, after this many rows. */
export type Pace = (rows: number) => Promise<void>;

/** What the pieces of one unit work with. */
export interface UnitContext {
  readonly run: Run;
  readonly store: RunStore;
  readonly ports: PipelinePorts;
  /** The Job's Flow. */
  readonly whole: CompiledFlow;
  readonly plan: Plan;
  readonly unit: number;
  readonly pace: Pace;
  /** This worker's share of the Job's rows a second. */
  readonly rate: number;
  /** Takes rows to the sink, and keeps their dead letters. */
  write(flow: CompiledFlow, deliveries: readonly Delivery[]): Promise<Totals>;
}

/** A leg ends after this many rows or this long, whichever comes first. */
const LEG = { rows: 250_000, ms: 10_000 };

/** For pieces that come out the same each time, so that a count of them is a checkpoint. */
export async function* withoutDone(
  pieces: AsyncIterable<Piece>,
  { batchesDone }: Progress,
): AsyncIterable<Piece> {
  let index = 0;
  for await (const piece of pieces) if (index++ >= batchesDone) yield piece;
}

/** For going through a table that keeps changing. Each leg takes up where the last one ended, and gives its own end. */
export async function* inLegs<Cursor>(
  { batchesDone, cursor: start }: Progress,
  walk: (after: Cursor | undefined, leg: number) => Promise<Totals & { readonly next?: Cursor }>,
): AsyncIterable<Piece> {
  let [cursor, leg] = [start as Cursor | undefined, batchesDone];
  do {
    yield async () => {
      const walked = await walk(cursor, leg++);
      cursor = walked.next;
      return walked;
    };
  } while (cursor !== undefined);
}

/** Says whether a leg that begins now may go on after so many rows. */
export function legLimit({ ports: { clock } }: UnitContext): (rows: number) => boolean {
  const untilMs = clock.now() + LEG.ms;
  return (rows) => rows < LEG.rows && clock.now() < untilMs;
}

/** A table's pages. Each is asked for before the last is handed on, so that the database and the worker are busy at once. */
export async function* readingAhead<Page>(
  first: Page,
  next: (page: Page) => Promise<Page | undefined>,
): AsyncIterable<Page> {
  for (let page: Page | undefined = first; page; ) {
    const coming: Promise<Page | undefined> = next(page);
    // If the worker fails first, nobody waits for it.
    coming.catch(() => {});
    yield page;
    page = await coming;
  }
}
