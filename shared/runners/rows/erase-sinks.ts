import type { Change, Shape } from '../../core/changes/change.ts';
import { keyColumnsOf, keyDelete, keyShape } from '../../core/changes/key-shape.ts';
import { at, chunks, distinctBy, groupBy } from '../../core/collections.ts';
import { asOutage, Misfit } from '../../core/errors.ts';
import { namesOneTable, namespaceOf } from '../../core/namespace.ts';
import { pick } from '../../core/row.ts';
import type { CompiledFlow } from '../../engine/compiled-flow.ts';
import { lineageOf } from '../../engine/lineage.ts';
import type { FlowChange } from '../../engine/output.ts';
import { View } from '../../engine/views/view.ts';
import { compareWithSink, useSink } from '../../engine/write/use-sink.ts';
import type { FlowDefinition } from '../../spec/flow.ts';
import { hasParts } from '../../spec/flow.ts';
import { sinkIdentity } from '../../spec/job.ts';
import { findConnector } from '../../stores/registry.ts';
import { keyTexts } from '../jobs/verification.ts';
import { sinkKeyDigest } from './erase-runs.ts';
import { addRows, type Erasing } from './erasure-state.ts';
import { type CompiledWriter, compileWriter, resultsUnderMasks } from './masked-writer.ts';
import { type RowAt, type RowResult, resultsOf } from './results.ts';
import type { Hit } from './search.ts';
import { addressedTo, type Writer } from './sought.ts';

/**
 * Erasing from the sinks' tables and the views' inputs. A table is asked by the erased columns if it has them as they
 * came, and by the sink's key if that follows from them. For what neither finds, each stored change says where its row is.
 */

const KEYS_AT_ONCE = 1000;
const MAX_SINK_KEYS = 20_000;

export class SinkEraser {
  readonly #erasing: Erasing;
  readonly #writers: readonly CompiledWriter[];

  constructor(erasing: Erasing) {
    this.#erasing = erasing;
    this.#writers = erasing.sought.scope.writers
      .filter(({ definition }) => canBeErasedFrom(definition))
      .map(compileWriter)
      .sort((left, right) => (left.name < right.name ? -1 : 1));
  }

