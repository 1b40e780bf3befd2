import { at } from '../../core/collections.ts';
import { Misfit } from '../../core/errors.ts';
import { dropGeneration } from './adopt.ts';
import { basisOf } from './alerts.ts';
import { ageOf } from './freezing.ts';
import { type Generation, resultOf } from './generation.ts';
import type { Cutover, Head, StoredGeneration } from './head.ts';
import { inputRowOf, isLive } from './input-rows.ts';
import type { Delta } from './operators/operator.ts';
import { PAGE_ROWS } from './operators/tables.ts';
import type { ViewPlan } from './plans.ts';
import type { Session } from './session.ts';

/**
 * A first start, an edit, a wider type, a backfill and an upgrade are all one thing: a new generation is built from
 * the stored inputs, beside the one that serves, and then takes its place.
 */

export interface Effort {
  /** How many of an input's rows one transaction may read. */
  readonly pageRows: number;
  /** Whether there is time for more of a cutover in this transaction. */
  hasTime(): boolean;
  /** A cutover that had to leave off would show the old answer and the new one together. */
  readonly mayCutOver: boolean;
}

/** The runs of the Jobs that are writing its inputs. */
export function holdersOf({ holds }: Head, nowMs: number): string[] {
  return Object.keys(holds).filter((run) => (holds[run] ?? 0) > nowMs);
}

export function awaitedInputs({ wanted, inputs }: Head): string[] {
  return wanted.inputs.flatMap(({ name, id }) => (inputs[id]?.awaitsHistory ? name : []));
}

/** Whether the generation that serves has all the stored rows, and is the one that is wanted. */
export async function isSettled(session: Session): Promise<boolean> {
  const [{ head, nowMs }, wanted] = [session, await session.wanted()];
  const isWaiting = holdersOf(head, nowMs).length + awaitedInputs(head).length > 0;
  return (
    !isWaiting &&
    !head.cutover &&
    !(wanted instanceof Misfit) &&
    head.serving?.fingerprint === wanted.fingerprint
  );
}

/** Does the next piece of the work, and says whether there was any. */
export async function advance(session: Session, effort: Effort): Promise<boolean> {
  const { head, transaction } = session;
  if (head.cutover) return cutOver(session, head.cutover, effort).then(() => true);
  const wanted = await session.wanted();
  if (head.building && (wanted instanceof Misfit || head.building.fingerprint !== wanted.fingerprint)) {
    await dropGeneration(transaction, head.building);
    head.building = undefined;
  }
  if (wanted instanceof Misfit || head.serving?.fingerprint === wanted.fingerprint) return false;
  if (holdersOf(head, session.nowMs).length + awaitedInputs(head).length > 0) return false;
  head.building ??= await begin(session, wanted);
  const { building } = head;
  if (building.unread.length > 0) return readPage(session, building, effort.pageRows).then(() => true);
  if (!effort.mayCutOver) return false;
  const cutover: Cutover = {
    retired: head.serving,
    isQuiet: head.alerts && head.alerts.basis !== basisOf(head),
    version: session.nextVersion(),
    stage: 'rows',
    afterId: '',
  };
  if (head.alerts) head.alerts.basis = basisOf(head);
  Object.assign(head, { serving: building, building: undefined, cutover });
  return cutOver(session, cutover, effort).then(() => true);
}

/** The smallest inputs are read first, so that each row of a large one finds its few partners there. */
async function begin(session: Session, plan: ViewPlan & { fingerprint: string }): Promise<StoredGeneration> {
  const [{ head }, { bound, tables, signature, fingerprint }] = [session, plan];
  const inputs = Object.values(head.inputs)
    .filter(({ rows }) => rows > 0)
    .sort((left, right) => left.rows - right.rows);
  const columns = bound.plan.columns.map(({ name, type, sentAs }) => ({ name, type, sentAs }));
  const stored: StoredGeneration = {
    ...{ prefix: `g${++head.counter}_`, fingerprint, signature, query: head.wanted.query, tables },
    ...{
      result: { columns, keys: bound.keys },
      age: ageOf(plan, head.wanted.query),
      faults: {},
      unread: inputs.map(({ table }) => table),
      afterId: '',
      rowsRead: 0,
    },
  };
  await (await session.open(stored))?.create();
  return stored;
}

async function readPage(session: Session, building: StoredGeneration, pageRows: number): Promise<void> {
  const table = at(building.unread, 0);
  // An edit that the plan does not feel may have removed the input.
  const isThere = Object.values(session.head.inputs).some((input) => input.table === table);
  const page = isThere ? await session.rowsOf({ table }).scan(building.afterId, pageRows) : [];
  const rows: Delta = new Map(
    page.map((row) => [row.id, inputRowOf(row)] as const).filter(([, row]) => isLive(row)),
  );
  await (await session.open(building))?.push(table, rows);
  building.rowsRead += page.length;
  if (page.length === pageRows) building.afterId = at(page, pageRows - 1).id;
  else Object.assign(building, { unread: building.unread.slice(1), afterId: '' });
}

/** All the new rows first, and then the deletes of the keys that only the old generation had, so that the table is never empty. */
async function cutOver(session: Session, cutover: Cutover, effort: Effort): Promise<void> {
  const serving = session.head.serving as StoredGeneration;
  const generation = await session.open(serving);
  if (!generation)
    throw new Misfit(
      'INVALID_FLOW',
      'A cutover was begun by another release. Let that one finish it, or give the view a new sink table.',
    );
  let isDone: boolean;
  do isDone = await publishPage(session, serving, generation, cutover);
  while (!isDone && effort.hasTime());
  if (isDone) {
    // Frozen rows are older than any cutover, and have to stay.
    if (session.head.expiry?.droppedBeforeMs === undefined)
      await session.publish(serving, { rows: [], edge: 'last', version: cutover.version }, generation.faults);
    await dropGeneration(session.transaction, cutover.retired);
    session.head.cutover = undefined;
  }
  await generation.faults.store();
}

/** True after the last page. */
async function publishPage(
  session: Session,
  serving: StoredGeneration,
  { result, faults }: Generation,
  cutover: Cutover,
): Promise<boolean> {
  const { stage, afterId, retired, version } = cutover;
  const from = stage === 'rows' ? serving : retired;
  if (!from) return true;
  const page = await resultOf(session.transaction, from).scan(afterId, PAGE_ROWS);
  const rows = await result.rowsFor(page);
  if (stage === 'rows')
    await session.publish(
      serving,
      { rows, isCutover: true, edge: afterId === '' ? 'first' : undefined },
      faults,
    );
  else await session.publish(from, { rows: rows.filter(({ isLive: isKept }) => !isKept), version }, faults);
  await faults.store();
  if (page.length === PAGE_ROWS) cutover.afterId = at(page, PAGE_ROWS - 1).id;
  else Object.assign(cutover, { stage: 'deletes', afterId: '' });
  return stage === 'deletes' && page.length < PAGE_ROWS;
}