  /** It needs no message of the keys, so it also finds rows that are older than the backup. */
  async *byKeys(): AsyncIterable<string> {
    const { sought, progress, ports } = this.#erasing;
    const probe = sought.probe();
    for (const writer of this.#writers.filter(({ name }) => name > progress.after)) {
      const { whole, unmasked, definition } = writer;
      const sample = sought.form
        ? await resultsOf(whole, [{ record: sought.form.sample, row: 0 }], ports)
        : [];
      const deletes = await resultsOf(
        unmasked,
        probe.map(({ record, row }) => ({ record: addressedTo(definition, record), row })),
        ports,
      );
      await this.#erase(writer, [...sample, ...deletes], async (flow) => {
        const changes = deletes.flatMap((own) => own.changes);
        if (changes.length === 0 || flow.definition.flow.sink.mode === 'append') return;
        this.#noteKeys(changes);
        if (await this.#remove(writer, flow, at(changes, 0).shape, changes))
          progress.settled.push(placeOf(writer, flow));
      });
      yield writer.name;
    }
  }

  async byChanges(hits: readonly Hit[]): Promise<void> {
    const { ports } = this.#erasing;
    const rows = hits.flatMap(({ record, found }) => found.rows.map((row): RowAt => ({ record, row })));
    for (const writer of this.#writers) {
      const { results, changes, guessed, hasFailures } = await resultsUnderMasks(writer, rows, ports);
      this.#noteKeys(changes);
      await this.#erase(writer, results, async (flow) => {
        if (flow.definition.flow.sink.mode === 'append')
          return this.#giveUp(
            writer,
            flow,
            'it has a row for each change, and cannot be asked by these columns',
          );
        if (!this.#isSearched(writer, flow)) this.#warnOfRowsLeft(writer, flow, hasFailures);
        for (const [shape, alike] of groupBy(changes, (change) => change.shape))
          await this.#remove(
            writer,
            flow,
            shape,
            await this.#stillTheirs(writer, flow, shape, alike, guessed),
          );
      });
    }
  }

  /** Has each view's sink follow its inputs. A row that has left the answer is only marked as deleted, with its values. */
  async *finishViews(): AsyncIterable<string> {
    const { progress, ports, isPlan } = this.#erasing;
    for (const { name, whole } of this.#writers) {
      if (isPlan || !(whole instanceof View) || name <= progress.after) continue;
      await (await whole.upkeep(ports)).catchUp();
      if (
        !whole.definition.flow.view?.alert &&
        (await useSink(whole, ports, {}, async (sink) => sink.eraseDeleted?.())) === undefined
      )
        progress.unreached[name] =
          `The sink of view "${name}" keeps the rows that have left its answer, marked as deleted.`;
      yield name;
    }
  }

  /** By the erased columns if that can be done, and otherwise in the other way. @throws Outage if the store is down. */
  async #erase(
    writer: Writer,
    results: readonly RowResult[],
    otherwise: (flow: CompiledFlow) => Promise<void>,
  ): Promise<void> {
    const { progress } = this.#erasing;
    const { flow } = results.find((own) => own.flow.definition.part) ?? results[0] ?? {};
    if (!flow || (hasParts(writer.definition.flow) && !flow.definition.part)) return;
    const place = placeOf(writer, flow);
    if (progress.settled.includes(place)) return;
    try {
      if (!this.#isSearched(writer, flow)) await this.#byColumns(writer, flow, results);
      if (!progress.settled.includes(place)) await otherwise(flow);
      if (progress.settled.includes(place) || this.#isSearched(writer, flow))
        delete progress.unreached[place];
    } catch (error) {
      const outage = asOutage(error);
      const isLasting = outage instanceof Misfit || outage.code === 'INVALID_FLOW';
      if (!isLasting && !this.#erasing.isPlan) throw outage;
      this.#giveUp(writer, flow, `of a fault. ${outage.message.replace(/\.$/, '')}`);
    }
  }

  /** In a table that other sources fill too, the same values may be of other people. */
  async #byColumns(writer: Writer, flow: CompiledFlow, results: readonly RowResult[]): Promise<void> {
    const { sought, ports, progress } = this.#erasing;
    const { sink, source } = flow.definition.flow;
    if (writer.sharedTables.includes(sinkIdentity(sink)) || !namesOneTable(namespaceOf(source))) return;
    const names = await this.#namesInSink(flow, results);
    if (!names || !(await useSink(flow, ports, {}, async (own) => own.canEraseByColumn))) return;
    const keys = sought.typed();
    const shape = keyShape(keys.columns.map((column, index) => ({ ...column, name: at(names, index) })));
    const deletes = keys.rows.map((key) => keyDelete(shape, key));
    if (!(await this.#remove(writer, flow, shape, deletes))) return;
    // A version table has nothing of a row but its keys, and neither need a deleted row.
    const hasFoundAll =
      sink.mode === 'append' || names.every((name) => sink.keys.some((key) => key.toLowerCase() === name));
    (hasFoundAll ? progress.settled : progress.searched).push(placeOf(writer, flow));
  }

  /** What the Flow calls the erased columns, if it passes them all on as they came. */
  async #namesInSink(flow: CompiledFlow, results: readonly RowResult[]): Promise<string[] | undefined> {
    const { sought, ports } = this.#erasing;
    for (const schema of new Set(results.flatMap((own) => (own.schema ? [own.schema] : [])))) {
      const sources = [...((await lineageOf(flow, schema, ports).catch(() => undefined))?.sources ?? [])];
      const names = sought.columns.flatMap((name) => sources.find(([, own]) => own === name)?.[0] ?? []);
      if (names.length === sought.columns.length) return names;
    }
    return undefined;
  }

  #isSearched(writer: Writer, flow: CompiledFlow): boolean {
    return this.#erasing.progress.searched.includes(placeOf(writer, flow));
  }

  /**
   * A live row that has a later change may be someone else's by now. One that the search by columns has left is theirs
   * only if this very change wrote it, as before the table had those columns. So is one under a guessed key.
   */
  async #stillTheirs(
    writer: Writer,
    flow: CompiledFlow,
    shape: Shape,
    changes: readonly FlowChange[],
    guessed: ReadonlySet<FlowChange>,
  ): Promise<FlowChange[]> {
    const stored = await compareWithSink(flow, shape, changes, this.#erasing.ports, {});
    const isSearched = this.#isSearched(writer, flow);
    const theirs = changes.filter((change, index) => {
      const [own, { version }] = [at(stored, index), change];
      // A version table may still have the key of a row that is absent.
      if (own.kind !== 'stored') return own.kind === 'absent' && isSearched;
      return (
        !own.isLive ||
        (isSearched || guessed.has(change) ? own.version === version : (own.version ?? version) <= version)
      );
    });
    return distinctBy(theirs, (change) => change.key);
  }

  /** False if the store cannot. */
  async #remove(
    writer: Writer,
    flow: CompiledFlow,
    shape: Shape,
    changes: readonly Change[],
  ): Promise<boolean> {
    const { ports, progress, isPlan } = this.#erasing;
    const byKey = keyShape(keyColumnsOf(shape));
    for (const some of chunks(changes, flow.stateSink ? changes.length || 1 : KEYS_AT_ONCE)) {
      const deletes = some.map(({ values }) => keyDelete(byKey, pick(values, shape.keys)));
      const rows = await useSink(flow, ports, {}, async (sink) => sink.erase?.(byKey, deletes, isPlan));
      if (rows === undefined) return false;
      // A plan removes nothing, and so would count again what its search has found.
      if (!isPlan || !this.#isSearched(writer, flow)) addRows(progress, placeOf(writer, flow), rows);
    }
    return true;
  }

  #giveUp(writer: Writer, flow: CompiledFlow, reason: string): void {
    const place = placeOf(writer, flow);
    this.#erasing.progress.unreached[place] = `Nothing was erased from ${place}, because ${reason}.`;
  }

  #warnOfRowsLeft(writer: Writer, flow: CompiledFlow, hasFailures: boolean): void {
    const [place, { unreached }] = [placeOf(writer, flow), this.#erasing.progress];
    const remedy = 'Erase those by the columns of its key.';
    if (hasFailures)
      unreached[place] =
        `Flow "${writer.name}" cannot process some of the stored changes, so any rows that they once wrote to ${place} stay, as do any that are older than the backup. ${remedy}`;
    unreached[place] ??=
      `The rows of ${place} were found by the stored messages alone, so any that are older than the backup stay. ${remedy}`;
  }

  #noteKeys(changes: readonly FlowChange[]): void {
    const { progress, salt } = this.#erasing;
    const digests = changes
      .filter(({ key }) => key !== '')
      .map((change) => sinkKeyDigest(salt, keyTexts(change.shape, change)));
    const all = progress.sinkKeys && [...new Set([...progress.sinkKeys, ...digests])];
    progress.sinkKeys = all && all.length <= MAX_SINK_KEYS ? all : null;
  }
}

/** Whatever its sink is, a view has its inputs in Postgres. */
export function canBeErasedFrom({ flow }: FlowDefinition): boolean {
  return (
    flow.view !== undefined || Boolean(findConnector(namespaceOf(flow.sink.namespace).system)?.profile.scans)
  );
}

function placeOf({ name }: Writer, { definition: { flow, part }, stateSink }: CompiledFlow): string {
  if (stateSink) return `input "${part?.table}" of view "${name}"`;
  const { schema } = flow.sink;
  return `${flow.sink.namespace}${schema ? ` in schema "${schema}"` : ''}`;
}
